# Puts the style sheets and scripts of report.html into the program.

# Sets `variable` to the SHA-256 of `text` in base 64, as a content security policy names it.
function(_ulpfuzz_policy_hash variable text)
  set(digits "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
  string(SHA256 hex "${text}")
  set(encoded "")
  # Three hex digits are two of base 64. The last of the 44 is padding.
  foreach(start RANGE 0 63 3)
    string(SUBSTRING "${hex}00" ${start} 3 group)
    foreach(part "0x${group} / 64" "0x${group} % 64")
      math(EXPR value "${part}")
      string(SUBSTRING "${digits}" ${value} 1 digit)
      string(APPEND encoded "${digit}")
    endforeach()
  endforeach()
  string(SUBSTRING "${encoded}" 0 43 encoded)
  set(${variable} "sha256-${encoded}=" PARENT_SCOPE)
endfunction()

function(_ulpfuzz_join_page_files variable)
  set(joined "")
  foreach(name IN LISTS ARGN)
    set(path "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/page/${name}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
    file(READ "${path}" text)
    string(APPEND joined "${text}")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

# Sets `variable` to a source that defines what assets.hpp declares. It is written when CMake
# configures, since the linters read every source without building.
function(ulpfuzz_embed_page variable)
  cmake_parse_arguments(PARSE_ARGV 1 page "" "" "STYLES;SCRIPTS")
  _ulpfuzz_join_page_files(style ${page_STYLES})
  _ulpfuzz_join_page_files(script ${page_SCRIPTS})
  _ulpfuzz_policy_hash(style_hash "${style}")
  _ulpfuzz_policy_hash(script_hash "${script}")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/assets.cpp.in" "${source}" @ONLY)
  set(${variable} "${source}" PARENT_SCOPE)
endfunction()
