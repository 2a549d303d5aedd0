#include "reports/bench_tables.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ulpfuzz/text.hpp>

#include "reports/text.hpp"

namespace ulpfuzz {
namespace {

using Benchmarks = std::vector<const Benchmark*>;

constexpr std::string_view absent = "-";
constexpr std::string_view fails = "FAILS";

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
}};

/// With that many significant digits, and no exponent.
std::string spell_figure(double value, int digits = 4) {
  if (value <= 0) {
    return std::string(absent);
  }
  const int decimals = digits - 1 - static_cast<int>(std::floor(std::log10(value)));
  return fmt::format("{:.{}f}", value, std::clamp(decimals, 0, 6));
}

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

std::string remarks_of(const Benchmark& benchmark) {
  std::vector<std::string_view> words;
  if (benchmark.verdict != Outcome::pass) {
    words.emplace_back(benchmark.verdict == Outcome::fail ? fails : "not judged");
  }
  for (const Caveat caveat : benchmark.sampling.caveats) {
    words.push_back(remarks.at(static_cast<std::size_t>(caveat)).words);
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

void add_remarks(std::string& text, std::string_view about, const Benchmark& benchmark) {
  if (const std::string own = remarks_of(benchmark); !own.empty()) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : "; ", about, own);
  }
}

/// The words of its case that `keeps` takes, without the variant, which goes with the target.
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

/// Such as the axis: the keys that say nothing of an operand or of the values.
std::string attributes_of(const Benchmark& benchmark) {
  return words_of(benchmark, [](std::string_view word) {
    const std::string_view key = word.substr(0, word.find('='));
    return key != word && key.find('.') == std::string_view::npos && key != "values" &&
           key != "along" && key != "at" && key != "seed" && key != "inplace";
  });
}

/// In the order in which each key first appears.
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

Cells timing_row(const Benchmark& benchmark) {
  const Statistics& seconds = benchmark.seconds;
  const auto percent = [&](double share) {
    return seconds.median > 0 ? fmt::format("{:.1f}%", 100 * share) : std::string(absent);
  };
  const std::string rate = benchmark.flops > 0
                               ? spell_figure(benchmark.flops_per_second / 1e12) + " TFLOP/s"
                               : spell_figure(benchmark.bytes_per_second / 1e9) + " GB/s";
  return {label_of(benchmark),
          milliseconds_of(benchmark),
          percent((seconds.upper_quartile - seconds.lower_quartile) / seconds.median),
          std::to_string(benchmark.sampling.samples.size()),
          seconds.median > 0 ? rate : std::string(absent),
          benchmark.copy_share > 0 ? percent(benchmark.copy_share) : std::string(absent),
          spell_ratio(benchmark.relative_speed, 1),
          error_of(benchmark, &Errors::ulp),
          remarks_of(benchmark)};
}

Table targets_table(const Benchmarks& benchmarks, const std::string& unit) {
  Table table{"Timings",
              {"Target", "Median " + unit, "Spread", "Samples", "Rate", "Of copy", "Speed",
               "Max ULP", "Remarks"}};
  for (const Benchmarks& rivals : grouped(benchmarks, case_of)) {
    Table::Group& group = table.groups.emplace_back(Table::Group{case_of(*rivals.front())});
    for (const Benchmark* benchmark : rivals) {
      group.rows.push_back(timing_row(*benchmark));
    }
  }
  return table;
}

Cells dtypes_row(const Benchmarks& same, const std::set<Dtype>& dtypes) {
  Cells row = {label_of(*same.front())};
  Cells errors;
  std::string remarked;
  double widest_seconds = 0;
  for (const Dtype dtype : dtypes) {
    const auto found = std::ranges::find(same, dtype, &Benchmark::dtype);
    const Benchmark benchmark = found == same.end() ? Benchmark{} : **found;
    row.push_back(milliseconds_of(benchmark));
    if (dtype == *dtypes.begin()) {
      widest_seconds = benchmark.seconds.median;
    } else {
      row.push_back(spell_ratio(widest_seconds, benchmark.seconds.median));
    }
    errors.push_back(error_of(benchmark, &Errors::abs));
    errors.push_back(error_of(benchmark, &Errors::rel));
    if (found != same.end()) {
      add_remarks(remarked, name_of(dtype), benchmark);
    }
  }
  row.insert(row.end(), errors.begin(), errors.end());
  row.push_back(remarked);
  return row;
}

Table dtypes_table(const Benchmarks& benchmarks, const std::string& unit) {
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
  Table table{"Dtypes, with their differences from the exact values", {"Target"}};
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
    Table::Group& group =
        table.groups.emplace_back(Table::Group{case_without_dtype(*family.front())});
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
         attributes_of(forward) == attributes_of(backward);
}

Table sums_table(const Benchmarks& benchmarks, const std::string& unit) {
  Table table{"Forward and backward",
              {"Target", "Forward " + unit, "Backward " + unit, "Sum " + unit, "Remarks"}};
  for (const Benchmarks& rivals : grouped(benchmarks, case_of)) {
    Table::Group group{case_of(*rivals.front())};
    for (const Benchmark* forward : rivals) {
      for (const Benchmark* backward : benchmarks) {
        if (forward->seconds.median > 0 && backward->seconds.median > 0 &&
            is_backward_of(*backward, *forward)) {
          std::string remarked;
          add_remarks(remarked, "forward", *forward);
          add_remarks(remarked, "backward", *backward);
          group.rows.push_back(
              {label_of(*forward) + " + " + label_of(*backward), milliseconds_of(*forward),
               milliseconds_of(*backward),
               spell_figure((forward->seconds.median + backward->seconds.median) * 1e3), remarked});
        }
      }
    }
    if (!group.rows.empty()) {
      table.groups.push_back(group);
    }
  }
  return table;
}

}  // namespace

std::vector<Table> bench_tables(const Report& report) {
  Benchmarks benchmarks;
  for (const Benchmark& benchmark : report.benchmarks) {
    benchmarks.push_back(&benchmark);
  }
  const std::string unit = report.run.device == "cpu" ? "CPU ms" : "ms";
  std::vector<Table> tables = {targets_table(benchmarks, unit), dtypes_table(benchmarks, unit),
                               sums_table(benchmarks, unit)};
  std::erase_if(tables, [](const Table& table) { return table.groups.empty(); });
  return tables;
}

bool is_alarming(std::string_view cell) {
  return cell.find(fails) != std::string_view::npos ||
         cell.find(remarks.front().words) != std::string_view::npos;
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

}  // namespace ulpfuzz
