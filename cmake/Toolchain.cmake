# Languages, compiler flags and where the products go.

# With no GPU to ask, build for Hopper; its PTX also serves later GPUs.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE capabilities RESULT_VARIABLE status ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
  if(NOT status EQUAL 0 OR NOT capabilities)
    set(capabilities 9.0)
  endif()
  list(REMOVE_DUPLICATES capabilities)
  string(REPLACE "." "" capabilities "${capabilities}")
  set(CMAKE_CUDA_ARCHITECTURES "${capabilities}" CACHE STRING "GPUs to build for")
endif()
if(NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
endif()
enable_language(CUDA)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "ulpfuzz needs GCC 12 or later; environment.yml has one for older systems")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# CMake before 3.25.2 does not know nvcc's flag for C++20.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CUDA17_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA17_EXTENSION_COMPILE_OPTION -std=c++20)
else()
  set(CMAKE_CUDA_STANDARD 20)
endif()

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The programs find their libraries and plugins in lib/ beside them, so the folder can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_BUILD_RPATH "$ORIGIN;$ORIGIN/lib")
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the build's RUNPATH with colons, to rewrite it when it installs. An empty
# entry makes the loader search the working folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# Contraction would make values differ between the CPU and the GPU. The two -fno-...-math flags
# change no result; they let loops with comparisons and square roots vectorise.
set(host_flags -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
  -fno-trapping-math -fopenmp-simd)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND host_flags -Wno-restrict) # GCC 12 raises it wrongly inside std::string
endif()
set(cuda_flags --expt-relaxed-constexpr)
if(ULPFUZZ_ROUGH_CUDA)
  string(REPLACE "-O3" "-O0" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13.0)
    list(APPEND cuda_flags --Ofast-compile=max)
  endif()
endif()
if(ULPFUZZ_WERROR)
  list(APPEND host_flags -Werror)
  list(APPEND cuda_flags --Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")

# For ci/sanitize. Plugins are left as they are: some are faulty on purpose, and host builds of
# kernels wrap their integers and poison their own thread-local storage.
set(ULPFUZZ_SANITIZE "" CACHE STRING "What -fsanitize gets, such as address,undefined or thread")
if(ULPFUZZ_SANITIZE)
  set(type "$<TARGET_PROPERTY:TYPE>")
  set(is_checked "$<NOT:$<STREQUAL:${type},MODULE_LIBRARY>>")
  set(flags -fsanitize=${ULPFUZZ_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1
    -UNDEBUG -D_GLIBCXX_ASSERTIONS "$<$<NOT:$<STREQUAL:${type},EXECUTABLE>>:-O1>")
  # One vector width checks the same source as three, and builds in a fraction of the time.
  list(APPEND flags "-Dtarget_clones(...)=")
  # As a library's, these flags come after a target's own level of optimisation.
  add_library(ulpfuzz_sanitize INTERFACE IMPORTED)
  target_compile_options(ulpfuzz_sanitize INTERFACE
    "$<$<AND:${is_checked},$<COMPILE_LANGUAGE:CXX>>:${flags}>")
  target_link_options(ulpfuzz_sanitize INTERFACE "$<${is_checked}:-fsanitize=${ULPFUZZ_SANITIZE}>")
  link_libraries(ulpfuzz_sanitize)
endif()
