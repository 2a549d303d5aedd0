# Newer toolkits deprecate thrust::make_tabulate_output_iterator for a name that CUDA 13.0 lacks.
add_compile_definitions(CCCL_IGNORE_DEPRECATED_API)

ulpfuzz_glob(specimens_sources specimens/*.cu)
ulpfuzz_glob(builtin_sources */*.cu */*.cpp)
list(REMOVE_ITEM builtin_sources ${specimens_sources})

foreach(plugin builtin specimens)
  set(sources ${${plugin}_sources})
  ulpfuzz_join_kernels(sources ${plugin})
  # The costly checks would lengthen every build and test. `ci/sanitize kernels` looks for races.
  ulpfuzz_add_plugin(${plugin} ${sources} DEVICES cuda cpu cpu64 NO_TEST FEWER_CHECKS)
  foreach(device cuda cpu cpu64)
    ulpfuzz_expose_folder(${plugin}_${device})
  endforeach()
  # The second width is only checked, never timed, and this nearly halves its build.
  target_compile_options(${plugin}_cpu64 PRIVATE -O1)
  set_target_properties(${plugin}_cpu64 PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # linted as cpu
endforeach()

# cuBLAS and cuDNN are opened at run time, so only their headers are needed here. A file that lacks
# its header still declares its targets, which then say why they are skipped.
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
set(library_headers ${CUDAToolkit_INCLUDE_DIRS})
if(CUDNN_INCLUDE_DIR)
  list(APPEND library_headers "${CUDNN_INCLUDE_DIR}")
endif()
foreach(device cuda cpu cpu64)
  target_include_directories(builtin_${device} SYSTEM PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${library_headers}>")
  target_link_libraries(builtin_${device} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
