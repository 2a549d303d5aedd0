# Newer toolkits deprecate thrust::make_tabulate_output_iterator for a name that CUDA 13.0 lacks.
add_compile_definitions(CCCL_IGNORE_DEPRECATED_API)

foreach(plugin builtin specimens)
  ulpfuzz_glob(sources ${plugin}/*.cu)
  ulpfuzz_add_plugin(${plugin} ${sources} DEVICES cuda cpu NO_TEST)
  ulpfuzz_expose_folder(${plugin}_cuda)
  ulpfuzz_expose_folder(${plugin}_cpu)
endforeach()
