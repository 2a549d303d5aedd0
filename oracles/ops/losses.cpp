// Cross entropies over the last axis, with one integer label a row.
#include "oracles/evaluate/pointwise.hpp"
#include "oracles/ops/exponentials.hpp"

namespace ulpfuzz {
namespace {

constexpr int labels = 1;

Signature loss(std::string name, std::string formula, OperandSignature first) {
  return {.name = std::move(name),
          .formula = std::move(formula),
          .inputs = {std::move(first), {"labels", ShapeRule::reduced, Content::index}},
          .outputs = {{"out", ShapeRule::reduced}},
          .axis = AxisRule::last,
          .needs_terms = true};
}

template <class Real>
class CrossEntropy final : public Exponentials<Real> {
 public:
  CrossEntropy(const Reader<Real>& reader, const Range& rows)
      : Exponentials<Real>(reader, rows), reader_(reader), rows_(rows) {}

  Expected<Real> finish() override {
    const Tile<Real>& top = this->lines_.top;
    const Tile<Real> x = reader_.values(0, reader_.labelled(labels, indices_of(rows_)));
    Expected<Real> result{elementwise([](Real v, Real m, Real log) { return Real((m - v) + log); },
                                      x, top, this->log_of_sum())};
    result.scale = logarithm_scale(result.exact, top);
    result.terms = copy_of(this->lines_.live);
    if (this->has_infinite_top()) {
      this->allow_limit(result, top, x, infinity);
    }
    return result;
  }

 private:
  const Reader<Real>& reader_;
  Range rows_;
};

Op cross_entropy() {
  Signature signature = loss("cross_entropy", "ln(sum(e^x)) - x[label] for each row", {"x"});
  signature.combination = Combination::exponentials;
  return line_op<CrossEntropy>(signature, LineKind::reduction);
}

Op prob_cross_entropy() {
  return pointwise_op(loss("prob_cross_entropy", "-ln(x[label]) for each row",
                           {"x", ShapeRule::free, Content::probability}),
                      []<class Real>(const Reader<Real>& reader, const Range& rows) {
                        const Tile<Real> x =
                            reader.values(0, reader.labelled(labels, indices_of(rows)));
                        return well_conditioned(elementwise([](Real log) { return Real(-log); },
                                                            function_of(Function::log, x)));
                      });
}

const auto gradient = []<class Real>(const Reader<Real>& reader, const Range& range) {
  const Shape& shape = reader.test().inputs.front().shape;
  const std::int64_t classes = shape.back();
  const Indices elements = indices_of(range);
  const Indices rows =
      indices_of(range, index_map({element_count(shape) / classes, classes}, {1, 0}));
  const Indices hot = reader.labelled(labels, rows);
  const Tile<Real> dy = reader.values(2, rows);
  const Tile<Real> p = reader.values(0, elements);
  const Tile<Real> onehot =
      elementwise([](Real, std::int64_t i, std::int64_t label) { return Real(i == label ? 1 : 0); },
                  p, elements, hot);

  // The scale and the alternative admit dy * p - dy, which is as usual as dy * (p - 1).
  Expected<Real> result{
      elementwise([](Real d, Real v, Real one) { return Real(d * (v - one)); }, dy, p, onehot),
      elementwise(
          [](Real d, Real v, Real one) { return Real(magnitude(d) * (magnitude(v) + one)); }, dy, p,
          onehot)};
  if (any_of(dy, [](const Real& d) { return magnitude(d) == infinity; })) {
    result.alternative = elementwise(
        [](Real d, Real one, Real exact) {
          return one == 1 && magnitude(d) == infinity ? Real(not_a_number) : exact;
        },
        dy, onehot, result.exact);
  }
  return result;
};

Op cross_entropy_grad() {
  Signature signature = loss("cross_entropy_grad", "dy * (probabilities - onehot(labels))",
                             {"probabilities", ShapeRule::free, Content::probability});
  signature.inputs.push_back({"dy", ShapeRule::reduced});
  signature.outputs.front().shape = ShapeRule::broadcast;
  return pointwise_op(signature, gradient);
}

const Registration losses_ops = {cross_entropy(), prob_cross_entropy(), cross_entropy_grad()};

}  // namespace
}  // namespace ulpfuzz
