ulpfuzz_glob(sources *.cpp)
add_library(ulpfuzz_reports STATIC ${sources})
target_link_libraries(ulpfuzz_reports PUBLIC ulpfuzz_vocabulary nlohmann_json::nlohmann_json)
target_compile_options(ulpfuzz_reports PRIVATE -O2)
ulpfuzz_expose_folder(ulpfuzz_reports)

ulpfuzz_add_tests(reports_tests ulpfuzz_reports)
