// The three tables of benchmarks: targets side by side, dtypes side by side, and forward and
// backward ops summed. Notes under the tables explain the remarks in their last column.
#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"
#include "reports/render/spelling.hpp"
#include "reports/render/view/parts.hpp"

namespace ulpfuzz {
namespace {

using Benchmarks = std::vector<const Benchmark*>;
using Cells = std::vector<std::string>;

constexpr std::string_view absent = "-";

struct Remark {
  std::string_view words;
  std::string_view meaning;
};

/// In the order of `Caveat`.
constexpr std::array<Remark, names_of(Caveat{}).size()> remarks = {{
    {"TOO FAST", "the hardware cannot do the op's work in that time, so some of it was not done"},
    {"other streams", "it left work on a stream other than the call's, and the time includes it"},
    {"waits", "it waits for the device within its call, so the time includes some of the host's"},
    {"unsettled", "--sample-time ended before the noise of the median fell to 0.5%"},
    {"partly judged", "its bits differ from call to call, and only some outputs were judged"},
    {"sampled", "the oracle costs so much that only some elements of the output were judged"},
}};

std::string spell_ratio(double amount, double per) {
  return amount > 0 && per > 0 ? spell_figure(amount / per, 3) + "x" : std::string(absent);
}

std::string milliseconds_of(const Benchmark& benchmark) {
  return spell_figure(benchmark.seconds.median * 1e3);
}

std::string error_of(const Benchmark& benchmark, double Errors::* measure) {
  const bool has_none = benchmark.verdict == Outcome::skipped ||
                        (benchmark.verdict == Outcome::fail && benchmark.errors.budget_used == 0);
  return has_none ? std::string(absent) : spell_error(benchmark.errors.*measure);
}

std::string label_of(const Benchmark& benchmark) {
  return benchmark.target + (benchmark.variant.empty() ? "" : " " + benchmark.variant);
}

/// Adds a benchmark's verdict, unless it passed, and its caveats to the last cell of a row. If the
/// row shows several benchmarks, `prefix` says which one this is.
void add_remarks(TableView::Row& row, std::string_view prefix, const Benchmark& benchmark) {
  std::vector<std::string_view> words;
  if (benchmark.verdict != Outcome::pass) {
    words.emplace_back(benchmark.verdict == Outcome::fail ? "FAILS" : "not judged");
  }
  row.is_untrusted |= benchmark.verdict == Outcome::fail;
  for (const Caveat caveat : benchmark.sampling.caveats) {
    words.push_back(remarks.at(static_cast<std::size_t>(caveat)).words);
    row.is_untrusted |= caveat == Caveat::too_fast;
  }
  if (!words.empty()) {
    std::string& cell = row.cells.back();
    cell += fmt::format("{}{}{}{}", cell.empty() ? "" : "; ", prefix, prefix.empty() ? "" : ": ",
                        fmt::join(words, ", "));
  }
}

/// The words of the case line for which `keeps` is true. The variant is left out, because tables
/// show it beside the target.
template <class Keeps>
std::string words_of(const Benchmark& benchmark, Keeps keeps) {
  std::vector<std::string_view> words = split(benchmark.line, " ");
  std::erase_if(words, [&](auto word) { return word.starts_with("variant=") || !keeps(word); });
  return fmt::format("{}", fmt::join(words, " "));
}

std::string case_of(const Benchmark& benchmark) {
  return words_of(benchmark, [](std::string_view) { return true; });
}

std::string case_without_dtype(const Benchmark& benchmark) {
  return words_of(benchmark,
                  [&](std::string_view word) { return word != name_of(benchmark.dtype); });
}

/// The `key=value` words of the case line that are attributes of the op, such as the axis, by key.
std::map<std::string_view, std::string_view> attributes_of(const Benchmark& benchmark) {
  const std::set<std::string_view> others = {"values", "along", "at", "seed", "inplace", "variant"};
  std::map<std::string_view, std::string_view> attributes;
  for (const std::string_view word : split(benchmark.line, " ")) {
    const std::string_view key = word.substr(0, word.find('='));
    if (key != word && key.find('.') == std::string_view::npos && !others.contains(key)) {
      attributes[key] = word;
    }
  }
  return attributes;
}

/// Compares only the attributes that both have, since a backward op can lack some.
bool agree_in_attributes(const Benchmark& one, const Benchmark& other) {
  const auto theirs = attributes_of(other);
  return std::ranges::all_of(attributes_of(one), [&](const auto& attribute) {
    return !theirs.contains(attribute.first) || theirs.at(attribute.first) == attribute.second;
  });
}

/// Groups the benchmarks that have the same key. Groups are in the order of their first members.
std::vector<Benchmarks> grouped(const Benchmarks& benchmarks,
                                std::string (*key)(const Benchmark&)) {
  std::map<std::string, std::size_t> places;
  std::vector<Benchmarks> groups;
  for (const Benchmark* benchmark : benchmarks) {
    const auto [place, is_new] = places.try_emplace(key(*benchmark), groups.size());
    (is_new ? groups.emplace_back() : groups[place->second]).push_back(benchmark);
  }
  return groups;
}

TableView::Row timing_row(const Benchmark& benchmark) {
  const Statistics& seconds = benchmark.seconds;
  const auto percent = [&](double share) {
    return seconds.median > 0 ? fmt::format("{:.1f}%", 100 * share) : std::string(absent);
  };
  const double spread = (seconds.upper_quartile - seconds.lower_quartile) / seconds.median;
  const std::string rate = benchmark.flops > 0
                               ? spell_figure(benchmark.flops_per_second / 1e12) + " TFLOP/s"
                               : spell_figure(benchmark.bytes_per_second / 1e9) + " GB/s";
  TableView::Row row{
      {label_of(benchmark), milliseconds_of(benchmark),
       benchmark.sampling.samples.size() > 1 ? percent(spread) : std::string(absent),
       std::to_string(benchmark.sampling.samples.size()),
       seconds.median > 0 ? rate : std::string(absent),
       benchmark.copy_share > 0 ? percent(benchmark.copy_share) : std::string(absent),
       spell_ratio(benchmark.relative_speed, 1), error_of(benchmark, &Errors::ulp), ""}};
  add_remarks(row, "", benchmark);
  return row;
}

TableView targets_table(const Benchmarks& benchmarks, const std::string& unit) {
  TableView table{"Timings",
                  {"Target", "Median " + unit, "Spread", "Samples", "Rate", "Of copy", "Speed",
                   "Max ULP", "Remarks"}};
  for (const Benchmarks& same_case : grouped(benchmarks, case_of)) {
    TableView::Group& group =
        table.groups.emplace_back(TableView::Group{case_of(*same_case.front())});
    for (const Benchmark* benchmark : same_case) {
      group.rows.push_back(timing_row(*benchmark));
    }
  }
  return table;
}

/// `same` holds the benchmarks of one target on one case, in several dtypes.
TableView::Row dtypes_row(const Benchmarks& same, const std::set<Dtype>& dtypes) {
  Cells times;
  Cells errors;
  TableView::Row row{{label_of(*same.front()), ""}};
  double widest_seconds = 0;
  for (const Dtype dtype : dtypes) {
    const auto found = std::ranges::find(same, dtype, &Benchmark::dtype);
    const Benchmark benchmark = found == same.end() ? Benchmark{} : **found;
    times.push_back(milliseconds_of(benchmark));
    if (dtype == *dtypes.begin()) {
      widest_seconds = benchmark.seconds.median;
    } else {
      times.push_back(spell_ratio(widest_seconds, benchmark.seconds.median));
    }
    errors.push_back(error_of(benchmark, &Errors::abs));
    errors.push_back(error_of(benchmark, &Errors::rel));
    if (found != same.end()) {
      add_remarks(row, name_of(dtype), benchmark);
    }
  }
  row.cells.insert(row.cells.end() - 1, times.begin(), times.end());
  row.cells.insert(row.cells.end() - 1, errors.begin(), errors.end());
  return row;
}

TableView dtypes_table(const Benchmarks& benchmarks, const std::string& unit) {
  std::set<Dtype> dtypes;
  std::vector<Benchmarks> families;
  for (const Benchmarks& family : grouped(benchmarks, case_without_dtype)) {
    if (std::ranges::count(family, family.front()->dtype, &Benchmark::dtype) < std::ssize(family)) {
      families.push_back(family);
      for (const Benchmark* benchmark : family) {
        dtypes.insert(benchmark->dtype);
      }
    }
  }
  TableView table{"Dtypes, with their differences from the exact values", {"Target"}};
  for (const Dtype dtype : dtypes) {
    table.headings.push_back(fmt::format("{} {}", name_of(dtype), unit));
    if (dtype != *dtypes.begin()) {
      table.headings.push_back(fmt::format("{} speed-up", name_of(dtype)));
    }
  }
  for (const Dtype dtype : dtypes) {
    table.headings.push_back(fmt::format("{} max abs", name_of(dtype)));
    table.headings.push_back(fmt::format("{} max rel", name_of(dtype)));
  }
  table.headings.emplace_back("Remarks");
  for (const Benchmarks& family : families) {
    TableView::Group& group =
        table.groups.emplace_back(TableView::Group{case_without_dtype(*family.front())});
    for (const Benchmarks& same : grouped(family, label_of)) {
      group.rows.push_back(dtypes_row(same, dtypes));
    }
  }
  return table;
}

bool is_backward_of(const Benchmark& backward, const Benchmark& forward) {
  const std::size_t slash = std::min(backward.target.find('/'), backward.target.size());
  const auto op = forward_of(std::string_view(backward.target).substr(0, slash));
  return op && forward.target == std::string(*op) + backward.target.substr(slash) &&
         forward.dtype == backward.dtype && forward.shape == backward.shape &&
         (forward.variant == backward.variant || forward.variant.empty() ||
          backward.variant.empty()) &&
         agree_in_attributes(forward, backward);
}

TableView sums_table(const Benchmarks& benchmarks, const std::string& unit) {
  TableView table{"Forward and backward",
                  {"Target", "Forward " + unit, "Backward " + unit, "Sum " + unit, "Remarks"}};
  for (const Benchmarks& same_case : grouped(benchmarks, case_of)) {
    TableView::Group group{case_of(*same_case.front())};
    for (const Benchmark* forward : same_case) {
      for (const Benchmark* backward : benchmarks) {
        if (forward->seconds.median > 0 && backward->seconds.median > 0 &&
            is_backward_of(*backward, *forward)) {
          TableView::Row& row = group.rows.emplace_back();
          row.cells = {label_of(*forward) + " + " + label_of(*backward), milliseconds_of(*forward),
                       milliseconds_of(*backward),
                       spell_figure((forward->seconds.median + backward->seconds.median) * 1e3),
                       ""};
          add_remarks(row, "forward", *forward);
          add_remarks(row, "backward", *backward);
        }
      }
    }
    if (!group.rows.empty()) {
      table.groups.push_back(group);
    }
  }
  return table;
}

std::vector<std::string> bench_notes(const Report& report) {
  const RunRecord& run = report.run;
  std::vector<std::string> notes = {
      run.device == "cpu"
          ? fmt::format("These are CPU timings ({}). GPU kernels are emulated there, so they say "
                        "nothing of a GPU's speed.",
                        run.device_name)
          : fmt::format("{}: device events around one call, with a cold L2 cache and the call "
                        "queued before the timer starts.",
                        run.device_name)};
  if (run.calibration && run.calibration->copy_bytes_per_second > 0) {
    notes.push_back(fmt::format(
        "A copy ran at {} GB/s, read and written together. Timing no work gives {:.1f} us.",
        spell_figure(run.calibration->copy_bytes_per_second / 1e9),
        run.calibration->empty_seconds * 1e6));
  }
  notes.emplace_back(
      "Spread is the interquartile range over the median. Speed is relative to the fastest target "
      "that does not fail.");
  std::set<Caveat> used;
  for (const Benchmark& benchmark : report.benchmarks) {
    used.insert(benchmark.sampling.caveats.begin(), benchmark.sampling.caveats.end());
  }
  for (const Caveat caveat : used) {
    const Remark& remark = remarks.at(static_cast<std::size_t>(caveat));
    notes.push_back(fmt::format("\"{}\": {}.", remark.words, remark.meaning));
  }
  return notes;
}

}  // namespace

BenchView bench_view(const Report& report) {
  if (report.benchmarks.empty()) {
    return {};
  }
  Benchmarks benchmarks;
  for (const Benchmark& benchmark : report.benchmarks) {
    benchmarks.push_back(&benchmark);
  }
  const std::string unit = report.run.device == "cpu" ? "CPU ms" : "ms";
  std::vector<TableView> tables = {targets_table(benchmarks, unit), dtypes_table(benchmarks, unit),
                                   sums_table(benchmarks, unit)};
  std::erase_if(tables, [](const TableView& table) { return table.groups.empty(); });
  return {std::move(tables), bench_notes(report)};
}

}  // namespace ulpfuzz
