ulpfuzz_glob(sources case/*.cpp shape/*.cpp util/*.cpp)
add_library(ulpfuzz_core STATIC ${sources})
target_link_libraries(ulpfuzz_core PUBLIC ulpfuzz_api fmt::fmt PRIVATE Boost::headers)
ulpfuzz_expose_folder(ulpfuzz_core)
ulpfuzz_build_in_units(ulpfuzz_core index_map.cpp TOGETHER case shape util)

_ulpfuzz_find_cuda_headers()
ulpfuzz_add_tests(core_tests ulpfuzz_core ulpfuzz::cuda_headers)
