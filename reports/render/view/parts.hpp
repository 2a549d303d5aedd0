// The parts that `view_of` puts together. Only the files of this folder include this header.
#pragma once

#include <span>
#include <vector>

#include "reports/render/view.hpp"

namespace ulpfuzz {

std::vector<FindingView> finding_views(const Report& report);

std::vector<ResultView> result_views(const Report& report);
std::vector<ResultView> target_views(const Report& report);
std::vector<Figure> total_figures(const Report& report);
std::string results_note(const RunRecord& run);

std::vector<GapView> gap_views(std::span<const Result> results, std::span<const Unmapped> unmapped);
std::vector<std::string> limit_sentences(const Report& report);

BenchView bench_view(const Report& report);

/// Removes the details that have no text.
inline std::vector<Detail> without_empty(std::vector<Detail> details) {
  std::erase_if(details, [](const Detail& detail) { return detail.text.empty(); });
  return details;
}

}  // namespace ulpfuzz
