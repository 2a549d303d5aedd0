# Builds plugins. The same sources give NAME.cuda.so through nvcc and NAME.cpu.so through the host
# compiler. They are two libraries because the same kernel names mean different code in each.

function(ulpfuzz_plugin_library name device)
  set(target ${name}_${device})
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}.${device})
  target_link_libraries(${target} PRIVATE ulpfuzz_api)
  if(device STREQUAL "cpu")
    target_link_libraries(${target} PRIVATE cuda_headers)
    target_compile_definitions(${target} PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
    # Without these the compiler assumes that the faults being looked for cannot happen.
    target_compile_options(${target} PRIVATE -O2 -fwrapv -fno-strict-aliasing -ffp-contract=off)
  endif()
endfunction()

function(ulpfuzz_add_plugin name)
  ulpfuzz_plugin_library(${name} cuda ${ARGN})
  # CMake gives a file one language, so the host compiler gets a file that includes it.
  foreach(source IN LISTS ARGN)
    get_filename_component(source "${source}" ABSOLUTE)
    get_filename_component(stem "${source}" NAME_WE)
    set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/${name}/${stem}.cpp")
    file(CONFIGURE OUTPUT "${wrapper}"
      CONTENT "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
    list(APPEND wrappers "${wrapper}")
  endforeach()
  ulpfuzz_plugin_library(${name} cpu ${wrappers})
endfunction()
