#include "reports/render/html.hpp"

#include <array>

#include "reports/render/html/assets.hpp"
#include "reports/render/html/plot_data.hpp"
#include "reports/render/html/sections.hpp"

namespace ulpfuzz {
namespace {

using html::Html;

// `is_own_file` recognises the page by the start of its title.
constexpr html::Markup page_frame = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none';
  form-action 'none'; style-src '{}'; script-src '{}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ulpfuzz: {}</title>
<style>{}</style>
</head>
<body>
{}
<nav>{}</nav>
<main>
{}</main>
{}
<script type="module">{}</script>
</body>
</html>
)";

struct PageSection {
  std::string_view id;
  std::string_view title;
  Html body;
  std::size_t count = 0;  ///< Shown beside the link to the section, unless it is 0.
};

}  // namespace

std::string report_html(const ReportView& view, const Report& report) {
  const std::array<PageSection, 8> sections = {{
      {"notices", titles::notices, html::notices(view), view.notices.size()},
      {"findings", titles::findings, html::findings(view), view.findings.size()},
      {"baseline", titles::comparison, html::comparison(view)},
      {"benchmarks", "Benchmarks", html::benchmarks(view)},
      {"sweeps", titles::sweeps, html::sweeps(view)},
      {"results", "Results", html::results(view), view.results.size()},
      {"untested", titles::untested, html::untested(view)},
      {"run", "The run", html::run_details(view)},
  }};
  Html links;
  Html bodies;
  for (const auto& [id, title, body, count] : sections) {
    if (!body.empty()) {
      const Html number =
          count > 0 ? " " + html::tag("span", std::to_string(count), "count") : Html();
      links += Html::fill(R"(<a href="#{}">{}{}</a>)", {id, title, number});
      bodies += Html::fill("<section id=\"{}\">\n<h2>{}</h2>\n{}</section>\n", {id, title, body});
    }
  }
  const Html page =
      Html::fill(page_frame, {html::style.hash, html::script.hash, view.run.headline,
                              Html::raw(html::style.text), html::header(view.run), links, bodies,
                              Html::json_script("plot-data", html::plot_data(report)),
                              Html::raw(html::script.text)});
  return page.source();
}

}  // namespace ulpfuzz
