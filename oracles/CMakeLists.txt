ulpfuzz_glob(sources *.cpp evaluate/*.cpp judge/*.cpp ops/*.cpp)
add_library(ulpfuzz_oracle_objects STATIC ${sources} numbers/erfc.cpp numbers/extended_exp.cpp
  numbers/functions.cpp)
# Nothing there has to give the same bits on every machine.
set_source_files_properties(numbers/erfc.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
target_link_libraries(ulpfuzz_oracle_objects PUBLIC ulpfuzz_core Boost::headers MPFR GMP SLEEF)
ulpfuzz_expose_folder(ulpfuzz_oracle_objects)
ulpfuzz_build_in_units(ulpfuzz_oracle_objects erfc.cpp)

ulpfuzz_glob(sources graph/*.cpp graph/run/*.cpp)
add_library(ulpfuzz_graph OBJECT ${sources})
target_link_libraries(ulpfuzz_graph PRIVATE ulpfuzz_core Boost::headers MPFR GMP)
ulpfuzz_expose_folder(ulpfuzz_graph)
# Its loops that matter ask for vectors themselves.
target_compile_options(ulpfuzz_graph PRIVATE -O2)
ulpfuzz_build_in_units(ulpfuzz_graph)
target_sources(ulpfuzz_oracle_objects PRIVATE $<TARGET_OBJECTS:ulpfuzz_graph>)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(instructions avx2 avx512f)
    set(target ulpfuzz_${instructions})
    add_library(${target} OBJECT numbers/vector_math.cpp)
    # GCC 12 warns of the undefined vectors in its own intrinsics.
    target_compile_options(${target} PRIVATE -m${instructions} -mfma -mf16c -Wno-ignored-qualifiers
      -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
    target_link_libraries(${target} PRIVATE SLEEF)
    ulpfuzz_expose_folder(${target})
    target_sources(ulpfuzz_oracle_objects PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endif()

# Ops enter the catalogue from static initialisers, which the linker would otherwise drop.
add_library(ulpfuzz_oracles INTERFACE)
target_link_libraries(ulpfuzz_oracles INTERFACE
  -Wl,--whole-archive ulpfuzz_oracle_objects -Wl,--no-whole-archive)

ulpfuzz_add_tests(oracles_tests ulpfuzz_oracles)
