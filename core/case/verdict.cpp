#include "core/case/verdict.hpp"

#include <algorithm>
#include <utility>

#include "core/util/text.hpp"

namespace ulpfuzz {

Errors largest_of(Errors a, const Errors& b) {
  for (const auto measure : error_measures) {
    a.*measure = std::max(a.*measure, b.*measure);
  }
  return a;
}

Counts& Counts::operator+=(const Counts& other) {
  elements += other.elements;
  checked += other.checked;
  excused += other.excused;
  weak += other.weak;
  wrong += other.wrong;
  unsampled += other.unsampled;
  return *this;
}

Verdict Verdict::failure(Symptom symptom, std::string evidence) {
  Verdict verdict;
  verdict.outcome = Outcome::fail;
  verdict.symptom = symptom;
  verdict.detail = std::move(evidence);
  return verdict;
}

Verdict Verdict::skip(std::string reason, std::string detail) {
  Verdict verdict;
  verdict.outcome = Outcome::skipped;
  verdict.reason = std::move(reason);
  verdict.detail = std::move(detail);
  return verdict;
}

Verdict Verdict::too_large(std::int64_t bytes, std::int64_t limit) {
  return skip(std::string(no_room),
              "it needs " + spell_bytes(bytes) + " and the limit is " + spell_bytes(limit));
}

}  // namespace ulpfuzz
