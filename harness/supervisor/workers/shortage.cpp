#include "harness/supervisor/workers/shortage.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "core/case/work.hpp"
#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

/// Returns the size that follows a word such as "allocate" or "allocating", or 0 if there is none:
///
///     NumPy     Unable to allocate 1.00 PiB for an array
///     PyTorch   Tried to allocate 4096.00 GiB; tried to allocate more than 1EB memory
///     CuPy      Out of memory allocating 1,125,899,906,842,624 bytes
///     JAX       Out of memory while trying to allocate 1.00PiB
double requested_bytes(std::string_view message) {
  std::string text = lower_case(message);
  std::erase(text, ',');
  for (const std::string_view verb : {"allocate more than ", "allocate ", "allocating "}) {
    for (std::size_t at = text.find(verb); at != std::string::npos; at = text.find(verb, at + 1)) {
      char* end = nullptr;
      const double number = std::strtod(text.c_str() + at + verb.size(), &end);
      const char unit = *end == ' ' ? end[1] : *end;
      if (const std::size_t power = std::string_view("bkmgtpe").find(unit);
          number > 0 && power != std::string_view::npos) {
        return std::ldexp(number, 10 * static_cast<int>(power));
      }
    }
  }
  return 0;
}

}  // namespace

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

void blame_impossible_request(Reply& reply, const std::string& line,
                              const Capabilities& capabilities) {
  // The effort of an ordinary case. Even one f64 for each of its terms takes only 512 MiB.
  constexpr std::int64_t most_effort = std::int64_t{1} << 26;
  if (!reply.short_of_memory || !reply.verdict ||
      requested_bytes(reply.verdict->detail) <=
          static_cast<double>(capabilities.device.whole_memory)) {
    return;
  }
  const Case test = parse_case(line, capabilities.signatures);
  if (effort_of(test, find_signature(capabilities.signatures, test.op)) <= most_effort) {
    const Verdict& old = *reply.verdict;
    reply.verdict =
        Verdict::failure(old.outcome == Outcome::fail ? old.symptom : Symptom::error,
                         fmt::format("it asked for more than the device's whole memory, {}: {}",
                                     spell_bytes(capabilities.device.whole_memory), old.detail));
    reply.short_of_memory = false;
  }
}

bool Retries::grants(const std::string& target, const Reply& reply) {
  // An earlier target may have damaged the worker.
  bool granted = reply.retiring && reply.verdict->reason == own_fault;
  if (reply.short_of_memory) {
    // A failure is always retried, since it may be real. Only a skip waits for the back-off.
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
  // Memory may become free again, so even a long run retries once an hour.
  constexpr double longest_seconds = 3600;
  // Retries that do not help take at most a tenth of the time.
  constexpr double wait_for_retry_time = 10;
  BackOff& back_off = back_offs_[target];
  const double seconds =
      std::max(2 * back_off.seconds, wait_for_retry_time * seconds_since(granted_));
  back_off = {Clock::now(), reply.short_of_memory ? std::min(seconds, longest_seconds) : 0};
}

}  // namespace ulpfuzz
