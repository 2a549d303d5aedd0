# Puts the files of parts/ into the program, as the strings that parts.hpp declares.

# Sets `variable` to a source that defines one string for each file, named after the file. The
# source is written when CMake configures, since the linters read every source without building.
function(ulpfuzz_embed_reproducer_parts variable)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  ulpfuzz_glob(paths "${folder}/parts/*.hpp" "${folder}/parts/*.cuh")
  list(FILTER paths EXCLUDE REGEX "/declarations\\.hpp$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(definitions "")
  foreach(path IN LISTS paths)
    cmake_path(GET path STEM name)
    file(READ "${path}" text)
    string(APPEND definitions "const std::string_view ${name} = R\"part(${text})part\";\n")
  endforeach()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/reproducer_parts.cpp")
  configure_file("${folder}/parts.cpp.in" "${source}" @ONLY)
  set(${variable} "${source}" PARENT_SCOPE)
endfunction()
