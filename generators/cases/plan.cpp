#include "generators/cases/plan.hpp"

#include <algorithm>
#include <array>

#include <ulpfuzz/text.hpp>

#include "generators/cases/layouts.hpp"
#include "generators/cases/patterns.hpp"
#include "generators/cases/reshape.hpp"
#include "generators/cases/shapes.hpp"

namespace ulpfuzz {
namespace {

enum class Stream : std::uint64_t { ordinary, large };

/// What a rung of the ladder counts.
enum class Count { elements, bytes, span };

struct Rung {
  int bits;
  Edge::Side side;
  Count count;
};

/// The most telling first. Past 2^32 every 32-bit index fails; just below 2^31 and just past 2^30,
/// only loop counters and sums of two indices do.
constexpr std::array<Rung, 13> ladder = {{
    {32, Edge::Side::above, Count::elements},
    {31, Edge::Side::below, Count::elements},
    {31, Edge::Side::above, Count::elements},
    {32, Edge::Side::above, Count::span},
    {32, Edge::Side::below, Count::elements},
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
              std::int64_t i) {
  const std::uint64_t kind = static_cast<std::uint64_t>(stream) << 8 | std::uint64_t(dtype);
  return Draw({seed, hash_text(target.name), kind, static_cast<std::uint64_t>(i)});
}

/// A case with its dtypes and shapes.
Case outline(Draw& draw, const TargetInfo& target, const Signature& signature, Dtype dtype,
             const Geometry& geometry, bool plain) {
  Case test = default_case(signature, dtype, geometry.shape);
  test.axes = geometry.axes;
  test.seed = draw.word() >> 40;

  std::vector<Typing> typings;
  std::ranges::copy_if(target.typings, std::back_inserter(typings),
                       [dtype](const Typing& typing) { return typing.front() == dtype; });
  const Typing typing = plain ? typings.front() : draw.one_of(typings);
  auto next = typing.begin();
  for (auto* operands : {&test.inputs, &test.outputs}) {
    for (Operand& operand : *operands) {
      operand.dtype = *next++;
    }
  }

  const bool pair = signature.inputs.size() > 1 && signature.inputs[1].shape == ShapeRule::free;
  if (pair && !plain && !target.domain.same_shapes_only && draw.percent(45)) {
    std::tie(test.inputs[0].shape, test.inputs[1].shape) =
        broadcasting_pair(draw, geometry.shape, target.domain);
  }
  derive_shapes(test, signature);
  return test;
}

/// Cuts a row to what 32-bit labels can name.
Case within_labels(Case test, const Signature& signature, const Domain& domain) {
  const std::int64_t most = (std::int64_t{1} << 31) / domain.multiple_of * domain.multiple_of;
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    if (signature.inputs[i].content == Content::index && test.inputs[i].dtype == Dtype::i32 &&
        line_length(test, test.inputs.front()) > most) {
      test = with_extent(test, signature, static_cast<int>(test.axes.back()), most);
    }
  }
  return test;
}

}  // namespace

Case Plan::ordinary(std::int64_t i) const {
  Draw draw = draw_for(seed_, *target_, dtype_, Stream::ordinary, i);
  const Geometry geometry = ordinary_geometry(draw, *signature_, target_->domain);
  Case test = outline(draw, *target_, *signature_, dtype_, geometry, false);
  draw_layouts(draw, test, target_->domain, false);
  derive_shapes(test, *signature_);
  draw_values(draw, test, *signature_, false);
  return test;
}

Case Plan::large(std::int64_t i) const {
  Draw draw = draw_for(seed_, *target_, dtype_, Stream::large, i);
  const Domain& domain = target_->domain;
  const std::vector<Dtype> order = large_case_order(*target_);
  const std::size_t number = rung_number(i, std::ranges::find(order, dtype_) - order.begin());
  const Rung& rung = ladder.at(number);
  const bool stretched = rung.count == Count::span && domain.strides;
  const bool plain = stretched || (i < std::ssize(ladder) && number < 3);

  const std::int64_t size = std::int64_t{1} << rung.bits;
  Edge edge{size / (rung.count == Count::bytes ? bytes_of(dtype_) : 1), rung.side};
  if (stretched) {
    edge = {1 << 14, Edge::Side::above};
  }
  Geometry geometry = geometry_near(draw, *signature_, domain, edge);
  if (domain.max_elements > 0 && element_count(geometry.shape) > domain.max_elements) {
    geometry = geometry_near(draw, *signature_, domain, {domain.max_elements, Edge::Side::below});
  }
  Case test = outline(draw, *target_, *signature_, dtype_, geometry, plain);
  test = within_labels(std::move(test), *signature_, domain);
  if (stretched) {
    stretch_layout(draw, test, size);
  } else if (!plain) {
    draw_layouts(draw, test, domain, true);
  }
  derive_shapes(test, *signature_);
  draw_values(draw, test, *signature_, true);
  return test;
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
