# Header-only: all that a plugin needs.
add_library(ulpfuzz_api INTERFACE)
add_library(ulpfuzz::api ALIAS ulpfuzz_api)
target_include_directories(ulpfuzz_api INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")

ulpfuzz_glob(sources src/*.cpp)
add_library(ulpfuzz_vocabulary STATIC ${sources})
target_link_libraries(ulpfuzz_vocabulary PUBLIC ulpfuzz_api fmt::fmt)
ulpfuzz_build_in_units(ulpfuzz_vocabulary index_map.cpp)

_ulpfuzz_find_cuda_headers()
ulpfuzz_add_tests(vocabulary_tests ulpfuzz_vocabulary ulpfuzz::cuda_headers)
