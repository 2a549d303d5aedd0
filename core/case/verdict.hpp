// What came of one case.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ulpfuzz/shape.hpp>

#include "core/case/profile.hpp"

namespace ulpfuzz {

enum class Symptom : std::int32_t {
  inaccurate,
  non_finite,
  unwritten,
  out_of_bounds,
  input_modified,
  nondeterministic,
  error,
  crash,
  hang,
  aliased,
  wrong_stream,
  default_stream,
};

constexpr std::array<std::string_view, 12> names_of(Symptom /*tag*/) {
  return {"inaccurate",     "non_finite",       "unwritten",    "out_of_bounds",
          "input_modified", "nondeterministic", "error",        "crash",
          "hang",           "aliased",          "wrong_stream", "default_stream"};
}

/// What is known of a failure besides its symptom. Diagnosis reads this, and never the evidence, so
/// rewording a message cannot change a cause.
enum class Fact : std::int32_t { none, misaligned_access, refused_launch, barrier_mismatch };

constexpr std::array<std::string_view, 4> names_of(Fact /*tag*/) {
  return {"none", "misaligned_access", "refused_launch", "barrier_mismatch"};
}

/// The arithmetic that gave an exact value.
enum class Tier : std::int32_t { multiprecision, compensated, integer };

constexpr std::array<std::string_view, 3> names_of(Tier /*tag*/) {
  return {"multiprecision", "compensated", "integer"};
}

/// The errors of one element, or the largest of each over many.
struct Errors {
  double ulp = 0;
  double rel = 0;
  double abs = 0;
  double budget_used = 0;  ///< Over 1 is a finding.
  double units_used = 0;
};

inline constexpr std::array error_measures = {&Errors::ulp, &Errors::rel, &Errors::abs,
                                              &Errors::budget_used, &Errors::units_used};

Errors largest_of(Errors a, const Errors& b);

struct Counts {
  std::int64_t elements = 0;  ///< Of the outputs.
  std::int64_t checked = 0;   ///< Held to the budget.
  std::int64_t excused = 0;   ///< The textbook method leaves the compute type's range.
  std::int64_t weak = 0;      ///< Checked, but zero would have passed too.
  std::int64_t wrong = 0;
  std::int64_t unsampled = 0;  ///< Left out, since their oracle costs far more than they do.

  Counts& operator+=(const Counts& other);
};

/// A number as text, since an exact value has more digits than a double.
struct Numeral {
  std::string decimal;
  std::string hex;
};

struct InputValue {
  std::string operand;
  Shape position;
  Numeral value;
};

/// One output element beside its exact value.
struct Element {
  std::string output;
  std::int64_t index = 0;  ///< Row-major.
  Shape position;
  std::vector<InputValue> inputs;  ///< Those behind it; of a long line, the nearest few.
  std::int64_t terms = 1;
  Numeral got;
  Numeral exact;
  double allowed = 0;
  Errors errors;
  Tier tier = Tier::multiprecision;
};

enum class Outcome : std::int32_t { pass, fail, skipped };

constexpr std::array<std::string_view, 3> names_of(Outcome /*tag*/) {
  return {"pass", "fail", "skipped"};
}

/// The reason for a skip that is neither the target's doing nor the machine's. A run with one has
/// no verdict.
inline constexpr std::string_view own_fault = "ulpfuzz itself failed";

/// The reason for a skip for want of memory, wherever that shows.
inline constexpr std::string_view no_room = "does not fit in memory";

/// The reason for a skip of a dtype that the target declares it cannot run on this machine.
inline constexpr std::string_view unavailable_dtype = "the dtype is unavailable here";

struct Verdict {
  Outcome outcome = Outcome::pass;
  Symptom symptom = Symptom::inaccurate;  ///< Of a failure.
  std::string reason;                     ///< Of a skip: a few words that many cases share.
  std::string detail;                     ///< The evidence for a failure or a skip.
  Counts counts;
  Errors errors;
  double relative_diff = 0;  ///< max|error| / max|exact|
  std::optional<Element> worst;
  std::int64_t first_wrong = -1;  ///< The row-major index of the first wrong element, if any.
  bool repeatable = true;         ///< Both calls of the target gave the same bits.
  bool unfenced = false;          ///< An output lay in memory that was neither poisoned nor fenced.
  double target_seconds = 0;
  double total_seconds = 0;
  double warm_up_seconds = 0;  ///< Of the total: by how much the first call was the slower.
  Profile profile;
  ErrorMap error_map;
  /// A bit for each output. A sharp one would have failed if it were all zeros. A blind one would
  /// not, although its exact value is not zero.
  std::uint64_t sharp_outputs = 0;
  std::uint64_t blind_outputs = 0;
  Fact fact = Fact::none;  ///< Of a failure.

  std::vector<std::vector<double>> unused;  ///< Of a failure: each input's `Operand::unused`.

  static Verdict failure(Symptom symptom, std::string evidence);
  static Verdict skip(std::string reason, std::string detail);
  static Verdict too_large(std::int64_t bytes, std::int64_t limit);
};

}  // namespace ulpfuzz
