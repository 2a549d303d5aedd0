#include "reports/render/markdown.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"
#include "reports/render/markup/differences.hpp"
#include "reports/render/markup/escape.hpp"
#include "reports/render/markup/gaps.hpp"
#include "reports/render/markup/phrases.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

using Items = std::vector<std::string>;

constexpr std::size_t most_items = 10;

// Escaping makes a byte nine at most. So the headline, the facts and the baseline's sentence take
// under 11,000 bytes, and the four sections 52,000 and their headings.
constexpr std::size_t sentence_bytes = 400;
constexpr std::size_t finding_bytes = 26'000;
constexpr std::size_t notice_bytes = 14'000;
constexpr std::size_t list_bytes = 6'000;

constexpr std::size_t name_bytes = 120;
constexpr std::size_t evidence_bytes = 300;
constexpr std::size_t command_bytes = 3'000;

std::string sentence(std::string_view text) { return markdown_text(clipped(text, sentence_bytes)); }

std::string name(std::string_view text) { return markdown_code(clipped(text, name_bytes)); }

/// A traceback says what went wrong in its last line, so a long text loses its middle.
std::string evidence(std::string_view text) {
  std::vector<std::string_view> lines = split(text, "\n");
  std::erase(lines, "");
  if (lines.size() > 4) {
    lines = {lines[0], lines[1], "…", lines.back()};
  }
  std::string quote;
  for (const std::string_view line : lines) {
    quote += (quote.empty() ? "" : "\\\n> ") + markdown_code(clipped(line, evidence_bytes));
  }
  return quote;
}

/// Part of a command would run another case, so a long one is left out whole.
std::string command(std::string_view text) {
  if (text.size() > command_bytes) {
    return "Its replay command is too long to show here; report.html has it.\n\n";
  }
  return text.empty() ? "" : markdown_block(text, "sh") + "\n";
}

std::string section(std::string_view title, const Items& items, std::size_t most_bytes,
                    std::string_view lead = "") {
  std::string body;
  std::size_t shown = 0;
  while (shown < std::min(items.size(), most_items) &&
         body.size() + items[shown].size() <= most_bytes) {
    body += items[shown++];
  }
  body += body.empty() || body.ends_with("\n\n") ? "" : "\n";
  if (shown < items.size()) {
    body += fmt::format("**{} more** in report.html.\n\n",
                        spell_count(static_cast<std::int64_t>(items.size() - shown)));
  }
  return body.empty() && lead.empty() ? "" : fmt::format("### {}\n\n{}{}", title, lead, body);
}

Items notice_items(const Report& report) {
  Items items;
  for (const Notice* const notice : notices_in_order(report)) {
    const std::string subject = subject_of(notice->target, notice->dtype);
    items.push_back(fmt::format("**{}**{}: {}\n\n{}", title_of(notice->level),
                                subject.empty() ? "" : " " + name(subject), sentence(notice->text),
                                command(notice->replay)));
  }
  return items;
}

Items finding_items(const Report& report) {
  Items items;
  for (const Finding* const finding : findings_in_order(report)) {
    const std::string title = fmt::format("{}: **{}**, cause {}, in {} ({})",
                                          name(subject_of(finding->target, finding->dtype)),
                                          name_of(finding->symptom), name_of(finding->cause),
                                          spell_counted(finding->count, "case"), name(finding->id));
    if (finding->known) {
      items.push_back(fmt::format("Known: {}. {}\n\n", title, sentence(*finding->known)));
    } else {
      items.push_back(fmt::format("{}\n\n> {}\n\n{}", title, evidence(finding->evidence),
                                  command(finding->replay)));
    }
  }
  return items;
}

std::string baseline_section(const Comparison& comparison) {
  Items items;
  for (const Difference& difference : differences_of(comparison)) {
    items.push_back(fmt::format("- **{}** {}: {}\n", difference.kind, name(difference.subject),
                                sentence(difference.text)));
  }
  return section("Change from the baseline", items, list_bytes,
                 sentence(scope_of(comparison)) +
                     (items.empty() ? " Nothing changed beyond the margins.\n\n" : "\n\n"));
}

Items untested_items(const Report& report) {
  Items items;
  for (const std::string& text : blind_spots_of(report)) {
    items.push_back("- " + text + "\n");
  }
  for (const Gap& gap : gaps_of(report)) {
    const std::size_t others = gap.places.size() - 1;
    items.push_back(fmt::format("- {} ({}{})\n", sentence(gap.title()),
                                name(gap.places.front().subject),
                                others == 0 ? "" : fmt::format(" and {} more", others)));
  }
  return items;
}

}  // namespace

std::string report_markdown(const Report& report) {
  return fmt::format("## {}\n\n{}\n\n", sentence(headline_of(report)),
                     sentence(fmt::format("{}", fmt::join(facts_of(report.run), " · ")))) +
         section("Notices", notice_items(report), notice_bytes) +
         section("Findings", finding_items(report), finding_bytes) +
         (report.comparison ? baseline_section(*report.comparison) : "") +
         section("Not tested", untested_items(report), list_bytes);
}

}  // namespace ulpfuzz
