#include "generators/cases/plan.hpp"

#include <algorithm>
#include <array>

#include "core/case/dimensions.hpp"
#include "core/util/text.hpp"
#include "generators/cases/aimed_extents.hpp"
#include "generators/cases/attributes.hpp"
#include "generators/cases/combinations.hpp"
#include "generators/cases/indices.hpp"
#include "generators/cases/layouts.hpp"
#include "generators/cases/named_shapes.hpp"
#include "generators/cases/patterns.hpp"
#include "generators/cases/shapes.hpp"
#include "generators/cases/subnormals.hpp"
#include "generators/mutate/reshape.hpp"

namespace ulpfuzz {
namespace {

enum class Stream : std::uint64_t { ordinary, large, ordinary_forms, large_forms, aimed };

/// One ordinary case in this many is aimed at a combination. The 200 cases of a gate then have
/// every row of the table in combinations.cpp.
constexpr std::int64_t aimed_period = 4;
/// Of the other cases, one in this many has inputs that share their values,
constexpr std::int64_t shared_period = 6;
/// one in this many has subnormal values that reach the output,
constexpr std::int64_t subnormal_period = 12;
/// and one in this many has an extent of a real model. Under `max_shapes`, more of the shapes do.
constexpr std::int64_t model_period = 24;
constexpr std::int64_t model_period_of_shapes = 3;

/// What a rung of the ladder counts.
enum class Count { elements, bytes, span };

struct Rung {
  int bits;
  Edge::Side side;
  Count count;
  bool odd = false;
};

/// The most telling first. Past 2^32 every 32-bit index fails; just below 2^31 and just past 2^30,
/// only loop counters and sums of two indices do. Just below 2^32, division by multiplication does,
/// unless the divisor is a power of two.
constexpr std::array<Rung, 13> ladder = {{
    {32, Edge::Side::above, Count::elements},
    {31, Edge::Side::below, Count::elements},
    {31, Edge::Side::above, Count::elements},
    {32, Edge::Side::above, Count::span},
    {32, Edge::Side::below, Count::elements, true},
    {30, Edge::Side::above, Count::elements},
    {31, Edge::Side::above, Count::span},
    {31, Edge::Side::at, Count::elements},
    {32, Edge::Side::above, Count::bytes},
    {31, Edge::Side::above, Count::bytes},
    {31, Edge::Side::below, Count::bytes},
    {32, Edge::Side::below, Count::bytes},
    {32, Edge::Side::at, Count::elements},
}};

/// Each dtype starts on a rung of its own, and then climbs the ladder from the bottom.
std::size_t rung_number(std::int64_t i, std::int64_t start) {
  const std::int64_t place = i % std::ssize(ladder);
  return place == 0 ? start : place - (place <= start ? 1 : 0);
}

Draw draw_for(std::uint64_t seed, const TargetInfo& target, Dtype dtype, Stream stream,
              std::int64_t i, std::uint64_t redraw) {
  const std::uint64_t kind =
      redraw << 16 | static_cast<std::uint64_t>(stream) << 8 | std::uint64_t(dtype);
  return Draw({seed, hash_text(target.name), kind, static_cast<std::uint64_t>(i)});
}

std::uint64_t draw_seed(Draw& draw) { return draw.word() >> 40; }

/// A fixed permutation sets the rank too.
Domain domain_of(const TargetInfo& target, const Signature& signature) {
  Domain domain = target.domain;
  domain.min_rank = target.dims.empty() ? domain.min_rank : std::max(domain.min_rank, 1);
  if (signature.outputs.front().shape == ShapeRule::permuted) {
    const Case scalar = default_case(signature, Dtype::f32, {});
    for (const Attribute& order : fixed_attributes(target, scalar, signature)) {
      domain.min_rank = order.integers.empty() ? domain.min_rank : rank_of(order.integers);
      domain.max_rank = order.integers.empty() ? domain.max_rank : rank_of(order.integers);
    }
  }
  return domain;
}

/// Gives a case with shapes its seed and its dtypes.
Case typed(Draw& draw, Case test, const TargetInfo& target, bool plain) {
  test.seed = draw_seed(draw);
  std::vector<Typing> typings;
  std::ranges::copy_if(target.typings, std::back_inserter(typings),
                       [&](const Typing& typing) { return typing.front() == test.dtype(); });
  const Typing typing = plain ? typings.front() : draw.one_of(typings);
  auto next = typing.begin();
  for (auto* operands : {&test.inputs, &test.outputs}) {
    for (Operand& operand : *operands) {
      operand.dtype = *next++;
    }
  }
  return test;
}

/// A case with its dtypes and shapes, of an op without named dimensions.
Case outline(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype,
             const Geometry& geometry, bool plain) {
  Case test = typed(draw, default_case(signature, dtype, geometry.shape), target, plain);
  test.axes = geometry.axes;
  draw_attributes(draw, test, target, signature, false);
  const bool pair = signature.inputs.size() > 1 && signature.inputs[1].shape == ShapeRule::free;
  if (pair && !plain && !target.domain.same_shapes_only && draw.percent(45)) {
    std::tie(test.inputs[0].shape, test.inputs[1].shape) =
        broadcasting_pair(draw, geometry.shape, target.domain);
  }
  derive_shapes(test, signature);
  return test;
}

Case outline_near(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype,
                  Edge edge, bool plain) {
  if (!has_named_axes(signature)) {
    Domain domain = domain_of(target, signature);
    if (!target.dims.empty()) {  // Another axis has to make up the size.
      domain.min_rank = std::max(domain.min_rank, std::min(domain.max_rank, 2));
    }
    const Geometry geometry = geometry_near(draw, signature, domain, edge);
    return outline(draw, target, signature, dtype, geometry, plain);
  }
  Case test = named_case_near(draw, target, signature, dtype, edge);
  return typed(draw, std::move(test), target, plain);
}

/// Cuts a line to what 32-bit indices can name.
Case within_indices(Case test, const TargetInfo& target, const Signature& signature) {
  const std::int64_t grain = target.domain.multiple_of;
  const std::int64_t most = (std::int64_t{1} << 31) / grain * grain;
  bool narrow = has_narrow_indices(target);
  for_each_operand(test, signature, [&](const Operand& operand, const OperandSignature& rule) {
    narrow = narrow || (rule.content == Content::index && operand.dtype == Dtype::i32);
  });
  if (narrow && !test.axes.empty() && line_length(test, test.inputs.front()) > most) {
    return with_extent(test, signature, static_cast<int>(test.axes.back()), most);
  }
  return test;
}

/// A form is a case without its values.
Case ordinary_form(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype) {
  Case test;
  if (!has_named_axes(signature)) {
    const Geometry geometry = ordinary_geometry(draw, signature, domain_of(target, signature));
    test = outline(draw, target, signature, dtype, geometry, false);
  } else {
    test = ordinary_named_case(draw, target, signature, dtype);
    test = typed(draw, std::move(test), target, false);
  }
  test = with_drawn_dims(draw, with_room_for_indices(draw, test, signature, target), signature,
                         target);
  draw_layouts(draw, test, target, signature, false);
  return with_room_for_indices(draw, std::move(test), signature, target);
}

Case large_form(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype,
                std::int64_t i) {
  const Domain& domain = target.domain;
  const std::vector<Dtype> order = large_case_order(target);
  const std::size_t number = rung_number(i, std::ranges::find(order, dtype) - order.begin());
  const Rung& rung = ladder.at(number);
  const bool stretched = rung.count == Count::span && domain.strides;
  const bool plain = stretched || (i < std::ssize(ladder) && number < 3);

  const std::int64_t size = std::int64_t{1} << rung.bits;
  Edge edge{size / (rung.count == Count::bytes ? bytes_of(dtype) : 1), rung.side, rung.odd};
  if (stretched) {
    edge = {1 << 14, Edge::Side::above};
  }
  Case test = outline_near(draw, target, signature, dtype, edge, plain);
  if (domain.max_elements > 0 && largest_operand(test) > domain.max_elements) {
    edge = {domain.max_elements, Edge::Side::below};
    test = outline_near(draw, target, signature, dtype, edge, plain);
  }
  test = with_drawn_dims(draw, with_room_for_indices(draw, test, signature, target), signature,
                         target, edge);
  test = within_indices(std::move(test), target, signature);
  if (stretched) {
    stretch_layout(draw, test, target, size);
  } else if (!plain) {
    draw_layouts(draw, test, target, signature, true);
  }
  return test;
}

/// Gives a form what a kernel is not compiled for, and its variant.
Case completed(Draw& draw, Case test, const TargetInfo& target, const Signature& signature,
               std::int64_t i, bool sharp) {
  if (target.max_shapes > 0) {
    test.seed = draw_seed(draw);
  }
  if (!target.variants.empty()) {
    test.variant = target.variants[i % std::ssize(target.variants)];
  }
  test = with_room_for_indices(draw, std::move(test), signature, target);
  derive_shapes(test, signature);
  draw_values(draw, test, signature, sharp);
  return test;
}

/// Where shapes are capped, each meets every variant in turn.
std::int64_t round_of(const TargetInfo& target, std::int64_t i) {
  return i / std::max<std::int64_t>(std::ssize(target.variants), 1);
}

/// A new shape costs a compilation, and an old one next to nothing. So the first rounds each bring
/// one, which serves a short run, and after that every eighth does, up to the cap.
std::int64_t ordinary_form_number(std::int64_t round, std::int64_t cap) {
  constexpr std::int64_t opening = 16;
  constexpr std::int64_t period = 8;
  const std::int64_t newest = round < opening ? round : opening + (round - opening) / period;
  const bool is_new = newest < cap && (round < opening || (round - opening) % period == 0);
  return is_new ? newest : round % std::min(newest + 1, cap);
}

}  // namespace

Case Plan::redrawn_ordinary(std::int64_t i, Redraw redraw) const {
  const TargetInfo& target = *target_;
  const bool repeats_shapes = target.max_shapes > 0;
  const bool is_aimed = i % aimed_period == aimed_period - 1;
  const std::int64_t number = is_aimed ? i / aimed_period : i - i / aimed_period;
  Draw draw = draw_for(seed_, target, dtype_, is_aimed ? Stream::aimed : Stream::ordinary, number,
                       redraw.values);
  const Combinations combinations(target, *signature_, dtype_);
  // A target that has refused an aimed case is offered any other.
  const bool aims = redraw.values == 0;
  Case form;
  if (repeats_shapes) {  // The same for every dtype.
    const std::int64_t shape = ordinary_form_number(round_of(target, i), target.max_shapes);
    Draw repeated = draw_for(seed_, target, {}, Stream::ordinary_forms, shape, redraw.shape);
    form = ordinary_form(repeated, target, *signature_, dtype_);
    if (shape % model_period_of_shapes == 1 && redraw.shape == 0) {
      form = with_model_extent(repeated, form, *signature_, target, shape / model_period_of_shapes);
    }
  } else {
    const auto draw_form = [&] { return ordinary_form(draw, target, *signature_, dtype_); };
    form = is_aimed && aims ? combinations.form(draw, number, draw_form) : draw_form();
    if (!is_aimed && aims && number % model_period == model_period - 1) {
      form = with_model_extent(draw, form, *signature_, target, number / model_period);
    }
  }
  Case test = completed(draw, std::move(form), target, *signature_, i, false);
  if (aims && is_aimed) {
    combinations.set_values(draw, number, test);
  } else if (aims && number % shared_period == shared_period - 2) {
    draw_shared_values(draw, test, *signature_);
  } else if (aims && number % subnormal_period == subnormal_period / 2 + 1) {
    draw_subnormal_values(draw, test, *signature_);
  }
  return test;
}

std::int64_t Plan::shape_number(std::int64_t i) const {
  const std::int64_t variants = std::max<std::int64_t>(std::ssize(target_->variants), 1);
  return ordinary_form_number(round_of(*target_, i), target_->max_shapes) * variants + i % variants;
}

Case Plan::redrawn_large(std::int64_t i, Redraw redraw) const {
  Draw draw = draw_for(seed_, *target_, dtype_, Stream::large, i, redraw.values);
  std::optional<Draw> repeated;
  std::int64_t number = i;
  if (target_->max_shapes > 0) {
    number = round_of(*target_, i) % target_->max_shapes;
    repeated = draw_for(seed_, *target_, dtype_, Stream::large_forms, number, redraw.shape);
  }
  Case form = large_form(repeated ? *repeated : draw, *target_, *signature_, dtype_, number);
  return completed(draw, std::move(form), *target_, *signature_, i, true);
}

std::vector<Dtype> large_case_order(const TargetInfo& target) {
  // Narrow floats say the most for their memory. f64 is last: its oracle is the slowest by far.
  std::vector<Dtype> order = {Dtype::f16,    Dtype::bf16, Dtype::f32, Dtype::i8,  Dtype::f8e4m3,
                              Dtype::f8e5m2, Dtype::u8,   Dtype::i32, Dtype::i64, Dtype::f64};
  const std::vector<Dtype> taken = dtypes_of(target);
  std::erase_if(order, [&](Dtype dtype) { return std::ranges::count(taken, dtype) == 0; });
  return order;
}

}  // namespace ulpfuzz
