ulpfuzz_glob(sources values/*.cpp)
add_library(ulpfuzz_values STATIC ${sources})
target_link_libraries(ulpfuzz_values PUBLIC ulpfuzz_core)
ulpfuzz_expose_folder(ulpfuzz_values)

# Debian's RapidCheck is not position-independent, so this half goes only into programs.
ulpfuzz_glob(sources cases/*.cpp mutate/*.cpp)
add_library(ulpfuzz_cases STATIC ${sources})
target_link_libraries(ulpfuzz_cases PUBLIC ulpfuzz_core PRIVATE ulpfuzz_values rapidcheck)
target_compile_options(ulpfuzz_cases PRIVATE -O2)
ulpfuzz_expose_folder(ulpfuzz_cases)
ulpfuzz_build_in_units(ulpfuzz_cases patterns.cpp shapes.cpp TOGETHER cases mutate)

ulpfuzz_add_tests(generators_tests ulpfuzz_values ulpfuzz_cases)
