cmake_minimum_required(VERSION 3.22)

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/cmake")
project(ulpfuzz VERSION 0.1.0 LANGUAGES C CXX)

option(ULPFUZZ_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(Toolchain)
include(Dependencies)
include(Layers)
include(Plugins)

add_subdirectory(include)
add_subdirectory(generators)
add_subdirectory(oracles)
add_subdirectory(kernels)
add_subdirectory(reports)
add_subdirectory(harness)

# All that users run, without the tests.
add_custom_target(product)
add_dependencies(product ulpfuzz ulpfuzz-worker builtin_cpu builtin_cuda specimens_cpu specimens_cuda)
