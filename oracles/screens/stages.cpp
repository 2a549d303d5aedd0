#include "oracles/screens/stages.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "oracles/graph/run/plan.hpp"

namespace ulpfuzz::screens {
namespace {

/// About twice the threads that a large GPU runs at a time. Lines are split until there are as
/// many.
constexpr std::int64_t threads_wanted = 1 << 19;
/// A thread should take this many steps for each task, so that setting the task up costs little.
constexpr std::int64_t least_steps = 64;
/// One thread joins the segments of a line, one after another.
constexpr std::int64_t most_segments = 4096;
/// A block starts and ends with some work on its records, so a large launch gets only this many.
constexpr std::int64_t blocks_wanted = 8192;
/// With fewer rows or columns, most of a tile would be wasted.
constexpr std::int64_t least_tile_side = 12;
/// Counts of steps, and of the elements of a warp, have 32 bits.
constexpr std::int64_t longest_segment = 1 << 30;

std::int64_t count_along(const Region& space, unsigned axes) {
  return Region().along(axes, space).size();
}

/// Lays out a kernel's loop in its arguments.
class Loop {
 public:
  Loop(const Emitter& emitter, const Region& space, Arguments& arguments)
      : positions_(emitter.positions()), space_(space), a_(arguments) {
    std::ranges::copy(emitter.words(), a_.words);
    a_.extents[0] = a_.segments = a_.team = 1;
    a_.lines = a_.terms = a_.rows = a_.columns = {0, 0, 1};
  }

  /// Adds some axes of the space, merged where every position allows it.
  Group group(unsigned axes) {
    Group group{used_, used_, count_along(space_, axes)};
    for (int axis = 0; axis < most_axes; ++axis) {
      if ((axes >> axis & 1U) == 0 || space_.count[axis] == 1) {
        continue;
      }
      bool merges = used_ > group.first;
      for (std::size_t i = 0; i < positions_.size() && merges; ++i) {
        merges = a_.strides[used_ - 1][i] == positions_[i][axis] * space_.count[axis];
      }
      const int own = merges ? used_ - 1 : used_++;
      a_.extents[own] = (merges ? a_.extents[own] : 1) * space_.count[axis];
      for (std::size_t i = 0; i < positions_.size(); ++i) {
        a_.strides[own][i] = positions_[i][axis];
      }
    }
    group.end = used_;
    return group;
  }

  /// The same, but the last merged axis becomes axis 0.
  Group group_with_steps(unsigned axes) {
    Group all = group(axes);
    if (all.end > all.first) {
      used_ = --all.end;
      a_.extents[0] = a_.extents[used_];
      std::ranges::copy(a_.strides[used_], a_.strides[0]);
      all.count /= a_.extents[0];
    }
    return all;
  }

  /// `beside` lines lie next to each other in memory. Returns the number of blocks.
  std::int64_t share_out(std::int64_t beside, std::int64_t most) {
    const std::int64_t length = a_.extents[0] * a_.terms.count;
    const auto quarter =
        static_cast<std::uint64_t>(std::clamp<std::int64_t>(a_.extents[0] / 4, 1, warp_threads));
    a_.team = beside >= warp_threads / 2 ? 1 : static_cast<int>(std::bit_floor(quarter));
    const std::int64_t grain = a_.team * least_steps;
    const std::int64_t wanted =
        most == max_size ? most : divide_up(threads_wanted, a_.lines.count * a_.team);
    const std::int64_t segments = std::max(std::min({wanted, most, divide_up(length, grain)}),
                                           divide_up(length, longest_segment));
    a_.segment_length = std::min(divide_up(divide_up(length, segments), grain) * grain, length);
    a_.segments = divide_up(length, a_.segment_length);
    const std::int64_t teams = block_threads / a_.team;
    const std::int64_t tasks = a_.lines.count * a_.segments;
    a_.tasks_per_block = divide_up(tasks, blocks_wanted * teams) * teams;
    return divide_up(tasks, a_.tasks_per_block);
  }

  /// For a fold or a scan over some axes.
  std::int64_t along(unsigned axes) {
    a_.terms = group_with_steps(axes);
    a_.lines = group(traced::all_axes & ~axes);
    return share_out(traced::volume(space_.count, std::bit_width(axes)), most_segments);
  }

 private:
  const std::vector<Coordinates>& positions_;
  const Region& space_;
  Arguments& a_;
  int used_ = 1;
};

/// A function of a place that returns a function of a step. What does not change from step to step
/// is worked out in the outer one.
std::string stepping(std::string_view name, std::string_view parameters, const Emitter::Body& body,
                     const Emitter& emitter, const Arguments& arguments, bool specialises) {
  std::array<std::string, 2> parts;
  unsigned changing = every_step;
  for (std::size_t i = 0; i < emitter.positions().size(); ++i) {
    const Index stride = arguments.strides[0][i];
    const bool changes = !specialises || stride != 0;
    changing |= changes ? 1U << i : 0;
    parts.at(changes ? 1 : 0) += fmt::format(
        "const Index p{0} = place.at[{0}]{1};\n", i,
        !changes
            ? ""
            : (specialises && stride == 1 ? " + i" : fmt::format(" + i * a.strides[0][{}]", i)));
  }
  for (const Code& statement : body.statements) {
    parts.at((statement.positions & changing) != 0 ? 1 : 0) += statement.text;
  }
  return fmt::format(
      "static INLINE auto {}(const Arguments& a, const Place<positions>& place) {{\n"
      "const Limits k = limits(a);\n{}return [=, &a](Index i{}) {{\n{}return {};\n}};\n}}\n",
      name, parts[0], parameters, parts[1], body.result.text);
}

/// A function of a place alone.
std::string at_a_place(std::string_view name, const Emitter::Body& body, const Emitter& emitter) {
  std::string text;
  for (std::size_t i = 0; i < emitter.positions().size(); ++i) {
    text += fmt::format("const Index p{0} = place.at[{0}];\n", i);
  }
  for (const Code& statement : body.statements) {
    text += statement.text;
  }
  return fmt::format(
      "static INLINE auto {}(const Arguments& a, const Place<positions>& place) {{\n"
      "const Limits& k = a.limits;\n{}return packed({});\n}}\n",
      name, text, body.result.text);
}

std::string state_of(const Array& fold) {
  return fmt::format("using Fold = {};\nusing State = Values<{}>;\n", fold.fold, fold.width);
}

/// `blocks` should fit on one multiprocessor, which limits a thread's registers.
std::string kernel(std::string_view loop, int blocks, const std::string& members) {
  return fmt::format("namespace ulpfuzz::screens {{\nstruct Stage {{\n{}}};\nKERNEL({}, {})\n}}\n",
                     members, loop, blocks);
}

/// The source and the cost of a kernel that goes along lines.
void complete(Launch& launch, std::string_view loop, const Emitter& emitter, const Region& space,
              bool judges, const Window& window, const std::string& functions) {
  const bool specialises = window.specialises;
  // Light steps wait for memory, so several go at once. Heavy ones would run out of registers.
  const int weight = emitter.weight() + (judges ? 3 : 0);
  const int unroll =
      !specialises || weight > 12 ? (loop == "scan_lines" ? 2 : 1) : (weight > 1 ? 4 : 8);
  const std::string constants =
      specialises ? fmt::format("k.growth = {};\n{}", window.limits.growth,
                                window.limits.is_plain
                                    ? "k.is_plain = true;\nk.flushes = false;\nk.narrow = 0;\n"
                                    : "")
                  : "";
  launch.source = kernel(
      loop, 2,
      fmt::format(
          "static constexpr int positions = {}, unroll = {};\nstatic constexpr bool judges = {};\n"
          "static INLINE int team(const Arguments& a) {{ return {}; }}\n"
          "static INLINE Limits limits(const Arguments& a) {{\nLimits k = a.limits;\n{}return "
          "k;\n}}\n{}",
          emitter.positions().size(), unroll, judges,
          specialises ? std::to_string(launch.arguments.team) : "a.team", constants, functions));
  constexpr double operations_for_an_array = 20;
  launch.operations = space.weight() * (weight + 1) * operations_for_an_array;
}

Code packed(Code code) { return {fmt::format("packed({})", code.text), code.positions}; }

}  // namespace

int scan_of_result(const Program& program) {
  const Coordinates& shape = program[program.result].shape;
  int scan = program.result;
  while (scan >= 0 && program[scan].kind != Array::Kind::scan) {
    --scan;
  }
  std::vector<bool> follows(program.size());
  for (int array = scan; scan >= 0 && array <= program.result; ++array) {
    const Array& own = program[array];
    follows[array] =
        array == scan || std::ranges::any_of(own.operands, [&](int one) { return follows[one]; });
    if (follows[array] && (own.shape != shape ||
                           (array != scan && (own.kind != Array::Kind::apply || own.is_kept)))) {
      return -1;
    }
  }
  return scan;
}

std::vector<Launch> Stages::judging(const Region& region, const Tensor& output) {
  const Program& program = window_.program;
  const Region whole{{}, program[program.result].shape};
  const int scan = scan_of_result(program);
  const unsigned reversed = scan >= 0 && program[scan].reverses ? program[scan].axes : 0;
  const Form index = index_in(whole, Variables(region, reversed).loop());
  const Result element = [&](Emitter& emitter) {
    const Code expectation = emitter.value(program.result, emitter.loop());
    const auto [bits, got] = emitter.load(output, index, static_cast<Storage>(output.dtype));
    return Code{fmt::format("Element{{{}, {}, {}, {}}}", emitter.integer(index).text, bits.text,
                            got.text, expectation.text)};
  };
  return scan >= 0 ? scanning(scan, region, index, true, element)
                   : mapping(region, index, true, element);
}

std::vector<Launch> Stages::keeping(int array, const Stored& stored) {
  const Array& own = window_.program[array];
  if (own.kind == Array::Kind::fold) {
    return folding(own,
                   stored.region.along(own.axes, {{}, window_.program.common_shape(own.operands)}),
                   stored.offset);
  }
  const Form index =
      index_in(stored.region, Variables(stored.region, own.reverses ? own.axes : 0).loop());
  const Result kept = [&](Emitter& emitter) {
    return Code{fmt::format("Kept<{}>{{{}, {}}}", own.width, emitter.integer(index).text,
                            packed(emitter.value(array, emitter.loop(), true)).text)};
  };
  std::vector<Launch> launches = own.kind == Array::Kind::scan
                                     ? scanning(array, stored.region, index, false, kept)
                                     : mapping(stored.region, index, false, kept);
  launches.back().arguments.result = stored.offset;
  return launches;
}

std::vector<Launch> Stages::mapping(const Region& space, const Form& index, bool judges,
                                    const Result& result) {
  Emitter emitter(window_, space);
  emitter.reserve_position(index);
  const Emitter::Body body = emitter.finish(result(emitter));
  Launch launch;
  Loop loop(emitter, space, launch.arguments);
  launch.arguments.lines = loop.group_with_steps(traced::all_axes);
  launch.blocks = loop.share_out(1, max_size);
  complete(launch, "map_lines", emitter, space, judges, window_,
           stepping("results", "", body, emitter, launch.arguments, window_.specialises));
  return {std::move(launch)};
}

Launch Stages::in_lines(const Array& fold, const Region& space) {
  Emitter emitter(window_, space, fold.reverses ? fold.axes : 0);
  emitter.reserve_position(index_in(space.along(fold.axes, Region()), emitter.loop()));
  const Emitter::Body body =
      emitter.finish(packed(emitter.formula(fold.text, fold.operands, emitter.loop())));
  Launch launch;
  launch.blocks = Loop(emitter, space, launch.arguments).along(fold.axes);
  complete(
      launch, "fold_lines", emitter, space, false, window_,
      state_of(fold) + stepping("terms", "", body, emitter, launch.arguments, window_.specialises));
  return launch;
}

Launch Stages::in_tiles(const Array& fold, const Region& space, unsigned rows, unsigned columns) {
  Emitter emitter(window_, space);
  emitter.reserve_position(index_in(space.along(fold.axes, Region()), emitter.loop()));
  const Emitter::Body left =
      emitter.finish(emitter.formula("$0", {fold.operands[0]}, emitter.loop()));
  const Emitter::Body right =
      emitter.finish(emitter.formula("$0", {fold.operands[1]}, emitter.loop()));
  Launch launch;
  Arguments& a = launch.arguments;
  Loop loop(emitter, space, a);
  a.lines = loop.group(traced::all_axes & ~(rows | columns | fold.axes));
  a.rows = loop.group(rows);
  a.columns = loop.group(columns);
  a.terms = loop.group(fold.axes);
  const std::int64_t tiles =
      a.lines.count * divide_up(a.rows.count, tile_side) * divide_up(a.columns.count, tile_side);
  const std::int64_t wanted = divide_up(threads_wanted, 8 * tiles * block_threads);
  a.segment_length = divide_up(divide_up(a.terms.count, wanted), least_steps) * least_steps;
  a.segments = divide_up(a.terms.count, a.segment_length);
  launch.blocks = tiles * a.segments;
  launch.operations = 2.0 * fold.width * static_cast<double>(tiles * tile_side * tile_side) *
                      (static_cast<double>(a.terms.count) + least_steps / 4.0);
  launch.source = kernel(
      "fold_tiles", fold.width <= 2 ? 2 : 1,
      fmt::format("static constexpr int positions = {};\n{}{}{}template <class L, class R>\n"
                  "static INLINE State pair(const L& l, const R& r) {{ return {}; }}\n",
                  emitter.positions().size(), state_of(fold), at_a_place("left", left, emitter),
                  at_a_place("right", right, emitter), substituted(fold.text, {"l", "r"})));
  return launch;
}

Launch Stages::joining(const Array& fold, std::int64_t lines, std::int64_t segments,
                       std::int64_t offset) {
  // A scan has no use for the totals, and puts them after the states of the segments.
  const std::int64_t bytes = lines * fold.width * std::int64_t{sizeof(double)};
  partial_bytes_ = std::max(partial_bytes_, (segments + 1) * bytes);
  Launch launch{.source = kernel("join_segments", 1, state_of(fold)),
                .blocks = divide_up(lines, block_threads)};
  launch.arguments.lines.count = lines;
  launch.arguments.segments = segments;
  launch.arguments.partials = free_offset_;
  launch.arguments.result = offset < 0 ? free_offset_ + segments * bytes : offset;
  return launch;
}

std::vector<Launch> Stages::folding(const Array& fold, const Region& space, std::int64_t offset) {
  std::array<unsigned, 2> own = {};
  for (int axis = 0; axis < most_axes; ++axis) {
    for (std::size_t side = 0; side < 2 && fold.operands.size() == 2; ++side) {
      const bool is_own = window_.program[fold.operands[1 - side]].shape[axis] == 1;
      own.at(side) |= is_own && space.count[axis] > 1 ? 1U << axis & ~fold.axes : 0;
    }
  }
  const bool has_tiles =
      std::min(count_along(space, own[0]), count_along(space, own[1])) >= least_tile_side;
  std::vector<Launch> launches = {has_tiles ? in_tiles(fold, space, own[0], own[1])
                                            : in_lines(fold, space)};
  Arguments& a = launches.front().arguments;
  a.result = offset;
  a.partials = free_offset_;
  if (const std::int64_t segments = a.segments; segments > 1) {
    launches.push_back(
        joining(fold, count_along(space, traced::all_axes & ~fold.axes), segments, offset));
  }
  return launches;
}

std::vector<Launch> Stages::scanning(int scan, const Region& space, const Form& index, bool judges,
                                     const Result& result) {
  const Array& own = window_.program[scan];
  Emitter emitter(window_, space, own.reverses ? own.axes : 0);
  emitter.reserve_position(index);
  emitter.reserve_position(index_in(space.along(own.axes, Region()), emitter.loop()));
  const Emitter::Body terms =
      emitter.finish(packed(emitter.formula("$0", own.operands, emitter.loop())));
  emitter.take_as_scanned(scan);
  const Emitter::Body results = emitter.finish(result(emitter));
  Launch launch;
  launch.blocks = Loop(emitter, space, launch.arguments).along(own.axes);
  launch.arguments.partials = free_offset_;
  complete(launch, "scan_lines", emitter, space, judges, window_,
           state_of(own) +
               stepping("terms", "", terms, emitter, launch.arguments, window_.specialises) +
               stepping("results", ", const auto& scanned", results, emitter, launch.arguments,
                        window_.specialises));
  std::vector<Launch> launches;
  if (launch.arguments.segments > 1) {
    launches = folding(own, space, -1);
  }
  launches.push_back(std::move(launch));
  return launches;
}

}  // namespace ulpfuzz::screens
