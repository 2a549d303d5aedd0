# Newer toolkits deprecate thrust::make_tabulate_output_iterator for a name that CUDA 13.0 lacks.
add_compile_definitions(CCCL_IGNORE_DEPRECATED_API)

foreach(plugin builtin specimens)
  ulpfuzz_glob(sources ${plugin}/*.cu)
  ulpfuzz_add_plugin(${plugin} ${sources} DEVICES cuda cpu cpu64 NO_TEST)
  foreach(device cuda cpu cpu64)
    ulpfuzz_expose_folder(${plugin}_${device})
  endforeach()
  set_target_properties(${plugin}_cpu64 PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # linted as cpu
endforeach()
