// Evaluates any parts of any nodes, in bounded memory.
//
// A Plan lists the regions that the parts need, and the Evaluator goes through them once, operands
// first, dropping each block after its last use. So time grows linearly with the length of a graph.
// Three things keep a large case from needing large blocks:
// - The caller asks for one window of an output at a time. `fitted_shape` chooses the windows.
// - A fold with too many terms for one block takes them in chunks, each with a plan of its own.
// - A long fold that many windows need is worked out first, on all cores, and kept in the Setting.
#pragma once

#include <map>

#include "oracles/graph/run/lines.hpp"
#include "oracles/graph/run/plan.hpp"

namespace ulpfuzz::traced {

/// What all threads share.
template <class Real>
struct Setting {
  Setting(const Schedule& steps, const Problem& posed, const Precision& own)
      : schedule(steps), problem(posed), reader(posed), precision(own) {}

  /// The state of a scan's lines after every `interval` steps.
  struct Checkpoints {
    std::int64_t interval = 0;
    std::vector<Lines<Real>> states;
  };

  /// The plan of some parts if no fold were taken in chunks.
  [[nodiscard]] Plan full_plan(std::span<const Part> parts) const;

  [[nodiscard]] std::unique_ptr<Totals<Real>> totals(int node, const Region& region) const;

  const Schedule& schedule;
  const Problem& problem;
  Reader<Real> reader;
  Precision precision;
  std::map<int, SharedBlock<Real>> kept;  ///< Whole results of folds.
  std::map<int, Checkpoints> checkpoints;
};

/// For one thread.
template <class Real>
class Evaluator {
 public:
  Evaluator(const Setting<Real>& setting, int thread)
      : setting_(setting), schedule_(setting.schedule), thread_(thread) {}

  /// No part is empty.
  std::vector<SharedBlock<Real>> blocks(std::span<const Part> parts);
  SharedBlock<Real> block(const Part& part) { return blocks({&part, 1}).front(); }

  /// Adds a region of a fold's terms to the totals of its lines, in chunks of a shape.
  void absorb(int node, const Region& terms, const Coordinates& chunk, Totals<Real>& totals);

 private:
  using Held = std::map<int, std::vector<std::pair<Region, SharedBlock<Real>>>>;

  [[nodiscard]] bool stands_alone(int node, const Region& region) const;
  SharedBlock<Real> in_halves(const Part& part);
  SharedBlock<Real> from_operands(int node, const Region& region, const Held& held);
  SharedBlock<Real> alone(int node, const Region& region);
  SharedBlock<Real> scanned_alone(int node, const Region& region);
  void absorb(int node, const Region& terms, Totals<Real>& totals);

  const Setting<Real>& setting_;
  const Schedule& schedule_;
  int thread_;
  Held last_folds_;  ///< Of each fold that was taken in chunks, the last result.
};

/// Works out on all cores the folds behind `results` that are too long for each window to repeat.
template <class Real>
void keep_long_folds(Setting<Real>& setting, std::span<const Part> results);

}  // namespace ulpfuzz::traced
