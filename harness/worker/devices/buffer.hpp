// The poison in a buffer and the canaries around it, and the verdict if a call damages them.
// arena.hpp shows the layout.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/case/case.hpp"
#include "core/case/verdict.hpp"
#include "generators/values/source.hpp"
#include "harness/worker/devices/view.hpp"

namespace ulpfuzz {

/// Which of a case's two calls this is. An overrun faults only on the side where the buffer touches
/// a fence, so each call uses another side. Each also uses another poison, because any one poison
/// could be the right result.
enum class Round { against_upper_fence, against_lower_fence };

/// A view and what it holds before the target is called.
struct Buffer {
  std::string name;
  View view;
  const ValueSource* values = nullptr;  ///< If null, every element is `poison`.
  std::optional<std::uint64_t> poison;  ///< None if it is cleared, or the target allocated it.
  std::uint64_t canary = 0;
  bool written = false;     ///< The target may change its elements.
  std::int64_t wanted = 0;  ///< Its elements, if the host reads them after the next inspection.

  [[nodiscard]] bool holds(const void* address) const;
};

std::uint64_t poison_for(Dtype dtype, Round round);
std::uint64_t canary_for(const Buffer& buffer, Round round);

/// An operand before it has memory.
struct Measured {
  Measured(const Operand& operand, std::int64_t alignment);

  /// The bytes to map for it: whole granules, and at least one.
  [[nodiscard]] std::int64_t mapped_bytes(std::int64_t granule) const;

  /// The operand in its mapped memory, as near to the round's fence as its alignment allows.
  [[nodiscard]] View view_in(std::span<std::byte> memory, Round round) const;

  View bare;
  std::int64_t offset;
  std::int64_t aligned_bytes;  ///< With the offset.
};

/// A view of memory that the target allocated. It has no canaries.
View view_over(void* data, Dtype dtype, const Shape& shape, const Shape& strides);

/// Whether each of a view's `elements` has a slot to itself, which `View::index_in` finds.
bool has_own_slots(const View& view, std::int64_t elements);

/// A failure, if the inspection found the buffer's canaries or inputs changed.
/// The elements of the inputs that `overwrites` names may change.
std::optional<Verdict> damage_in(const Buffer& buffer, const Inspection& found,
                                 std::span<const std::string> overwrites = {});

/// What our allocators say when they refuse a target's request.
std::string refusal_of(std::int64_t bytes);

}  // namespace ulpfuzz
