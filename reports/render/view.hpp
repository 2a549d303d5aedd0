// The view model: what ulpfuzz says about a run, in any format.
//
// A `Report` holds a run's records, as in report.json. It becomes output in two steps:
//
//   Report --view_of()--> ReportView --+--> text.cpp       the terminal
//                                      +--> markdown.cpp   summary.md and bench.md
//                                      +--> junit.cpp      junit.xml
//                                      +--> html.cpp       report.html
//
// The files in view/ decide what is said. They add up, sort, round and choose the words. A format
// decides only where each string goes, and escapes it. The terminal and summary.md must be short,
// so they leave out a finding's details and most places of a gap, but they never reword a fact. To
// show a new fact, add it here, fill it in view/, and lay it out in each format.
//
// Every string in a view is plain text, and can hold any bytes that a plugin gave. Markdown and XML
// are escaped with escape.hpp, the page with the type `Html`, and the terminal by `Console`.
//
// Two things are outside the view. The page's plots are drawn in the browser from raw numbers
// (html/plot_data.cpp). The headline is worded beside the rule for the exit code
// (model/conclusion.cpp), so that the two cannot disagree.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/model/records.hpp"

namespace ulpfuzz {

/// How good a piece of news is. Lists that are sorted by tone follow this order.
enum class Tone { bad, doubtful, good, neutral };

/// A labelled piece of text, such as `Precision: about 11 bits`.
struct Detail {
  std::string label;
  std::string text;
  bool is_code = false;  ///< The text is a case line, a path or the like.
};

/// A labelled number. In a table, the label is the heading of the column.
struct Figure {
  struct Bar {
    double share = 0;  ///< From 0 to 1.
    Tone tone = Tone::neutral;
  };

  std::string label;
  std::string text = "-";
  std::optional<double> value;  ///< For sorting. Absent if nothing was measured.
  std::optional<Bar> bar;
};

struct RunView {
  Conclusion conclusion = Conclusion::passed;
  std::string headline;  ///< `PASSED: no finding in 100 cases`
  std::string name;      ///< `ulpfuzz gate`
  std::string command;
  std::string started;
  double seconds = 0;
  std::vector<std::string> facts;  ///< The name, device, seed, shard, duration and start.
  std::vector<Figure> totals;
  std::vector<Detail> details;  ///< The plan, the plugins and the versions.
};

struct NoticeView {
  Level level = Level::warning;
  std::string label;  ///< `Regression`, `No verdict` or `Warning`
  std::string kind;
  std::string subject;  ///< Its target and dtype, if it has any. The text names the target too.
  std::string text;
  std::string replay;
};

/// One output element beside its exact value.
struct ElementView {
  struct Value {
    enum class Role { input, got, exact };

    Role role = Role::input;
    std::string label;  ///< `x[3,0]`, `got` or `exact`
    Numeral number;
  };

  std::string title;  ///< `out[4095], element number 4095, from 4096 terms`
  std::vector<Value> values;
  std::vector<std::string> errors;  ///< Lines that compare the error with the budget.
};

struct FindingView {
  std::size_t index = 0;  ///< In `Report::findings`.
  std::string id;
  std::string target;
  std::string dtype;
  std::string subject;  ///< `softmax/wave f16`
  std::string severity;
  std::string fault;  ///< The symptom and the cause: `inaccurate, from tail`
  bool fails_the_run = true;
  std::string count;                 ///< `12 cases`
  std::optional<std::string> known;  ///< The reason, if a `[[known]]` entry expects the finding.
  std::string evidence;
  std::vector<std::string> harm;  ///< Sentences on a realistic case.
  std::string replay;
  std::string accept;
  std::vector<Detail> details;
  std::optional<ElementView> element;
};

/// One way in which cases or elements were not fully checked.
struct GapView {
  struct Place {
    std::string subject;  ///< A target and dtype, or a line of a file.
    std::string count;
    std::string detail;
    std::string line;  ///< The first case that was skipped, or the text that was not mapped.
  };

  std::string title;  ///< `12 elements excused, of 4,096`
  std::string explanation;
  std::string example;  ///< The first place, and how many others there are.
  /// If this is set, the terminal lists every place after this label, rather than an example.
  std::string place_label;
  std::vector<Place> places;
};

/// How many inputs a sweep judged, and the largest error among them.
struct SweepView {
  std::string subject;
  std::string summary;
  std::string line;  ///< The case that has the largest error, if there is one.
  std::optional<ElementView> element;
};

/// A row of a table of results: one target in one dtype, or in all of its dtypes together.
struct ResultView {
  std::size_t index = 0;  ///< In `Report::results`. Unused in a row for all dtypes.
  std::string target;
  std::string dtype;  ///< In a row for all dtypes, how many of them ran: `2/3`
  Standing standing = Standing::skipped;
  std::string skip_reason;  ///< Why a skipped dtype has no verdict.
  double seconds = 0;
  std::vector<Figure> figures;  ///< Every row of a table has the same labels.
  std::vector<GapView> gaps;
  std::optional<SweepView> sweep;
};

struct ComparisonView {
  struct Difference {
    Tone tone = Tone::neutral;
    std::string kind;  ///< `new finding`, `slower`
    std::string subject;
    std::string text;
  };

  /// Names the baseline, says what could be compared, and says so if nothing differs.
  std::string summary;
  std::vector<Difference> differences;  ///< The worst first.
};

/// A table of benchmarks. The first column names a target, and the last holds remarks.
struct TableView {
  struct Row {
    std::vector<std::string> cells;
    bool is_untrusted = false;  ///< The target fails, or is faster than the hardware allows.
  };

  struct Group {
    std::string line;  ///< The case that the rows share.
    std::vector<Row> rows;
  };

  std::string title;
  std::vector<std::string> headings;
  std::vector<Group> groups;
};

struct BenchView {
  std::vector<TableView> tables;   ///< Empty if the report has no benchmark.
  std::vector<std::string> notes;  ///< How the times were taken, and what the remarks mean.
};

struct ReportView {
  RunView run;
  std::vector<NoticeView> notices;    ///< The most serious first.
  std::vector<FindingView> findings;  ///< The gravest first, and known ones last.
  std::optional<ComparisonView> comparison;
  BenchView bench;
  std::vector<ResultView> results;  ///< One for each target and dtype. Failures come first.
  std::vector<ResultView> targets;  ///< One for each target, in the same order.
  std::string results_note;         ///< Explains the figures of `results`.
  std::vector<std::string> limits;  ///< Sentences on what the run as a whole cannot show.
  std::vector<GapView> gaps;        ///< Skipped cases first.
};

ReportView view_of(const Report& report);

// These parts are also printed on their own, while a command runs.
ElementView view_of(const Element& element);
FindingView view_of(const Finding& finding);
ComparisonView view_of(const Comparison& comparison);
std::optional<SweepView> sweep_view_of(const Result& result);

/// The titles of the sections that several formats have.
namespace titles {
inline constexpr std::string_view notices = "Notices";
inline constexpr std::string_view findings = "Findings";
inline constexpr std::string_view comparison = "Change from the baseline";
inline constexpr std::string_view sweeps = "Sweeps";
inline constexpr std::string_view untested = "Not tested";
}  // namespace titles

}  // namespace ulpfuzz
