#include "oracles/evaluate/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/case/work.hpp"

namespace ulpfuzz {
namespace {

std::vector<std::int64_t> sample_of_all(const Problem& problem, const Pieces& pieces) {
  const auto allowed = static_cast<double>(sample_effort(problem.test));
  const double excess = problem.may_sample ? pieces.terms / allowed : 1;
  const auto stretch = static_cast<std::int64_t>(std::clamp(std::ceil(excess), 1.0, 0x1p48));

  std::vector<std::int64_t> chosen;
  if (stretch == 1 || pieces.count == 0) {
    chosen.resize(pieces.count);
    std::iota(chosen.begin(), chosen.end(), 0);
    return chosen;
  }
  std::mt19937_64 random(problem.test.seed);
  for (std::int64_t first = 0; first < pieces.count; first += stretch) {
    const std::int64_t choices = std::min(stretch, pieces.count - first);
    chosen.push_back(first + static_cast<std::int64_t>(random() % choices));
  }
  chosen.insert(chosen.end(), {0, pieces.count - 1});
  for (const std::int64_t crossing : {1LL << 31, 1LL << 32}) {
    for (const std::int64_t index : {crossing - 1, crossing}) {
      chosen.push_back(std::min(index / pieces.elements, pieces.count - 1));
    }
  }
  std::ranges::sort(chosen);
  chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
  return chosen;
}

}  // namespace

std::vector<std::int64_t> sample_of(const Problem& problem, const Pieces& pieces) {
  if (problem.focus == nullptr) {
    return sample_of_all(problem, pieces);
  }
  std::vector<std::int64_t> touching;
  for (std::int64_t i = 0; i < pieces.count; ++i) {
    if (problem.focus->touches(pieces.span ? pieces.span(i)
                                           : Range{i * pieces.elements, pieces.elements})) {
      touching.push_back(i);
    }
  }
  const double share = static_cast<double>(touching.size()) / static_cast<double>(pieces.count);
  std::vector<std::int64_t> chosen =
      sample_of_all(problem, {std::ssize(touching), max_size, pieces.terms * share});
  problem.focus->was_sampled = problem.focus->was_sampled || chosen.size() < touching.size();
  std::ranges::transform(chosen, chosen.begin(), [&](std::int64_t i) { return touching[i]; });
  return chosen;
}

}  // namespace ulpfuzz
