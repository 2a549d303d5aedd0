#include "reports/render/bench_tables.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/text.hpp"
#include "reports/render/bench_remarks.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

using Benchmarks = std::vector<const Benchmark*>;

constexpr std::string_view absent = "-";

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

/// A backward op need not have every attribute of its forward one.
bool agree_in_attributes(const Benchmark& one, const Benchmark& other) {
  const auto theirs = attributes_of(other);
  return std::ranges::all_of(attributes_of(one), [&](const auto& attribute) {
    return !theirs.contains(attribute.first) || theirs.at(attribute.first) == attribute.second;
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
  const double spread = (seconds.upper_quartile - seconds.lower_quartile) / seconds.median;
  const std::string rate = benchmark.flops > 0
                               ? spell_figure(benchmark.flops_per_second / 1e12) + " TFLOP/s"
                               : spell_figure(benchmark.bytes_per_second / 1e9) + " GB/s";
  return {label_of(benchmark),
          milliseconds_of(benchmark),
          benchmark.sampling.samples.size() > 1 ? percent(spread) : std::string(absent),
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
         agree_in_attributes(forward, backward);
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

}  // namespace ulpfuzz
