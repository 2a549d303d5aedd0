# Everything comes from the system; ci/setup and environment.yml name the packages.

find_package(Threads REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)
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

# toml++ is used header-only, so that the program needs no library of it.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

# The toolkit's headers as the host compiler needs them. Since CUDA 13, Thrust is under cccl/.
add_library(cuda_headers INTERFACE IMPORTED)
foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
  target_include_directories(cuda_headers INTERFACE "${folder}")
  if(EXISTS "${folder}/cccl")
    target_include_directories(cuda_headers INTERFACE "${folder}/cccl")
  endif()
endforeach()

# Without GoogleTest there are no tests to build, and running none is an error.
find_package(GTest CONFIG QUIET)
if(TARGET GTest::gmock)
  set(ULPFUZZ_TESTS ON)
  include(GoogleTest)
  enable_testing()
endif()
