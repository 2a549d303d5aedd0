# Everything comes from the system; ci/setup and environment.yml name the packages.

find_package(Threads REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)
find_package(Boost 1.75 REQUIRED CONFIG COMPONENTS context) # 1.75 added Boost.PFR.
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)

# A shared library and its header, for packages that ship no CMake file.
function(ulpfuzz_find_library target header library)
  find_path(${target}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${target}_LIBRARY ${library} REQUIRED)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE "${${target}_INCLUDE_DIR}")
  target_link_libraries(${target} INTERFACE "${${target}_LIBRARY}")
endfunction()

ulpfuzz_find_library(MPFR mpfr.h mpfr)
ulpfuzz_find_library(GMP gmp.h gmp)
ulpfuzz_find_library(SLEEF sleef.h sleef)
# We call GMP only through MPFR. But a RUNPATH applies only to a file's direct dependencies, so the
# copy of GMP in a bundle is loaded only if we depend on it ourselves.
set_target_properties(GMP PROPERTIES INTERFACE_LINK_LIBRARIES
  "-Wl,--push-state,--no-as-needed;${GMP_LIBRARY};-Wl,--pop-state")

# toml++ is used header-only, so that the program needs no library of it.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

# The Python package is built for an interpreter that has nanobind.
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET HINTS "${nanobind_hint}")
endif()
if(SKBUILD AND NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python package needs nanobind, and the headers of Python (python3-dev)")
endif()

# Without GoogleTest there are no tests to build, and running none is an error.
find_package(GTest CONFIG QUIET)
if(BUILD_TESTING AND TARGET GTest::gmock)
  set(ULPFUZZ_TESTS ON)
  include(GoogleTest)
  enable_testing()
endif()
