#include "harness/worker/trial/inspection.hpp"

#include <algorithm>

namespace ulpfuzz {

CallInspection::CallInspection(const TargetInfo& target, const Case& test, const Arena& arena,
                               std::span<const Buffer> outputs, bool will_be_judged,
                               std::vector<Buffer>& buffers)
    : target_(target), first_(buffers.size()), guarded_(arena.buffers().size()) {
  buffers.insert(buffers.end(), arena.buffers().begin(), arena.buffers().end());
  if (target.own_outputs) {
    buffers.insert(buffers.end(), outputs.begin(), outputs.end());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto own = std::ranges::find(buffers.begin() + std::ptrdiff_t(first_), buffers.end(),
                                       outputs[i].name, &Buffer::name);
    own->wanted = will_be_judged ? element_count(test.outputs[i].shape) : 0;
    places_of_outputs_.push_back(own - buffers.begin());
  }
}

CallInspection::Result CallInspection::result(std::span<const Buffer> buffers,
                                              std::span<const Inspection> found) const {
  Result result;
  for (std::size_t i = first_; i < first_ + guarded_ && !result.damage; ++i) {
    result.damage = damage_in(buffers[i], found[i], target_.overwrites);
  }
  for (const std::size_t place : places_of_outputs_) {
    result.checksum = random_word(result.checksum, found[place].checksum);
    result.copies.push_back(found[place].copy);
  }
  return result;
}

}  // namespace ulpfuzz
