cmake_minimum_required(VERSION 3.22)

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/cmake")
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(ulpfuzz VERSION ${version} LANGUAGES C CXX)

option(ULPFUZZ_WERROR "Treat warnings as errors" OFF)
option(ULPFUZZ_UNITS "Compile some folders as one unit each, which shortens a clean build" ON)
option(ULPFUZZ_ROUGH_CUDA "Leave the GPU's code unoptimised, for a build that never runs it" OFF)
option(BUILD_TESTING "Build the tests, if GoogleTest is found" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(Toolchain)
include(Dependencies)
include(Layers)
include(Plugins)

add_subdirectory(include)
add_subdirectory(core)
add_subdirectory(generators)
add_subdirectory(oracles)
add_subdirectory(kernels)
add_subdirectory(reports)
add_subdirectory(harness)
add_subdirectory(python)

include(Home)
