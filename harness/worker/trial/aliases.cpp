#include "harness/worker/trial/aliases.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "oracles/op.hpp"

namespace ulpfuzz {
namespace {

bool share_memory(const View& a, const View& b) {
  const auto starts_before_end = [](const View& one, const View& other) {
    return std::less<>()(one.span_start(), other.span_start() + other.span_bytes());
  };
  return a.span > 0 && b.span > 0 && starts_before_end(a, b) && starts_before_end(b, a);
}

}  // namespace

bool AliasCheck::may_be_view(const Operand& output, const std::string& input) const {
  return target_.immutable_outputs || std::ranges::count(target_.overwrites, input) > 0 ||
         find_op(test_.op).rule(output).view_of == input;
}

void AliasCheck::add_call(std::span<const Buffer> outputs, std::span<const Buffer> buffers,
                          bool are_kept) {
  if (!target_.own_outputs) {
    return;
  }
  const std::size_t earlier = kept_.size();
  for (std::size_t i = 0; i < outputs.size() && !failure_; ++i) {
    const Buffer& output = outputs[i];
    const auto overlaps = [&](const Buffer& other) {
      return share_memory(output.view, other.view);
    };
    // The arena's memory is the same in every call, through no fault of the target's.
    if (const auto home = std::ranges::find_if(buffers, overlaps); home != buffers.end()) {
      if (home->values != nullptr && !may_be_view(test_.outputs[i], home->name)) {
        failure_ = Verdict::failure(
            Symptom::aliased,
            fmt::format("{0} is a view of the input {1}, so writing to one changes the other; "
                        "return a copy, or name {1} in the target's `overwrites`",
                        output.name, home->name));
      }
    } else if (std::ranges::any_of(std::span(kept_).first(earlier), overlaps)) {
      failure_ = Verdict::failure(
          Symptom::aliased,
          fmt::format("{} lies in the memory of an earlier result that is still in use, and "
                      "overwrites it; allocate each result, or declare `reuses_outputs=True`",
                      output.name));
    } else if (are_kept && !target_.immutable_outputs) {
      kept_.push_back(output);
    }
  }
}

}  // namespace ulpfuzz
