// The second tier: single elements, decided in multiprecision.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "oracles/judge/tally.hpp"
#include "oracles/op.hpp"

namespace ulpfuzz {

/// Past this many terms an element costs seconds, and the screen decides within its error bound.
inline constexpr std::int64_t most_authority_terms = std::int64_t{1} << 20;

class Authority {
 public:
  /// Evaluates all `suspects` together, so that those on one line share the work.
  Authority(const Op& op, const Problem& problem, const Budget& budget,
            const std::vector<Suspect>& suspects);

  [[nodiscard]] const Assessment& assessment(const Suspect& suspect) const;

  /// The element as reports show it.
  [[nodiscard]] Element element(const Suspect& suspect) const;

 private:
  struct Ruling {
    Assessment assessment;
    Multi exact;
    Tier tier = Tier::compensated;
  };

  const Op& op_;
  const Problem& problem_;
  std::map<std::pair<int, std::int64_t>, Ruling> rulings_;
};

}  // namespace ulpfuzz
