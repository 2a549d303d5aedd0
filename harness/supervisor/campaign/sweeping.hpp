// `ulpfuzz sweep`: runs a unary op on every bit pattern of its input.
//
// The patterns are cut into stretches, and each stretch is an ordinary case with
// `values=bits(first)`. Afterwards, the stretch with the largest error is searched for the input
// that has that error.
#pragma once

#include "harness/supervisor/diagnosis/triage.hpp"

namespace ulpfuzz {

/// Whether each output element is a function of one input element alone.
bool is_unary(const Signature& signature);

/// Whether the dtype has few enough bit patterns.
inline bool can_be_swept(Dtype dtype) { return bytes_of(dtype) <= 4; }

class Sweeping {
 public:
  Sweeping(Session& session, Recorder& recorder, Clock::time_point deadline)
      : session_(session), recorder_(recorder), triage_(session, recorder), deadline_(deadline) {}

  /// Goes once through the inputs for each of the target's variants, and for each output dtype.
  void sweep(const TargetDtype& subject);

  /// Shrinks the findings, in the time that is left.
  void finish();

 private:
  /// Consecutive bit patterns, in the dtypes and the variant of `form`.
  struct Stretch {
    Case form;
    std::int64_t first;
    std::int64_t count;
  };

  [[nodiscard]] bool must_stop() const;
  [[nodiscard]] std::int64_t stretch_length(const TargetDtype& subject, const Case& form) const;
  std::optional<Verdict> run(const TargetDtype& subject, const Case& test,
                             const TrialOptions& order);
  void locate(const TargetDtype& subject, Stretch stretch, Sweep& sweep);

  Session& session_;
  Recorder& recorder_;
  Triage triage_;
  Clock::time_point deadline_;
};

}  // namespace ulpfuzz
