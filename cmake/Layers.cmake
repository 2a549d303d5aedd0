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

# Builds the folder's tests/*_test.cpp into one program that links the given libraries.
function(ulpfuzz_add_tests target)
  if(ULPFUZZ_TESTS)
    ulpfuzz_glob(sources tests/*_test.cpp)
    add_executable(${target} ${sources})
    target_link_libraries(${target} PRIVATE ${ARGN} GTest::gtest_main GTest::gmock)
    target_compile_options(${target} PRIVATE -O0)
    gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  endif()
endfunction()
