# Builds plugins, here and for whoever calls find_package(ulpfuzz).

# The toolkit's headers as the host compiler needs them. Since CUDA 13, Thrust is under cccl/.
function(_ulpfuzz_find_cuda_headers)
  if(TARGET ulpfuzz::cuda_headers)
    return()
  endif()
  find_package(CUDAToolkit REQUIRED)
  add_library(ulpfuzz::cuda_headers INTERFACE IMPORTED GLOBAL)
  foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
    target_include_directories(ulpfuzz::cuda_headers INTERFACE "${folder}")
    if(EXISTS "${folder}/cccl")
      target_include_directories(ulpfuzz::cuda_headers INTERFACE "${folder}/cccl")
    endif()
  endforeach()
endfunction()

# CMake gives a file one language, so for the cpu device each .cu file gets one that includes it.
function(_ulpfuzz_host_sources variable name)
  set(sources)
  foreach(source IN LISTS ARGN)
    if(source MATCHES "\\.cu$")
      get_filename_component(source "${source}" ABSOLUTE)
      file(RELATIVE_PATH stem "${CMAKE_CURRENT_SOURCE_DIR}" "${source}")
      string(MAKE_C_IDENTIFIER "${stem}" stem)
      set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.host")
      file(RELATIVE_PATH path "${folder}" "${source}")
      set(source "${folder}/${stem}.cpp")
      file(CONFIGURE OUTPUT "${source}"
        CONTENT "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
    endif()
    list(APPEND sources "${source}")
  endforeach()
  set(${variable} "${sources}" PARENT_SCOPE)
endfunction()

# ulpfuzz_add_plugin(NAME SOURCE... [DEVICES cuda cpu cpu64] [LIBRARIES ...] [TEST_ARGS ...] [NO_TEST]
#                    [FEWER_CHECKS])
#
# Adds the targets NAME_cuda and NAME_cpu, which give NAME.cuda.so through nvcc and NAME.cpu.so
# through the host compiler. They are two libraries because the same kernel names mean different
# code in each. DEVICES is by default cuda if a source is a .cu file, and otherwise cpu.
# cpu64 is the build for --wave 64, and adds the test ulpfuzz.NAME.wave64.
# FEWER_CHECKS leaves out the costly checks of the cpu device, which docs/cpu.md lists.
#
# The test ulpfuzz.NAME fuzzes them from the current source folder, so that its ulpfuzz.toml
# applies. TEST_ARGS go to `ulpfuzz run`, after --cases 200 --seed 1. It fails if nothing can run.
function(ulpfuzz_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_TEST;FEWER_CHECKS" "" "DEVICES;LIBRARIES;TEST_ARGS;SOURCES")
  set(sources ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES})
  set(has_cuda OFF)
  if(sources MATCHES "\\.cu(;|$)")
    set(has_cuda ON)
  endif()
  if(NOT arg_DEVICES AND has_cuda)
    set(arg_DEVICES cuda)
  elseif(NOT arg_DEVICES)
    set(arg_DEVICES cpu)
  endif()

  set(plugins)
  foreach(device IN LISTS arg_DEVICES)
    set(target ${name}_${device})
    if(device MATCHES "^cpu(64)?$")
      _ulpfuzz_host_sources(host_sources ${name} ${sources})
      add_library(${target} MODULE ${host_sources})
      # Without these the compiler assumes that the faults being looked for cannot happen.
      target_compile_options(${target} PRIVATE -O2 -fwrapv -fno-strict-aliasing -ffp-contract=off)
      if(has_cuda)
        _ulpfuzz_find_cuda_headers()
        target_link_libraries(${target} PRIVATE ulpfuzz::cuda_headers)
        target_compile_options(${target} PRIVATE -fsanitize=alignment -fno-sanitize-recover=alignment)
        target_compile_definitions(${target} PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP
          ULPFUZZ_WAVE_WIDTH=$<IF:$<STREQUAL:${device},cpu64>,64,32>)
        if(NOT arg_FEWER_CHECKS)
          target_compile_options(${target} PRIVATE -fsanitize=shift-exponent,object-size,thread
            -fstack-clash-protection -DULPFUZZ_INTERLEAVE
            "SHELL:$<IF:$<CXX_COMPILER_ID:GNU>,--param=,-mllvm ->tsan-distinguish-volatile=1")
        endif()
      endif()
    elseif(NOT device STREQUAL "cuda")
      message(FATAL_ERROR "ulpfuzz_add_plugin(${name}): '${device}' is not cuda, cpu or cpu64")
    elseif(has_cuda AND NOT CMAKE_CUDA_COMPILER_LOADED)
      message(FATAL_ERROR "ulpfuzz_add_plugin(${name}): add CUDA to the project's LANGUAGES")
    else()
      add_library(${target} MODULE ${sources})
      if(has_cuda)
        target_compile_features(${target} PRIVATE cuda_std_17)
      endif()
    endif()
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}.${device})
    target_link_libraries(${target} PRIVATE ulpfuzz::api ${arg_LIBRARIES})
    list(APPEND plugins --plugin $<TARGET_FILE:${target}>)
  endforeach()

  if(arg_NO_TEST)
    return()
  endif()
  set(run ulpfuzz::ulpfuzz run ${plugins} --cases 200 --seed 1)
  set(out "${CMAKE_CURRENT_BINARY_DIR}/ulpfuzz-out/${name}")
  if(NOT arg_DEVICES STREQUAL "cpu64")
    add_test(NAME ulpfuzz.${name} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMAND ${run} --out "${out}" ${arg_TEST_ARGS})
  endif()
  if("cpu64" IN_LIST arg_DEVICES)
    add_test(NAME ulpfuzz.${name}.wave64 WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMAND ${run} --out "${out}.wave64" ${arg_TEST_ARGS} --device cpu --wave 64)
  endif()
endfunction()
