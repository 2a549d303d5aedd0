#include "harness/supervisor/campaign/sweeping.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/case/dimensions.hpp"
#include "generators/values/contents.hpp"
#include "harness/supervisor/campaign/run_limits.hpp"
#include "harness/supervisor/cases/pacing.hpp"
#include "harness/supervisor/os/interrupt.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// A case shows only its worst fault, so even a narrow dtype is cut into this many stretches. In
/// f16, each stretch is then one binade.
constexpr std::int64_t fewest_stretches = 64;
/// On a GPU, a stretch has to be long enough to outweigh the mapping of its buffers.
constexpr std::int64_t longest_gpu_stretch = 1 << 26;
/// On the cpu device, a stretch has to end within the timeout.
constexpr std::int64_t longest_cpu_stretch = 1 << 22;

std::int64_t pattern_count(Dtype dtype) { return std::int64_t{1} << (8 * bytes_of(dtype)); }

/// Returns a template case for each variant and output dtype. `case_of` fills in the input.
std::vector<Case> forms_of(const TargetDtype& subject) {
  const TargetInfo& target = *subject.target;
  const Shape shape(std::min(std::max(target.domain.min_rank, 1), target.domain.max_rank), 1);
  std::vector<Case> forms;
  for (const Typing& typing : target.typings) {
    if (typing.front() != subject.dtype) {
      continue;
    }
    for (const std::string& variant : target.variants.empty() ? Words{""} : target.variants) {
      Case& form = forms.emplace_back(default_case(*subject.signature, subject.dtype, shape));
      form.outputs.front().dtype = typing.at(1);
      form.variant = variant;
    }
  }
  return forms;
}

/// If the domain needs the length to be a multiple of some number, the case includes some of the
/// next patterns. If the op does not accept those patterns, the case starts earlier instead.
Case case_of(const TargetDtype& subject, Case form, std::int64_t first, std::int64_t count) {
  const std::int64_t grain = subject.target->domain.multiple_of;
  Operand& input = form.inputs.front();
  if (!input.shape.empty()) {
    input.shape.back() = divide_up(count, grain) * grain;
  }
  if (const Range all = bit_patterns_of(*subject.signature, 0, subject.dtype);
      all.count < pattern_count(subject.dtype)) {
    first =
        std::max(all.first, std::min(first, all.first + all.count - element_count(input.shape)));
  }
  input.values = {Pattern::bits, {static_cast<double>(first)}};
  derive_shapes(form, *subject.signature);
  return form;
}

/// A call that faults leaves no output to judge.
bool was_judged(const Verdict& verdict) {
  return verdict.outcome != Outcome::skipped && verdict.counts.elements > 0;
}

}  // namespace

bool is_unary(const Signature& signature) {
  return signature.inputs.size() == 1 && signature.outputs.size() == 1 &&
         signature.axis == AxisRule::none && signature.attributes.empty() &&
         signature.outputs.front().shape == ShapeRule::broadcast;
}

bool Sweeping::must_stop() const { return was_interrupted() || Clock::now() >= deadline_; }

std::int64_t Sweeping::stretch_length(const TargetDtype& subject, const Case& form) const {
  const DeviceInfo& device = session_.capabilities().device;
  std::int64_t length =
      std::min(pattern_count(subject.dtype) / fewest_stretches,
               device.kind() == "cpu" ? longest_cpu_stretch : longest_gpu_stretch);
  const std::int64_t most = subject.target->domain.max_elements;
  const auto fits = [&](const Case& test) {
    // Half of the memory is left for margins and for what the target allocates.
    return storage_bytes(test) <= device.memory / 2 && (most == 0 || largest_operand(test) <= most);
  };
  while (length > 1 &&
         (form.inputs.front().shape.empty() || !fits(case_of(subject, form, 0, length)))) {
    length /= 2;
  }
  return length;
}

std::optional<Verdict> Sweeping::run(const TargetDtype& subject, const Case& test,
                                     const TrialOptions& order) {
  if (const auto reason = outside_domain(*subject.target, test, *subject.signature)) {
    return Verdict::skip(std::string(outside_the_domain), *reason);
  }
  if (!Contents(*subject.signature).hold_in(test)) {
    return Verdict::skip(std::string(outside_the_domain),
                         "the case has values that the op or the target does not take");
  }
  return session_.client().run_one(order, to_line(test, *subject.signature), deadline_);
}

void Sweeping::sweep(const TargetDtype& subject) {
  const Clock::time_point start = Clock::now();
  const Result& result = recorder_.enrol(subject);
  const std::vector<Case> forms = forms_of(subject);
  const Range patterns = bit_patterns_of(*subject.signature, 0, subject.dtype);
  const std::int64_t end = patterns.first + patterns.count;
  Sweep sweep{.inputs = patterns.count * std::ssize(forms)};
  std::optional<Stretch> worst;
  std::int64_t done = 0;
  int hangs = 0;
  for (const Case& form : forms) {
    const std::int64_t length = stretch_length(subject, form);
    for (std::int64_t first = patterns.first; first < end && hangs < most_hangs && !must_stop();
         first += length) {
      const std::int64_t count = std::min(length, end - first);
      const Case test = case_of(subject, form, first, count);
      const std::optional<Verdict> verdict = run(subject, test, recorder_.order_for(subject));
      if (!verdict) {
        break;
      }
      if (was_judged(*verdict)) {
        sweep.inputs_judged += count;
        worst = verdict->errors.ulp > result.errors.ulp ? Stretch{form, first, count} : worst;
      }
      hangs += verdict->outcome == Outcome::fail && verdict->symptom == Symptom::hang ? 1 : 0;
      recorder_.count(subject, test, *verdict);
      if (verdict->outcome == Outcome::fail) {
        triage_.add(subject, test, *verdict);
      }
      done += count;
      if (session_.console().wants_progress()) {
        session_.console().show_progress(
            static_cast<double>(done) / static_cast<double>(sweep.inputs),
            fmt::format("{} {}, {:.6g} ULP so far", result.target, name_of(result.dtype),
                        result.errors.ulp));
      }
    }
  }
  if (worst) {
    locate(subject, *worst, sweep);
  }
  sweep.seconds = seconds_since(start);
  recorder_.record(subject, sweep);
  session_.console().print(sweep_text(result));
}

// Finds the input with the largest error in ULP. When ULP is the only record that can be beaten, a
// verdict names that element, unless another element fails. In that case the stretch is halved
// until the verdict names the right element.
void Sweeping::locate(const TargetDtype& subject, Stretch stretch, Sweep& sweep) {
  const double maximum = recorder_.enrol(subject).errors.ulp;
  TrialOptions order{subject.target->name, subject.budget, unbeatable_records()};
  order.records->ulp = 0;
  const auto holds_maximum = [&](std::int64_t first, std::int64_t count) {
    const Case test = case_of(subject, stretch.form, first, count);
    const std::optional<Verdict> verdict = run(subject, test, order);
    if (!verdict || !was_judged(*verdict) || verdict->errors.ulp < maximum) {
      return false;
    }
    stretch.first = first;
    stretch.count = count;
    sweep.max_ulp_case = to_line(test, *subject.signature);
    if (verdict->worst && verdict->worst->errors.ulp >= maximum) {
      sweep.max_ulp_element = verdict->worst;
    }
    return true;
  };
  sweep.max_ulp_case =
      to_line(case_of(subject, stretch.form, stretch.first, stretch.count), *subject.signature);
  bool holds = holds_maximum(stretch.first, stretch.count);
  while (holds && !sweep.max_ulp_element && stretch.count > 1) {
    const std::int64_t half = stretch.count / 2;
    holds = holds_maximum(stretch.first, half) ||
            holds_maximum(stretch.first + half, stretch.count - half);
  }
  // The input alone is the better case to show, if its error does not depend on where it lies.
  if (sweep.max_ulp_element) {
    holds_maximum((stretch.first + sweep.max_ulp_element->index) % pattern_count(subject.dtype), 1);
  }
}

void Sweeping::finish() {
  while (!triage_.is_done() && !must_stop()) {
    triage_.step(deadline_);
  }
  triage_.finish();
}

}  // namespace ulpfuzz
