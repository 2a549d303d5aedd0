#include "harness/supervisor/shortage.hpp"

#include <algorithm>
#include <array>

#include <ulpfuzz/text.hpp>

namespace ulpfuzz {

bool tells_of_no_memory(std::string_view text) {
  constexpr std::array<std::string_view, 9> phrases = {
      "out of memory", "out_of_memory",     "cudaerrormemoryallocation",
      "alloc_failed",  "allocation_failed", "resource allocation failed",
      "bad_alloc",     "memoryerror",       "cannot allocate memory"};
  const std::string lowered = lower_case(text);
  const auto has = [&](std::string_view phrase) {
    return lowered.find(phrase) != std::string::npos;
  };
  return std::ranges::any_of(phrases, has) && !has("out of memory bound") &&
         !has("out of memory range");
}

// What follows the first line may be a traceback, which quotes source code.
bool is_for_want_of_memory(const Verdict& verdict) {
  return verdict.outcome == Outcome::fail && verdict.symptom == Symptom::error &&
         tells_of_no_memory(std::string_view(verdict.detail).substr(0, verdict.detail.find('\n')));
}

bool Retries::grants(const std::string& target, const Reply& reply) {
  // An earlier target may have damaged the worker.
  bool granted = reply.retiring && reply.verdict->reason == own_fault;
  if (reply.short_of_memory) {
    // A failure is never passed over for the sake of time.
    const BackOff& back_off = back_offs_[target];
    granted = reply.verdict->outcome == Outcome::fail ||
              seconds_since(back_off.since) >= back_off.seconds;
  }
  if (granted) {
    granted_ = Clock::now();
  }
  return granted;
}

void Retries::learn(const std::string& target, const Reply& reply) {
  constexpr double longest_seconds = 3600;
  BackOff& back_off = back_offs_[target];
  const double seconds = std::max(2 * back_off.seconds, 10 * seconds_since(granted_));
  back_off = {Clock::now(), reply.short_of_memory ? std::min(seconds, longest_seconds) : 0};
}

}  // namespace ulpfuzz
