# find_package(ulpfuzz) gives ulpfuzz::api (the plugin headers), ulpfuzz::ulpfuzz (the program) and
# ulpfuzz_add_plugin(), which Plugins.cmake describes.

if(CMAKE_VERSION VERSION_LESS 3.22)
  message(FATAL_ERROR "ulpfuzz needs CMake 3.22 or later")
endif()

if(NOT TARGET ulpfuzz::api)
  get_filename_component(_ulpfuzz_home "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
  add_library(ulpfuzz::api INTERFACE IMPORTED)
  target_include_directories(ulpfuzz::api INTERFACE "${_ulpfuzz_home}/include")
  target_compile_features(ulpfuzz::api INTERFACE cxx_std_17)
  add_executable(ulpfuzz::ulpfuzz IMPORTED)
  set_target_properties(ulpfuzz::ulpfuzz PROPERTIES IMPORTED_LOCATION "${_ulpfuzz_home}/ulpfuzz")
  unset(_ulpfuzz_home)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/Plugins.cmake")
