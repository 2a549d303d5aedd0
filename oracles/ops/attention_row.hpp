// One query's attention over some keys, kept so that stretches of keys merge.
#pragma once

#include "core/case/attributes.hpp"
#include "oracles/ops/excuses.hpp"
#include "oracles/ops/exponentials.hpp"

namespace ulpfuzz {

/// The extents of a case of attention. Rows are numbered over batch, head and query.
struct AttentionSizes {
  explicit AttentionSizes(const Case& test)
      : queries(test.inputs[0].shape[2]),
        keys(test.inputs[1].shape[2]),
        depth(test.inputs[0].shape[3]),
        rows(element_count(test.inputs[0].shape) / depth),
        heads_per_group(test.inputs[0].shape[1] / test.inputs[1].shape[1]),
        causal(attribute_of(test, "causal").integers.front() != 0),
        factor(attribute_of(test, "scale").real) {}

  /// The index, in k and in v, of the row's first key.
  [[nodiscard]] std::int64_t first_key(std::int64_t row) const {
    return row / queries / heads_per_group * keys * depth;
  }

  [[nodiscard]] std::int64_t unmasked(std::int64_t row) const {
    return causal ? std::min(row % queries + 1, keys) : keys;
  }

  std::int64_t queries;
  std::int64_t keys;
  std::int64_t depth;
  std::int64_t rows;
  std::int64_t heads_per_group;
  bool causal;
  double factor;
};

/// Weights are exp(score - top). A key's `a` is its score's scale plus its depth below the top.
template <class Real>
class AttentionRow {
 public:
  AttentionRow(const Reader<Real>& reader, const AttentionSizes& sizes, std::int64_t row)
      : reader_(&reader),
        sizes_(&sizes),
        row_(row),
        sums_(sizes.depth + 1),
        masses_(sizes.depth + 1, 0),
        moments_(sizes.depth + 1, 0),
        plain_(sizes.depth + 1, 0),
        least_(sizes.depth + 1, 0),
        most_(sizes.depth + 1, 0),
        masked_(sizes.depth + 1, 0) {}

  void absorb(const Range& keys, const Executor& executor) {
    const std::int64_t depth = sizes_->depth;
    const Tile<Real> q = reader_->values(0, indices_of(Range{row_ * depth, depth}));
    const std::int64_t step = std::clamp<std::int64_t>(4096 / depth, 1, 1024);
    for (std::int64_t part = 0; part * step < keys.count; ++part) {
      executor.check();
      AttentionRow tile(*reader_, *sizes_, row_);
      tile.measure(q, part_of(keys, step, part));
      merge(tile);
    }
  }

  void merge(const AttentionRow& other) {
    const Real top = maximum(top_, other.top_);
    const Real own_fall = -shifted(top, top_);
    const Real other_fall = -shifted(top, other.top_);
    Tile<Real> falls(2);
    falls[0] = -own_fall;
    falls[1] = -other_fall;
    const Tile<Real> factors = function_of(Function::exp, falls);
    const auto lowered = [](const AttentionRow& part, int i, const Real& fall, const Real& factor) {
      return factor == 0 ? factor : Real(factor * (part.moments_[i] + fall * part.masses_[i]));
    };
    Tile<Real> addition = other.sums_.value();
    for (int i = 0; i < plain_.size(); ++i) {
      moments_[i] =
          lowered(*this, i, own_fall, factors[0]) + lowered(other, i, other_fall, factors[1]);
      masses_[i] = masses_[i] * factors[0] + other.masses_[i] * factors[1];
      plain_[i] += other.plain_[i];
      least_[i] = std::min(least_[i], other.least_[i]);
      most_[i] = std::max(most_[i], other.most_[i]);
      masked_[i] += other.masked_[i];
      addition[i] *= factors[1];
    }
    sums_.multiply(Tile<Real>(plain_.size(), factors[0]));
    sums_.add(addition);
    top_ = top;
    coarsest_ = maximum(coarsest_, other.coarsest_);
    surest_ = std::max(surest_, other.surest_);
    highest_ = std::max(highest_, other.highest_);
  }

  /// The row of `out`.
  [[nodiscard]] Expected<Real> output() const {
    const int depth = plain_.size() - 1;
    const Tile<Real> sums = sums_.value();
    const Real& total = sums[depth];
    const Real tiny = reader_->compute().smallest_normal();
    Expected<Real> result{
        Tile<Real>(depth), Tile<Real>(depth), {depth, terms()}, Tile<Real>(depth)};
    result.narrow_scale = Tile<Real>(depth);
    Tile<Real> excused(depth);
    for (int i = 0; i < depth; ++i) {
      result.exact[i] = sums[i] / total;
      result.narrow_scale[i] = masses_[i] / total;
      result.scale[i] =
          (masses_[i] * (1 + moments_[depth] / total) + moments_[i]) / total + tiny * plain_[i];
      result.carried[i] = plain_[i];
      const bool overflows =
          plain_[i] > overflow_limit(reader_->compute()) || (masked_[i] > 0 && !is_nan(plain_[i]));
      excused[i] = is_coarse() ? excused_without_scale : (overflows || masks_a_bad_key() ? 1 : 0);
      // Whatever its weights, the result is an average of the values. A kernel that fuses the scale
      // with the shift can make every weight subnormal, and rounding then up to doubles a term.
      if (is_coarse() && is_finite(plain_[i])) {
        permit(result, i, Real(2 * least_[i]), Real(2 * most_[i]));
      }
      if (may_lose_every_score()) {
        permit(result, i, Real(0), Real(0));
      }
    }
    if (any_of(excused, [](const Real& mark) { return mark != 0; })) {
      result.excused = std::move(excused);
    }
    return result;
  }

  [[nodiscard]] Expected<Real> logsumexp() const {
    const int depth = plain_.size() - 1;
    const Real total = sums_.value()[depth];
    const Real exact = top_ + function_of(Function::log, Tile<Real>(1, total))[0];
    Expected<Real> result{
        .exact = {1, exact},
        .scale = {1, Real(1 + magnitude(exact) + magnitude(top_) + moments_[depth] / total)},
        .terms = {1, terms()},
        .excused = {is_coarse() || masks_a_bad_key() ? 1 : 0, Real(1)}};
    if (is_coarse()) {
      const double spread = std::log(static_cast<double>(sizes_->unmasked(row_)));
      permit(result, 0, surest_, Real(highest_ + spread));
    }
    if (may_lose_every_score()) {
      permit(result, 0, Real(0), Real(0));
    }
    return result;
  }

 private:
  [[nodiscard]] Real terms() const { return Real(sizes_->unmasked(row_) + sizes_->depth); }

  /// Whether rounding can move a score by a half, so that weights are no longer near the right
  /// ones.
  [[nodiscard]] bool is_coarse() const {
    return !is_nan(top_) &&
           coarsest_ * Real(sizes_->depth + 16) * reader_->compute().roundoff() > 0.5;
  }

  /// Many kernels return 0 for a row whose scores are all -inf.
  [[nodiscard]] bool may_lose_every_score() const { return is_coarse() && surest_ == -infinity; }

  [[nodiscard]] bool masks_a_bad_key() const {
    return !is_nan(top_) && masked_[masked_.size() - 1] > 0;
  }

  /// Notes the range of what a kernel gets for a score. `mass` is the absolute sum of its products,
  /// and `floor` that of their factors.
  void bound_score(const Real& score, const Real& mass, const Real& floor) {
    const Real factor = sizes_->factor;
    const Real limit = overflow_limit(reader_->compute());
    const double share =
        static_cast<double>(2 * sizes_->depth + 16) * reader_->compute().roundoff();
    const Real error = is_finite(mass) ? Real(mass * share) : Real(0);
    const bool may_overflow_downwards = (mass - score) / 2 * at_least(factor, Real(1)) > limit ||
                                        (factor > 1 && floor * factor > limit);
    highest_ = std::max(highest_, Real((score + error) * factor));
    surest_ = may_overflow_downwards ? surest_ : std::max(surest_, Real((score - error) * factor));
  }

  /// A masked key counts only if it is not finite, for kernels multiply it by 0 or add -inf to it.
  void measure(const Tile<Real>& q, const Range& keys) {
    const auto depth = static_cast<int>(sizes_->depth);
    const Indices indices =
        indices_of(Range{sizes_->first_key(row_) + keys.first * depth, keys.count * depth});
    const Tile<Real> k = reader_->values(1, indices);
    const Tile<Real> v = reader_->values(2, indices);
    const auto live = static_cast<int>(
        std::clamp<std::int64_t>(sizes_->unmasked(row_) - keys.first, 0, keys.count));
    const Real factor = sizes_->factor;
    const Real tiny = reader_->compute().smallest_normal();
    const Real limit = overflow_limit(reader_->compute());

    Tile<Real> scores(live);
    Tile<Real> scales(live);
    for (int key = 0; key < keys.count; ++key) {
      Real score = 0;
      Real mass = 0;
      Real floor = 0;
      for (int i = 0; i < depth; ++i) {
        const Real& element = k[std::int64_t{key} * depth + i];
        score += q[i] * element;
        mass += magnitude(Real(q[i] * element));
        floor += magnitude(q[i]) + magnitude(element);
      }
      const bool in_range = (mass + floor) * at_least(factor, Real(1)) <= limit;
      if (key >= live) {
        masked_[depth] += in_range ? 0 : 1;
      } else {
        coarsest_ = in_range ? maximum(coarsest_, Real(mass * factor)) : infinity;
        bound_score(score, mass, floor);
        scores[key] = score * factor;
        scales[key] = (mass + tiny * depth) * factor + tiny * floor;
        top_ = maximum(top_, scores[key]);
      }
    }
    const Tile<Real> shifts = elementwise([top = top_](Real s) { return shifted(top, s); }, scores);
    const Tile<Real> weights = function_of(Function::exp, shifts);
    for (int key = 0; key < live; ++key) {
      const Real& weight = weights[key];
      const Real moment = weight == 0 ? weight : Real(weight * (scales[key] - shifts[key]));
      each<Real>(depth, [=, row = &v[std::int64_t{key} * depth], sums = sums_.high.data(),
                         masses = masses_.data(), moments = moments_.data(), plain = plain_.data(),
                         least = least_.data(), most = most_.data()](int i) {
        sums[i] += weight * row[i];
        masses[i] += weight * magnitude(row[i]);
        moments[i] += moment * magnitude(row[i]);
        plain[i] += magnitude(row[i]);
        least[i] = row[i] < least[i] ? row[i] : least[i];
        most[i] = row[i] > most[i] ? row[i] : most[i];
      });
      sums_.high[depth] += weight;
      masses_[depth] += weight;
      moments_[depth] += moment;
    }
    for (int i = live * depth; i < v.size(); ++i) {
      if (!is_finite(v[i])) {
        masked_[i % depth] += 1;
      }
    }
  }

  const Reader<Real>* reader_;
  const AttentionSizes* sizes_;
  std::int64_t row_;
  Real top_ = -infinity;
  Real coarsest_ = 0;         ///< The largest scale of a score.
  Real surest_ = -infinity;   ///< A kernel's largest score is at least this,
  Real highest_ = -infinity;  ///< and at most this.
  // Each of these has an entry for every column of v, and a last one for a column of ones.
  Total<Real> sums_;    ///< Of weight * v.
  Tile<Real> masses_;   ///< Of weight * |v|.
  Tile<Real> moments_;  ///< Of weight * |v| * a.
  Tile<Real> plain_;    ///< Of |v|.
  Tile<Real> least_;    ///< The least of v and 0.
  Tile<Real> most_;     ///< The largest of v and 0.
  Tile<Real> masked_;   ///< How many masked values are not finite; and masked scores, in the last.
};

}  // namespace ulpfuzz
