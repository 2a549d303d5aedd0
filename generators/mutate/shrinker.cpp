#include "generators/mutate/shrinker.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <rapidcheck.h>

#include "core/case/attributes.hpp"
#include "core/case/dimensions.hpp"
#include "core/util/text.hpp"
#include "generators/mutate/reshape.hpp"
#include "generators/mutate/value_changes.hpp"
#include "generators/values/contents.hpp"

namespace ulpfuzz {
namespace {

/// A case line with more values than this for an input is too long to read.
constexpr std::int64_t longest_readable_list = 16;

bool draws_values(const Operand& input) {
  return input.values.pattern != Pattern::constant && input.values.pattern != Pattern::list;
}

double with_digits(double value, int digits) {
  return parse_number(fmt::format("{:.{}g}", value, digits));
}

/// Ways to make a value plainer, the boldest first: 1 or -1, finite, nearer to 1, fewer digits.
constexpr std::array<double (*)(double), 6> plainer_forms = {
    [](double v) { return v == 0 ? v : (v < 0 ? -1.0 : 1.0); },
    [](double v) { return std::isinf(v) ? std::copysign(0x1p100, v) : v; },
    [](double v) { return std::isnormal(v) ? std::ldexp(v, -(std::ilogb(v) / 2)) : v; },
    [](double v) { return std::isnormal(v) ? std::ldexp(v, -(std::ilogb(v) / 8)) : v; },
    [](double v) { return with_digits(v, 1); },
    [](double v) { return with_digits(v, 4); },
};

/// A range of random values gets plainer only if it is scaled by a power of two, of 4 or more.
void keep_plain_range(Values& changed, const Values& old) {
  if (changed.pattern != Pattern::uniform && changed.pattern != Pattern::normal) {
    return;
  }
  const double halvings = std::abs(std::log2(changed.arguments[1] / old.arguments[1]));
  if (!(halvings >= 2 && halvings == std::round(halvings))) {
    changed.pattern = old.pattern;
    changed.arguments = old.arguments;
  }
}

/// Every candidate is simpler than the case by some measure, so shrinking ends. The largest steps
/// come first, and the many small steps come last.
class Candidates {
 public:
  Candidates(const Case& test, const Signature& signature, const TargetInfo& target)
      : test_(test),
        signature_(signature),
        target_(target),
        common_(common_shape(test, signature)),
        extents_(extents_of(test, signature)) {
    add_bold_shapes();
    add_attributes();
    add_layouts();
    add_values();
    add_fine_shapes();
    add_plainer_values();
  }

  std::vector<Case> take() { return std::move(cases_); }

 private:
  void add_extent(int place, std::int64_t wanted) {
    const std::int64_t extent = allowed_extent(test_, signature_, target_, place, wanted);
    if (extent < 1 || extent >= extents_[place]) {
      return;
    }
    cases_.push_back(with_extent(test_, signature_, place, extent));
    // Equal named dimensions may have to stay equal, so also try changing them together.
    if (place >= rank_of(common_) && std::ranges::count(extents_, extents_[place]) > 1) {
      Case together = test_;
      for (int other = rank_of(common_); other < rank_of(extents_); ++other) {
        if (extents_[other] == extents_[place]) {
          together = with_extent(std::move(together), signature_, other, extent);
        }
      }
      cases_.push_back(std::move(together));
    }
  }

  void add_bold_shapes() {
    for (int place = 0; place < rank_of(extents_); ++place) {
      if (place < rank_of(common_)) {
        cases_.push_back(without_axis(test_, signature_, place));
      }
      for (const std::int64_t extent : {1, 2, 3}) {
        add_extent(place, extent);
      }
    }
    // Try fewer tiles with the same remainder. Otherwise a fault in the tail would not shrink.
    for (int place = 0; place < rank_of(extents_); ++place) {
      for (const std::int64_t tile : {4, 8, 32, 128, 1024, 4096}) {
        add_extent(place, extents_[place] % tile);
        add_extent(place, extents_[place] % tile + tile);
      }
    }
    const auto has_every_axis = [&](const Operand& input) { return input.shape == common_; };
    if (extents_ == common_ && signature_.outputs.front().shape != ShapeRule::permuted &&
        (!test_.axes.empty() || std::ranges::all_of(test_.inputs, has_every_axis))) {
      for (int axis = 0; axis + 1 < rank_of(common_); ++axis) {
        cases_.push_back(with_axes_joined(test_, signature_, axis));
      }
    }
  }

  void add_fine_shapes() {
    for (int place = 0; place < rank_of(extents_); ++place) {
      rc::seq::forEach(rc::shrink::towards<std::int64_t>(extents_[place], 0),
                       [&](std::int64_t extent) { add_extent(place, extent); });
    }
  }

  void add_attribute(std::size_t i, Attribute attribute) {
    cases_.push_back(test_);
    cases_.back().attributes[i] = std::move(attribute);
    // This also fits the grouped dimensions to a new number of groups.
    if (!extents_.empty()) {
      cases_.back() = with_extent(cases_.back(), signature_, 0, extents_.front());
    }
  }

  void add_attributes() {
    for (std::size_t i = 0; i < test_.attributes.size(); ++i) {
      const AttributeSignature& rule = signature_.attributes[i];
      const Attribute& attribute = test_.attributes[i];
      const bool is_size = rule.kind >= AttributeKind::kernel && rule.kind <= AttributeKind::groups;
      if (!is_size) {
        add_attribute(i, default_attribute(rule, test_.inputs.front().shape));
      }
      const std::int64_t least = rule.kind == AttributeKind::padding ? 0 : 1;
      for (std::size_t side = 0; is_size && side < attribute.integers.size(); ++side) {
        for (const std::int64_t number : {least, std::max(attribute.integers[side] - 1, least)}) {
          Attribute smaller = attribute;
          smaller.integers[side] = number;
          add_attribute(i, std::move(smaller));
        }
      }
    }
  }

  /// Adds the case with one operand changed.
  template <class Change>
  void add_changed(std::vector<Operand> Case::* side, std::size_t i, Change change) {
    Case changed = test_;
    Operand& operand = (changed.*side)[i];
    change(operand);
    operand.layout = simplified(operand.layout);
    derive_shapes(changed, signature_);
    cases_.push_back(std::move(changed));
  }

  void add_layouts() {
    if (!test_.in_place.empty()) {
      cases_.push_back(test_);
      cases_.back().in_place.clear();
    }
    for (const auto side : {&Case::inputs, &Case::outputs}) {
      for (std::size_t i = 0; i < (test_.*side).size(); ++i) {
        add_changed(side, i, [](Operand& operand) { operand.layout = {}; });
        for (const auto list : {&Layout::order, &Layout::step, &Layout::pad}) {
          add_changed(side, i, [&](Operand& operand) { (operand.layout.*list).clear(); });
        }
        for (const std::int64_t offset : {0, 1}) {
          add_changed(side, i, [&](Operand& operand) {
            operand.layout.offset = std::min(operand.layout.offset, offset);
          });
        }
      }
    }
  }

  [[nodiscard]] std::vector<Values> simple_values(std::size_t i) const {
    if (signature_.inputs[i].content == Content::index) {
      return {{Pattern::constant, {static_cast<double>(test_.inputs[i].least_index)}},
              default_values(signature_.inputs[i], test_.inputs[i].dtype)};
    }
    Case usual = test_;
    usual.inputs[i].values = default_values(signature_.inputs[i], test_.inputs[i].dtype);
    return {{Pattern::constant, {1}},
            {Pattern::constant, {0}},
            {Pattern::constant, {-1}},
            within_contents(std::move(usual), signature_).inputs[i].values};
  }

  /// A fault may need a value in each of several inputs. So inputs that list as many values change
  /// together, each to its value at one place in the list.
  void add_values_together() {
    constexpr std::size_t longest_list = 64;
    for (const Operand& model : test_.inputs) {
      const std::size_t count = model.values.arguments.size();
      const auto is_alike = [&](const Operand& input) {
        const Pattern pattern = input.values.pattern;
        return (pattern == Pattern::choice || pattern == Pattern::list) &&
               input.values.arguments.size() == count;
      };
      if (count > longest_list || std::ranges::count_if(test_.inputs, is_alike) < 2) {
        continue;
      }
      for (std::size_t k = 0; k < count; ++k) {
        for (Operand& input : cases_.emplace_back(test_).inputs) {
          if (is_alike(input)) {
            input.values = {Pattern::constant, {input.values.arguments[k]}};
          }
        }
      }
    }
  }

  void add_values() {
    cases_.emplace_back(test_).poisons_unused = false;
    add_values_together();
    for (std::size_t i = 0; i < test_.inputs.size(); ++i) {
      const Values& values = test_.inputs[i].values;
      for (const auto list : {&Values::along, &Values::at}) {
        for (std::ptrdiff_t k = 0; k < std::ssize(values.*list); ++k) {
          add_changed(&Case::inputs, i, [&](Operand& input) {
            (input.values.*list).erase((input.values.*list).begin() + k);
          });
        }
      }
      for (const Values& simple : simple_values(i)) {
        if (simple.pattern == values.pattern && simple.arguments == values.arguments) {
          break;
        }
        add_changed(&Case::inputs, i, [&](Operand& input) {
          input.values.pattern = simple.pattern;
          input.values.arguments = simple.arguments;
        });
      }
      add_single_choices(i);
    }
    cases_.push_back(test_);
    cases_.back().seed = 0;
  }

  /// All inputs change together first, since a fault may need equal values in two of them.
  void add_plainer_values() {
    for (const auto form : plainer_forms) {
      Case plainer = with_mapped_values(test_, [form](double value, const FloatFormat& format) {
        const double plain = form(value);
        return std::isfinite(plain) ? std::clamp(plain, -format.largest, format.largest) : plain;
      });
      for (std::size_t i = 0; i < test_.inputs.size(); ++i) {
        keep_plain_range(plainer.inputs[i].values, test_.inputs[i].values);
      }
      cases_.push_back(plainer);
      for (std::size_t i = 0; i < test_.inputs.size(); ++i) {
        const Values& values = plainer.inputs[i].values;
        cases_.emplace_back(test_).inputs[i].values = values;
        const std::vector<double>& old = test_.inputs[i].values.arguments;
        for (std::size_t k = 0; values.pattern == Pattern::list && k < old.size() &&
                                std::ssize(old) <= longest_readable_list;
             ++k) {
          if (values.arguments[k] != old[k]) {
            cases_.emplace_back(test_).inputs[i].values.arguments[k] = values.arguments[k];
          }
        }
      }
    }
  }

  /// Tries each value of a choice as a constant, which shows which value triggers the fault.
  void add_single_choices(std::size_t i) {
    const Values& values = test_.inputs[i].values;
    if (values.pattern == Pattern::choice) {
      for (const double value : values.arguments) {
        add_changed(&Case::inputs, i, [&](Operand& input) {
          input.values.pattern = Pattern::constant;
          input.values.arguments = {value};
        });
      }
    }
  }

  const Case& test_;
  const Signature& signature_;
  const TargetInfo& target_;
  Shape common_;
  Shape extents_;
  std::vector<Case> cases_;
};

rc::Shrinkable<Case> tree_of(const Case& test, const Signature& signature,
                             const TargetInfo& target) {
  // RapidCheck treats an exception as the end of a sequence, so `Candidates` must not throw.
  return rc::shrinkable::shrinkRecur(test, [&signature, &target](const Case& one) {
    return rc::seq::fromContainer(Candidates(one, signature, target).take());
  });
}

}  // namespace

struct Shrinker::State {
  const Signature& signature;
  const TargetInfo& target;
  rc::Seq<rc::Shrinkable<Case>> remaining;
  std::optional<rc::Shrinkable<Case>> last;
  std::set<std::string> offered;
  Contents contents;
};

Shrinker::Shrinker(const Case& failing, const Signature& signature, const TargetInfo& target,
                   const std::optional<OutputPosition>& wrong_element)
    : state_(std::make_unique<State>(State{signature,
                                           target,
                                           {},
                                           tree_of(failing, signature, target),
                                           {to_line(failing, signature)},
                                           Contents(signature)})) {
  state_->contents.admit(failing);
  accept(wrong_element);
}

Shrinker::Shrinker(Shrinker&&) noexcept = default;
Shrinker& Shrinker::operator=(Shrinker&&) noexcept = default;
Shrinker::~Shrinker() = default;

std::optional<Case> Shrinker::next_candidate() {
  while (const auto next = state_->remaining.next()) {
    Case candidate = next->value();
    if (is_runnable(candidate, state_->signature, state_->target) &&
        state_->contents.hold_in(candidate) &&
        state_->offered.insert(to_line(candidate, state_->signature)).second) {
      state_->last = *next;
      return candidate;
    }
  }
  return std::nullopt;
}

void Shrinker::accept(const std::optional<OutputPosition>& wrong_element) {
  const rc::Shrinkable<Case>& best = state_->last.value();
  const Signature& signature = state_->signature;
  const Case test = best.value();
  state_->remaining = best.shrinks();
  if (!wrong_element) {
    return;
  }
  std::vector<rc::Shrinkable<Case>> slices;
  for (const Case& slice : slices_through(test, signature, wrong_element->output,
                                          wrong_element->position, longest_readable_list)) {
    if (std::ranges::any_of(test.inputs, draws_values) ||
        largest_operand(slice) < largest_operand(test)) {
      slices.push_back(tree_of(slice, signature, state_->target));
    }
  }
  state_->remaining =
      rc::seq::concat(rc::seq::fromContainer(std::move(slices)), std::move(state_->remaining));
}

}  // namespace ulpfuzz
