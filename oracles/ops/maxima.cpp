// Maxima along an axis, and where they lie.
#include "oracles/ops/exact_lines.hpp"

namespace ulpfuzz {
namespace {

template <class T>
using Maxima = ExactLines<T, Largest<T>>;

/// The position of each line's first maximum. It works on keys, so it serves every dtype.
class Leaders final : public LineState<std::int64_t> {
 public:
  Leaders(const Reader<std::int64_t>& reader, const Range& lines)
      : reader_(reader),
        geometry_(lines_along_axes(reader.test())),
        lines_(lines),
        top_(lines.count, Largest<std::int64_t>::identity()),
        position_(lines.count, -1) {}

  void absorb(const Indices& x, const TilePlace& shape) override {
    Indices top = copy_of(top_);
    fold_into(top, x, shape, Largest<std::int64_t>());
    const auto where_top = [](std::int64_t key, std::int64_t best, std::int64_t position) {
      return key == best ? position : max_size;
    };
    Indices first(shape.lines(), max_size);
    fold_into(first, elementwise(where_top, x, spread(top, shape), shape.positions()), shape,
              [](std::int64_t a, std::int64_t b) { return std::min(a, b); });
    take_if_larger(top, first);
  }

  void merge(const LineState& later) override {
    const auto& other = static_cast<const Leaders&>(later);
    take_if_larger(other.top_, other.position_);
  }

  Expected<std::int64_t> finish() override {
    return expect(copy_of(position_), line_starts(), Indices(top_.size(), geometry_.length - 1));
  }

  Expected<std::int64_t> emit(const Indices& x, const TilePlace& shape, bool /*whole*/) override {
    Indices positions = shape.positions();
    Indices leaders(x.size());
    walk(shape, [top = top_.data(), best = position_.data(), key = x.data(), at = positions.data(),
                 out = leaders.data()](int line, int i) {
      out[i] = best[line] = key[i] > top[line] || best[line] < 0 ? at[i] : best[line];
      top[line] = std::max(top[line], key[i]);
    });
    return expect(std::move(leaders), spread(line_starts(), shape), std::move(positions));
  }

 private:
  void take_if_larger(const Indices& top, const Indices& position) {
    const auto leader = [](std::int64_t own, std::int64_t key, std::int64_t at,
                           std::int64_t rival) { return rival > key || own < 0 ? at : own; };
    position_ = elementwise(leader, position_, top_, position, top);
    top_ = elementwise(Largest<std::int64_t>(), top_, top);
  }

  [[nodiscard]] Indices line_starts() const {
    return indices_of(lines_, index_map({geometry_.outer, geometry_.inner},
                                        {geometry_.length * geometry_.inner, 1}));
  }

  /// Any position up to `last` that holds the same key will do.
  Expected<std::int64_t> expect(Indices exact, Indices starts, Indices last) {
    exact_ = copy_of(exact);
    starts_ = std::move(starts);
    last_ = std::move(last);
    Expected<std::int64_t> result{std::move(exact)};
    result.with_ties = [this](const Tile<std::uint64_t>& got) {
      const auto within = [](std::int64_t first, std::uint64_t named, std::uint64_t limit) {
        return named <= limit ? static_cast<std::int64_t>(named) : first;
      };
      const Indices named = elementwise(within, exact_, got, last_);
      const auto tied = [](std::int64_t first, std::int64_t other, std::int64_t a, std::int64_t b) {
        return a == b ? other : first;
      };
      return elementwise(tied, exact_, named, keys_at(exact_), keys_at(named));
    };
    return result;
  }

  [[nodiscard]] Indices keys_at(const Indices& positions) const {
    const auto index = [inner = geometry_.inner](std::int64_t start, std::int64_t position) {
      return start + position * inner;
    };
    return reader_.values(0, elementwise(index, starts_, positions));
  }

  const Reader<std::int64_t>& reader_;
  LineGeometry geometry_;
  Range lines_;
  Indices top_;
  Indices position_;  ///< -1 before the first element.
  Indices exact_;
  Indices starts_;
  Indices last_;
};

Oracle leaders(LineKind kind) {
  return {{nullptr, nullptr, nullptr, line_formula_of<Leaders, std::int64_t>(kind)}};
}

Op maxima(std::string name, std::string formula, LineKind kind) {
  return line_op<Maxima>(
      line_signature(std::move(name), std::move(formula), kind, Combination::maximum), kind,
      line_formula_of<Maxima<std::int64_t>, std::int64_t>(kind));
}

Op argmax() {
  Signature signature = line_signature("argmax", "where max(x) lies along the axis; a NaN wins",
                                       LineKind::reduction, Combination::maximum);
  signature.axis = AxisRule::one;
  signature.outputs.front().content = Content::index;
  return {signature, leaders(LineKind::reduction)};
}

const Registration maxima_ops = {
    maxima("max", "the largest x along the axis; NaN if any is", LineKind::reduction),
    maxima("cummax", "max(x[0], ..., x[j]) along the axis; NaN from the first on", LineKind::scan)
        .with_optional({"indices", ShapeRule::broadcast, Content::index}, leaders(LineKind::scan)),
    argmax(),
};

}  // namespace
}  // namespace ulpfuzz
