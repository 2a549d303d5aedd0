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

# The files of screens/device/ go into the program as one text, which generated kernels start with.
set(prelude "")
foreach(name arguments platform numbers examiner loops bounds builtin)
  set(path "${CMAKE_CURRENT_SOURCE_DIR}/screens/device/${name}.hpp")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  file(READ "${path}" text)
  string(REGEX REPLACE "#pragma once|#include \"[^\n]*" "" text "${text}")
  string(APPEND prelude "${text}")
endforeach()
configure_file(screens/prelude.cpp.in prelude.cpp @ONLY)
ulpfuzz_glob(sources screens/*.cpp)
add_library(ulpfuzz_screens OBJECT ${sources} "${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp")
target_link_libraries(ulpfuzz_screens PRIVATE ulpfuzz_core Boost::headers MPFR GMP)
ulpfuzz_expose_folder(ulpfuzz_screens)
target_compile_options(ulpfuzz_screens PRIVATE -O1)
ulpfuzz_build_in_units(ulpfuzz_screens prelude.cpp)
target_sources(ulpfuzz_oracle_objects PRIVATE $<TARGET_OBJECTS:ulpfuzz_screens>)
add_library(screen_sources OBJECT EXCLUDE_FROM_ALL screens/device/lint.cpp)
ulpfuzz_expose_folder(screen_sources)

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
