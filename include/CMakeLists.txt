# Header-only: all that a plugin needs.
add_library(ulpfuzz_api INTERFACE)
add_library(ulpfuzz::api ALIAS ulpfuzz_api)
target_include_directories(ulpfuzz_api INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
