# The program finds everything beside itself, in one layout: that of the build folder, of
# PREFIX/lib/ulpfuzz, and of the package in a wheel.

set(libraries ulpfuzz_worker builtin_cpu builtin_cpu64 builtin_cuda specimens_cpu specimens_cpu64
  specimens_cuda)

add_custom_target(specimens)
add_dependencies(specimens specimens_cpu specimens_cpu64 specimens_cuda)

# All that users run, without the tests.
add_custom_target(product)
add_dependencies(product ulpfuzz ulpfuzz-worker ${libraries})

file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/ulpfuzz" "${PROJECT_BINARY_DIR}/include/ulpfuzz" SYMBOLIC)
configure_file(examples/softmax.cu starters/cuda/softmax.cu COPYONLY)
foreach(kind numpy torch triton)
  configure_file(examples/softmax_${kind}.py starters/${kind}/softmax_${kind}.py COPYONLY)
endforeach()
configure_file(cmake/ulpfuzzConfig.cmake cmake/ulpfuzzConfig.cmake COPYONLY)
configure_file(cmake/Plugins.cmake cmake/Plugins.cmake COPYONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(cmake/ulpfuzzConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

if(SKBUILD)
  set(home ulpfuzz)
  set(package ulpfuzz)
else()
  set(home lib/ulpfuzz)
  set(package lib/ulpfuzz/python/ulpfuzz)
endif()

install(TARGETS ulpfuzz DESTINATION ${home})
install(TARGETS ulpfuzz-worker DESTINATION ${home}/lib)
install(TARGETS ${libraries} DESTINATION ${home}/lib)
install(DIRECTORY include/ulpfuzz DESTINATION ${home}/include)
install(DIRECTORY "${PROJECT_BINARY_DIR}/starters" "${PROJECT_BINARY_DIR}/cmake" DESTINATION ${home})

if(TARGET _bridge)
  add_dependencies(product _bridge)
  install(TARGETS _bridge DESTINATION ${package})
  install(DIRECTORY python/ulpfuzz/ DESTINATION ${package} PATTERN __pycache__ EXCLUDE)
endif()

if(NOT SKBUILD)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/links/bin" "${PROJECT_BINARY_DIR}/links/include")
  file(CREATE_LINK ../${home}/ulpfuzz "${PROJECT_BINARY_DIR}/links/bin/ulpfuzz" SYMBOLIC)
  file(CREATE_LINK ../${home}/include/ulpfuzz "${PROJECT_BINARY_DIR}/links/include/ulpfuzz" SYMBOLIC)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/links/" DESTINATION .)
endif()
