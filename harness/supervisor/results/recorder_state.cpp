// The part of `Recorder` that saves its state for a checkpoint, and restores it.
//
// A resumed run goes back to its checkpoints, and usually finds again whatever it had found after
// them. But it may miss an intermittent fault, or a fault that the hunt led to. So the findings
// from after the checkpoints are "carried": each is reported as it was, and counts in its result.
// That ends when another failure gets the same id, or when the finding's first case fails again. In
// the second case the finding has "recurred", and is dropped once the new failure has its
// diagnosis.
#include <algorithm>

#include "harness/supervisor/results/recorder.hpp"

namespace ulpfuzz {
namespace {

auto is_of(const Result& result) {
  return [&result](const Finding& finding) {
    return finding.dtype == result.dtype && finding.target == result.target;
  };
}

}  // namespace

SubjectRecords Recorder::save(const TargetDtype& subject, bool is_settled) {
  SubjectRecords tally{result_of(subject)};
  if (is_settled) {
    drop_recurred(tally.result);
  }
  for (const auto& [id, finding] : findings_) {
    if (is_of(tally.result)(finding)) {
      tally.findings.push_back(finding);
      tally.of_other_shards[id] = of_other_shards_[id];
    }
  }
  std::ranges::copy_if(carried_, std::back_inserter(tally.carried), is_of(tally.result));
  std::ranges::copy_if(recurred_, std::back_inserter(tally.recurred), is_of(tally.result));
  return tally;
}

void Recorder::restore(const TargetDtype& subject, const SubjectRecords& tally) {
  Result& result = result_of(subject);
  result = tally.result;
  changed_results_.insert(&result);
  cases_ += result.cases;
  for (const Finding& finding : tally.findings) {
    changed_findings_.insert(&(findings_[finding.id] = finding));
  }
  of_other_shards_.insert(tally.of_other_shards.begin(), tally.of_other_shards.end());
  std::ranges::copy(tally.carried, std::back_inserter(carried_));
  std::ranges::copy(tally.recurred, std::back_inserter(recurred_));
}

void Recorder::carry(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    journal_.append(finding);  // Withdrawn findings too, which keeps the findings in order.
    const auto is_same = [&](const Finding& other) {
      return other.id == finding.id && other.first_case == finding.first_case;
    };
    if (finding.count > 0 && !has_own(finding.id) && std::ranges::none_of(carried_, is_same) &&
        std::ranges::none_of(recurred_, is_same)) {
      carried_.push_back(finding);
    }
  }
  for (const Finding& finding : carried_) {
    if (!has_own(finding.id)) {
      write(finding.id);
    }
    if (const auto result = results_.find({finding.target, finding.dtype});
        result != results_.end()) {
      changed_results_.insert(&result->second);
    }
  }
}

void Recorder::note_recurrence(const Finding& finding, const std::string& line) {
  if (carried_.empty()) {
    return;
  }
  const Result& result = results_.at({finding.target, finding.dtype});
  const auto recurs = [&](const Finding& one) {
    return one.first_case == line && is_of(result)(one);
  };
  std::ranges::copy_if(carried_, std::back_inserter(recurred_), recurs);
  std::erase_if(carried_, recurs);
  changed_results_.insert(&result);
}

bool Recorder::has_own(const std::string& id) const {
  const auto finding = findings_.find(id);
  const auto others = of_other_shards_.find(id);
  return finding != findings_.end() &&
         finding->second.count > (others == of_other_shards_.end() ? 0 : others->second);
}

// A carried finding's planned cases run again and are counted then. So it raises `cases` only as
// far as `failed_cases`.
Result Recorder::with_carried(Result result) const {
  for (const Finding& finding : carried_) {
    const bool is_shown = &finding == &*std::ranges::find(carried_, finding.id, &Finding::id);
    if (!is_of(result)(finding) || has_own(finding.id) || !is_shown) {
      continue;
    }
    if (result.failed_cases == 0 || finding.worst_errors.budget_used > result.errors.budget_used) {
      result.worst_case = finding.worst_case;
      result.worst_element =
          finding.worst_case == finding.shrunk_case ? finding.element : std::nullopt;
    }
    result.errors = largest_of(result.errors, finding.worst_errors);
    result.failed_cases += finding.count;
    result.cases = std::max(result.cases, result.failed_cases);
    result.verdict = Outcome::fail;
  }
  return result;
}

// The cases of the recurred findings now have new findings, usually with the same ids. An old id
// that no finding has any more is withdrawn.
void Recorder::drop_recurred(const Result& result) {
  for (Finding finding : recurred_) {
    if (!is_of(result)(finding)) {
      continue;
    }
    if (findings_.contains(finding.id) ||
        std::ranges::count(carried_, finding.id, &Finding::id) > 0) {
      write(finding.id);
    } else {
      finding.count = 0;
      journal_.append(finding);
    }
  }
  std::erase_if(recurred_, is_of(result));
}

}  // namespace ulpfuzz
