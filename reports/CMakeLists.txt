include(render/html/Embed.cmake)
# The scripts are joined in this order. List a script after any whose constants it reads at load.
ulpfuzz_embed_page(page_assets
  STYLES theme.css layout.css tables.css plots.css
  SCRIPTS dom.js spelling.js scales.js chart.js error_plots.js error_map.js speed_plots.js
    baseline_plots.js panel.js table.js copy.js main.js)

ulpfuzz_glob(sources model/*.cpp store/*.cpp analysis/*.cpp render/*.cpp render/*/*.cpp)
add_library(ulpfuzz_reports STATIC ${sources} ${page_assets})
target_link_libraries(ulpfuzz_reports PUBLIC ulpfuzz_core nlohmann_json::nlohmann_json)
target_compile_options(ulpfuzz_reports PRIVATE -O2)
ulpfuzz_build_in_units(ulpfuzz_reports assets.cpp TOGETHER model store analysis render)
ulpfuzz_expose_folder(ulpfuzz_reports)

ulpfuzz_add_tests(reports_tests ulpfuzz_reports)
