if(NOT nanobind_FOUND)
  message(STATUS "No Python with nanobind was found, so this build runs no Python plugins")
  return()
endif()

set(package "${CMAKE_CURRENT_BINARY_DIR}/ulpfuzz")

ulpfuzz_glob(sources bridge/*.cpp)
# STABLE_ABI takes effect only in a wheel, for Python 3.12 or later.
nanobind_add_module(_bridge STABLE_ABI NB_DOMAIN ulpfuzz NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_bridge PRIVATE ulpfuzz_worker ulpfuzz_core)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()
set_target_properties(_bridge PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}"
  INSTALL_RPATH "$ORIGIN/lib;$ORIGIN/../../lib")
ulpfuzz_expose_folder(_bridge)

# In the build folder, the package is links to its sources.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/ulpfuzz" ulpfuzz/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY "${package}")
foreach(entry IN LISTS entries)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/ulpfuzz/${entry}" "${package}/${entry}" SYMBOLIC)
endforeach()
