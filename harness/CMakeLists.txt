ulpfuzz_glob(sources protocol/*.cpp)
add_library(ulpfuzz_protocol STATIC ${sources})
target_link_libraries(ulpfuzz_protocol PUBLIC ulpfuzz_reports PRIVATE Boost::headers)
# GCC takes the unset members of an empty std::optional for uninitialised.
target_compile_options(ulpfuzz_protocol PRIVATE -O2 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
ulpfuzz_expose_folder(ulpfuzz_protocol)

# The worker: devices, plugins and judging. The supervisor links none of it, and so holds no CUDA
# context and loads no plugin.
ulpfuzz_glob(sources worker/*.cpp worker/*/*.cpp worker/devices/*/*.cpp worker/devices/*/*.cu)
list(FILTER sources EXCLUDE REGEX "/(main|worker)\\.cpp$")
add_library(ulpfuzz_worker_parts STATIC ${sources})
target_link_libraries(ulpfuzz_worker_parts PUBLIC ulpfuzz_protocol ulpfuzz_values ulpfuzz_oracles
  Boost::context CUDA::cudart_static Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(ulpfuzz_worker_parts PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
ulpfuzz_build_in_units(ulpfuzz_worker_parts fibers.cpp TOGETHER worker memory screen)

add_library(ulpfuzz_worker SHARED worker/worker.cpp)
target_link_libraries(ulpfuzz_worker PRIVATE ulpfuzz_worker_parts)
# Bound at once, so that no library which a framework loads later stands in for SLEEF.
target_link_options(ulpfuzz_worker PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,now)

target_include_directories(ulpfuzz_worker INTERFACE $<TARGET_PROPERTY:ulpfuzz_core,INTERFACE_INCLUDE_DIRECTORIES>)
ulpfuzz_expose_folder(ulpfuzz_worker)

add_executable(ulpfuzz-worker worker/main.cpp)
target_link_libraries(ulpfuzz-worker PRIVATE ulpfuzz_worker)
set_target_properties(ulpfuzz-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

ulpfuzz_glob(sources supervisor/*.cpp supervisor/*/*.cpp supervisor/cases/imports/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
include(supervisor/reproducers/Parts.cmake)
ulpfuzz_embed_reproducer_parts(reproducer_parts)
add_library(ulpfuzz_supervisor STATIC ${sources} ${reproducer_parts})
target_link_libraries(ulpfuzz_supervisor PUBLIC ulpfuzz_protocol ulpfuzz_cases
  PRIVATE ulpfuzz_values Boost::headers CLI11::CLI11)
target_include_directories(ulpfuzz_supervisor SYSTEM PRIVATE "${TOML_INCLUDE_DIR}")
target_compile_definitions(ulpfuzz_supervisor PUBLIC ULPFUZZ_VERSION="${PROJECT_VERSION}")
target_compile_options(ulpfuzz_supervisor PRIVATE -O1)
ulpfuzz_build_in_units(ulpfuzz_supervisor config_read.cpp options.cpp
  TOGETHER supervisor bench cases cli config os results resume workers)

add_executable(ulpfuzz supervisor/main.cpp)
target_link_libraries(ulpfuzz PRIVATE ulpfuzz_supervisor)

ulpfuzz_add_tests(harness_tests ulpfuzz_worker_parts ulpfuzz_supervisor)

# ci/fuzz_parsers builds this with clang. It is here for the linter.
add_library(fuzz_parsers OBJECT EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE ulpfuzz_supervisor ulpfuzz_oracles)

# Nothing links the parts of reproducers. This target lets the linter see them.
ulpfuzz_glob(sources supervisor/reproducers/parts/*.cpp)
add_library(reproducer_parts OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(reproducer_parts PRIVATE ulpfuzz_api ulpfuzz::cuda_headers)

# The plugins that the tests of the whole program load.
if(ULPFUZZ_TESTS)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tests")
  ulpfuzz_add_plugin(misbehaving tests/plugins/misbehaving.cu DEVICES cuda cpu NO_TEST FEWER_CHECKS)
  ulpfuzz_add_plugin(greedy tests/plugins/greedy.cu DEVICES cuda cpu NO_TEST FEWER_CHECKS)
  ulpfuzz_add_plugin(contracts tests/plugins/contracts.cu DEVICES cuda cpu NO_TEST FEWER_CHECKS)
  ulpfuzz_add_plugin(textbook tests/plugins/textbook.cpp NO_TEST)
  ulpfuzz_add_plugin(tiny tests/plugins/tiny.cpp NO_TEST)
  ulpfuzz_add_plugin(twins tests/plugins/twins.cpp NO_TEST)
  add_executable(formula_verdicts tests/formula_verdicts.cpp)
  target_link_libraries(formula_verdicts PRIVATE ulpfuzz_supervisor)
  target_compile_options(formula_verdicts PRIVATE -O0)
  ulpfuzz_add_plugin(bias_gelu "${PROJECT_SOURCE_DIR}/examples/fused/bias_gelu.cu" DEVICES cuda cpu NO_TEST)
  # Tests compile these two as users do. They are here for the warnings and the linter.
  ulpfuzz_add_plugin(intrinsics tests/plugins/intrinsics.cu DEVICES cpu NO_TEST)
  ulpfuzz_add_plugin(example "${PROJECT_SOURCE_DIR}/examples/softmax.cu" DEVICES cpu NO_TEST)
  add_library(plain_c MODULE tests/plugins/plain_c.c)
  set_target_properties(plain_c PROPERTIES PREFIX "")
  target_link_libraries(plain_c PRIVATE ulpfuzz_api)
endif()
