// Scaled dot-product attention, with a causal mask and grouped heads.
#include "oracles/evaluate/sample.hpp"
#include "oracles/ops/attention_row.hpp"

namespace ulpfuzz {
namespace {

/// A row with more terms is split among cores, and one with fewer costs as much as the least.
constexpr std::int64_t most_row_terms = 1 << 20;
constexpr std::int64_t least_row_terms = 256;

/// `of_logsumexp` chooses the output.
template <class Real, bool of_logsumexp>
class Attention final : public Formula<Real> {
 public:
  void evaluate_all(const Problem& problem, const WithSink<Real>& with_sink) const override {
    const AttentionSizes sizes(problem.test);
    Reader<Real> reader(problem);
    reader.remember_inputs();
    const std::int64_t width = of_logsumexp ? 1 : sizes.depth;
    const std::int64_t terms = std::max(sizes.keys * sizes.depth, least_row_terms);
    const std::int64_t rows = std::max<std::int64_t>((1 << 15) / terms, 1);
    // A key costs about four times what a product of matrices pays for a term.
    const std::vector<std::int64_t> pieces =
        sample_of(problem, {divide_up(sizes.rows, rows), rows * width,
                            4 * static_cast<double>(sizes.rows) * static_cast<double>(terms)});
    const auto give = [&](Sink<Real>& sink, std::int64_t number, const AttentionRow<Real>& row) {
      sink.take({number * width, width}, result_of(row));
    };
    if (terms > most_row_terms) {
      for (const std::int64_t number : pieces) {
        const AttentionRow<Real> row = on_all_cores(problem, reader, sizes, number);
        problem.executor.for_each(1, [&](std::int64_t /*task*/, int thread) {
          with_sink(thread, [&](Sink<Real>& sink) {
            sink.open({number * width, width});
            give(sink, number, row);
          });
        });
      }
      return;
    }
    problem.executor.for_each(std::ssize(pieces), [&](std::int64_t i, int thread) {
      const Range part = part_of({0, sizes.rows}, rows, pieces[i]);
      with_sink(thread, [&](Sink<Real>& sink) {
        sink.open({part.first * width, part.count * width});
        for (std::int64_t number = part.first; number < part.first + part.count; ++number) {
          AttentionRow<Real> row(reader, sizes, number);
          row.absorb({0, sizes.keys}, problem.executor);
          give(sink, number, row);
        }
      });
    });
  }

  [[nodiscard]] std::vector<Expected<Real>> evaluate_some(
      const Problem& problem, std::span<const std::int64_t> indices) const override {
    const AttentionSizes sizes(problem.test);
    const Reader<Real> reader(problem);
    const std::int64_t width = of_logsumexp ? 1 : sizes.depth;
    std::vector<Expected<Real>> results;
    Expected<Real> row;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      if (i == 0 || indices[i] / width != indices[i - 1] / width) {
        row = result_of(on_all_cores(problem, reader, sizes, indices[i] / width));
      }
      Expected<Real>& one = results.emplace_back();
      using Whole = Expected<Real>;
      for (const auto tile : {&Whole::exact, &Whole::scale, &Whole::terms, &Whole::carried,
                              &Whole::excused, &Whole::narrow_scale}) {
        if (!(row.*tile).empty()) {
          one.*tile = {1, (row.*tile)[indices[i] % width]};
        }
      }
      if (!row.permitted.empty()) {
        one.permitted = {1, row.permitted[indices[i] % width]};
      }
    }
    return results;
  }

  [[nodiscard]] std::int64_t work(const Case& test, std::int64_t /*index*/) const override {
    const AttentionSizes sizes(test);
    return sizes.keys * sizes.depth;
  }

 private:
  static Expected<Real> result_of(const AttentionRow<Real>& row) {
    return of_logsumexp ? row.logsumexp() : row.output();
  }

  static AttentionRow<Real> on_all_cores(const Problem& problem, const Reader<Real>& reader,
                                         const AttentionSizes& sizes, std::int64_t number) {
    const std::int64_t keys = std::max(divide_up(sizes.keys, 64), 4096 / sizes.depth);
    std::vector<AttentionRow<Real>> parts;
    while (std::ssize(parts) * keys < sizes.keys) {
      parts.emplace_back(reader, sizes, number);
    }
    problem.executor.for_each(std::ssize(parts), [&](std::int64_t part, int /*thread*/) {
      parts[part].absorb(part_of({0, sizes.keys}, keys, part), problem.executor);
    });
    AttentionRow<Real> row(reader, sizes, number);
    for (const AttentionRow<Real>& part : parts) {
      row.merge(part);
    }
    return row;
  }
};

template <bool of_logsumexp>
Oracle attention() {
  Oracle oracle = make_oracle([]<class Real>(Real) -> FormulaOf<Real> {
    return std::make_shared<Attention<Real, of_logsumexp>>();
  });
  oracle.sources = [](const Problem& problem, std::int64_t index) {
    const AttentionSizes sizes(problem.test);
    const std::int64_t row = of_logsumexp ? index : index / sizes.depth;
    const std::int64_t shown = std::min<std::int64_t>(sizes.depth, 3);
    std::vector<Source> sources;
    for (std::int64_t i = 0; i < shown; ++i) {
      sources.push_back({0, row * sizes.depth + i});
    }
    for (std::int64_t key = 0; key < std::min<std::int64_t>(sizes.unmasked(row), 3); ++key) {
      const std::int64_t first = sizes.first_key(row) + key * sizes.depth;
      for (std::int64_t i = 0; i < shown; ++i) {
        sources.push_back({1, first + i});
      }
      if (!of_logsumexp) {
        sources.push_back({2, first + index % sizes.depth});
      }
    }
    return sources;
  };
  return oracle;
}

const Registration attention_ops = {
    Op({.name = "attention",
        .formula = "softmax(scale * q @ k^T) @ v; if causal, query i sees keys 0 to i",
        .inputs = {{"q", ShapeRule::free, Content::real, "bhld"},
                   {"k", ShapeRule::free, Content::real, "bHsd"},
                   {"v", ShapeRule::broadcast, Content::real, "bHsd"}},
        .outputs = {{"out", ShapeRule::broadcast, Content::real, "bhld"}},
        .combination = Combination::attention,
        .needs_terms = true,
        .attributes = {{"causal", AttributeKind::flag_off}, {"scale", AttributeKind::scale}},
        .steps = 1,
        .typical = "1x8x512x64"},
       attention<false>())
        .with_optional({"logsumexp", ShapeRule::broadcast, Content::real, "bhl", "compute"},
                       attention<true>()),
};

}  // namespace
}  // namespace ulpfuzz
