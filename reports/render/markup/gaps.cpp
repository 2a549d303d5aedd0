#include "reports/render/markup/gaps.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "reports/render/markup/phrases.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

void add(std::vector<Gap>& gaps, Gap kind, Gap::Place place) {
  if (place.count <= 0) {
    return;
  }
  const auto same = std::ranges::find(gaps, kind.what, &Gap::what);
  Gap& gap = same == gaps.end() ? gaps.emplace_back(std::move(kind)) : *same;
  gap.count += place.count;
  gap.places.push_back(std::move(place));
}

void add_unjudged(std::vector<Gap>& gaps, const Result& result) {
  const std::string subject = subject_of(result.target, result.dtype);
  const Counts& counts = result.counts;
  const auto elements = [&](std::int64_t count) {
    const double share = 100.0 * double(count) / double(std::max(counts.elements, count));
    return Gap::Place{subject, count, fmt::format("{:.3g}% of its elements", share)};
  };
  add(gaps,
      {"large case", "only probed", "They ran without fault, but their values were not judged."},
      {subject, result.probes});
  add(gaps,
      {"case", "with an unfenced output",
       "The framework allocated it, so it had no poison, and a write beside it could go unseen."},
      {subject, result.unfenced_cases});
  add(gaps, {"element", "outside the sample", "Their oracle costs far more than they do."},
      elements(counts.unsampled));
  add(gaps,
      {"element", "excused",
       "The textbook method itself leaves the compute type's range, or a formula has no "
       "error bound."},
      elements(counts.excused));
  add(gaps, {"weak element", "", "They were judged, but by a budget so wide that zero would pass."},
      elements(counts.weak));
  if (result.sweep) {
    add(gaps, {"input", "not swept", "The sweep ended first, so its maximum is a lower bound."},
        {subject, result.sweep->inputs - result.sweep->inputs_judged});
  }
}

}  // namespace

std::string Gap::title() const {
  return (noun.empty() ? spell_count(count) : spell_counted(count, noun)) +
         (what.empty() ? "" : " " + what);
}

std::vector<Gap> gaps_of(const Report& report) {
  std::vector<Gap> gaps;
  for (const Result& result : report.results) {
    for (const Skips& skips : result.skipped) {
      const std::string example = skips.first_case.empty() ? "" : " (" + skips.first_case + ")";
      add(gaps, {"", "skipped: " + skips.reason},
          {subject_of(result.target, result.dtype), skips.count, skips.detail + example});
    }
  }
  for (const Unmapped& entry : report.unmapped) {
    add(gaps, {"line", "of --cases-from not mapped", "They are no case of a selected target."},
        {entry.place, 1, entry.reason + "\n" + entry.text});
  }
  for (const Result& result : report.results) {
    add_unjudged(gaps, result);
  }
  return gaps;
}

std::vector<std::string> blind_spots_of(const Report& report) {
  const RunRecord& run = report.run;
  std::vector<std::string> sentences;
  if (run.device == "cpu") {
    sentences.emplace_back("Nothing ran on a GPU: the cpu device emulates kernels.");
  }
  if (run.shard && run.shard->count > 1) {
    sentences.push_back(fmt::format("This is one shard of {}.", run.shard->count));
  }
  const auto ran_none = std::ranges::count(report.results, 0, &Result::cases);
  if (ran_none > 0) {
    sentences.push_back(fmt::format("No case was judged for {} of {} pairs of target and dtype.",
                                    ran_none, report.results.size()));
  }
  const auto stayed_small = std::ranges::count_if(report.results, [](const Result& result) {
    return result.cases > 0 && result.largest_case_elements <= std::int64_t{1} << 31;
  });
  if (stayed_small > 0 && run.mode != "sweep") {
    sentences.push_back(fmt::format(
        "No case past 2^31 elements, where a 32-bit index overflows, was judged{}.",
        stayed_small + ran_none == std::ssize(report.results)
            ? ""
            : fmt::format(" for {} of target and dtype", spell_counted(stayed_small, "pair"))));
  }
  return sentences;
}

}  // namespace ulpfuzz
