# Each top-level folder is a layer, and can include only the layers that it links.

# Makes "folder/..." includable by `target` and whatever links it, and no other folder with it.
function(ulpfuzz_expose_folder target)
  get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  set(root "${PROJECT_BINARY_DIR}/layers/${folder}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${folder}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "${root}")
endfunction()

# Sets `variable` to the sources that match the globs, and keeps up with new files.
macro(ulpfuzz_glob variable)
  file(GLOB ${variable} CONFIGURE_DEPENDS ${ARGN})
endmacro()

# ulpfuzz_build_in_units(TARGET [FILE...] [TOGETHER FOLDER...])
#
# Compiles the C++ sources of each of the target's folders as one unit, because most of a small
# file's time goes on its headers, for the compiler and for clang-tidy. Each FILE is compiled alone,
# and the FOLDERs share one unit. Names in the unnamed namespaces of one unit must differ.
function(ulpfuzz_build_in_units target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" TOGETHER)
  if(NOT ULPFUZZ_UNITS)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(group IN_LIST arg_TOGETHER)
      set(group together)
    endif()
    if(name MATCHES "\\.cpp$" AND NOT name IN_LIST arg_UNPARSED_ARGUMENTS)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# The same for kernels, which CMake before 3.31 cannot join. Replaces the .cu files in the list
# `variable` with units of five, so that several cores still share the work.
function(ulpfuzz_join_kernels variable name)
  if(NOT ULPFUZZ_UNITS)
    return()
  endif()
  set(kernels ${${variable}})
  set(sources ${${variable}})
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  list(SORT kernels COMPARE FILE_BASENAME)
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
  while(kernels)
    list(SUBLIST kernels 0 5 members)
    list(REMOVE_ITEM kernels ${members})
    set(text "")
    foreach(member IN LISTS members)
      file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${member}")
      string(APPEND text "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
    endforeach()
    list(LENGTH sources number)
    set(unit "${CMAKE_CURRENT_BINARY_DIR}/${name}_${number}.cu")
    file(CONFIGURE OUTPUT "${unit}" CONTENT "${text}")
    list(APPEND sources "${unit}")
  endwhile()
  set(${variable} "${sources}" PARENT_SCOPE)
endfunction()

# Builds the folder's tests/*_test.cpp into one program that links the given libraries.
function(ulpfuzz_add_tests target)
  if(ULPFUZZ_TESTS)
    ulpfuzz_glob(sources tests/*_test.cpp)
    add_executable(${target} ${sources})
    target_link_libraries(${target} PRIVATE ${ARGN} GTest::gtest_main GTest::gmock)
    target_compile_options(${target} PRIVATE -O0)
    ulpfuzz_build_in_units(${target})
    gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  endif()
endfunction()
