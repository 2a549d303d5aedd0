#include "oracles/judge/device_screen.hpp"

#include "core/util/random_word.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

std::vector<std::int64_t> indices_to_audit(const Case& test) {
  const std::int64_t count = element_count(test.outputs.front().shape);
  std::vector<std::int64_t> indices = {0, count - 1};
  while (indices.size() < audited_elements) {
    indices.push_back(static_cast<std::int64_t>(random_word(test.seed, indices.size()) % count));
  }
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  return indices;
}

std::optional<std::int64_t> failed_audit(const Problem& problem, const Screened& screened) {
  const std::vector<std::int64_t> indices = indices_to_audit(problem.test);
  const Oracle& oracle = find_op(problem.test.op).oracle(problem.test.outputs.front());
  const std::vector<Expected<double>> own =
      oracle.formula<double>().evaluate_some(problem, indices);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    // The device adds in plain f64, so each term may cost it one rounding.
    const double error = 0x1p-51 * (own[i].terms[0] + 64) * own[i].scale[0];
    const double theirs = screened.audited.at(i);
    if (is_finite(theirs) && !(std::abs(theirs - own[i].exact[0]) <= error)) {
      return indices[i];
    }
  }
  return std::nullopt;
}

void add_screened(const Screened& screened, bool has_failed, Counts& counts) {
  const std::int64_t left = screened.doubts + (has_failed ? 0 : screened.suspects);
  const std::int64_t cleared = std::max<std::int64_t>(counts.unsampled - left, 0);
  counts.unsampled -= cleared;
  counts.checked += cleared;
  counts.weak = std::max(counts.weak, screened.weak);
  counts.wrong = has_failed ? std::max(counts.wrong, screened.suspects) : counts.wrong;
}

}  // namespace ulpfuzz
