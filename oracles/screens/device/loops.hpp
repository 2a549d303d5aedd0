// The loops of the generated kernels. Each takes a generated `Stage`, which has:
//
//   positions            How many positions it uses. The first is where its result goes.
//   team(a), unroll      How many threads share a line, and how many steps each takes at once.
//   limits(a)            The limits, with those that are known to the compiler as constants.
//   judges               Whether its results are `Element`s to judge, or values to keep.
//   Fold, State          Of a fold or a scan.
//   terms(a, place)      Returns a function from a step to the term there.
//   results(a, place)    Returns a function from a step, and the state of a scan, to the result.
//   left, right, pair    Of a matrix product: its factors at a place, and the term of two.
#pragma once

#include "oracles/screens/device/examiner.hpp"

namespace ulpfuzz::screens {

template <int positions>
struct Place {
  Index at[positions] = {};

  INLINE void step(const Arguments& a, int axis, Index steps) {
    UNROLLED
    for (int i = 0; i < positions; ++i) {
      at[i] += steps * a.strides[axis][i];
    }
  }

  INLINE Place operator+(Place other) const {
    UNROLLED
    for (int i = 0; i < positions; ++i) {
      other.at[i] += at[i];
    }
    return other;
  }

  /// The place `number` elements further on in a group of axes.
  [[nodiscard]] INLINE Place moved(const Arguments& a, const Group& group, Index number) const {
    Place place = *this;
    NOT_UNROLLED
    for (int axis = group.end - 1; axis > group.first; --axis) {
      const Index outer = static_cast<Word>(number) / a.extents[axis];
      place.step(a, axis, number - outer * a.extents[axis]);
      number = outer;
    }
    place.step(a, group.first, number);  // In a group with no axes, that is 0.
    return place;
  }
};

template <int width>
struct Kept {
  Index offset;
  Values<width> value;
};

struct Keeper {
  const Arguments& a;

  template <int width, int count>
  INLINE void take(const Kept<width> (&all)[count]) const {
    UNROLLED
    for (int i = 0; i < count; ++i) {
      reinterpret_cast<Values<width>*>(a.scratch + a.result)[all[i].offset] = all[i].value;
    }
  }
};

/// Calls `work` with what takes the stage's results.
template <class Stage, class Work>
INLINE void with_sink(const Arguments& a, const Thread& thread, Work work) {
  if constexpr (Stage::judges) {
    Notes notes(*a.findings);
    Examiner examiner(a, Stage::limits(a), notes);
    work(examiner);
    examiner.publish(thread);
  } else {
    Keeper keeper{a};
    work(keeper);
  }
}

/// One segment of one line. Threads beyond the last task get an empty one, so that warps stay
/// whole.
template <class Stage>
struct Task {
  Place<Stage::positions> line;
  Index segment = 0;
  Index first = 0;
  Index end = 0;
  int lane = 0;
};

template <class Stage, class Visit>
INLINE void for_each_task(const Arguments& a, const Thread& thread, Visit visit) {
  const int team = Stage::team(a);
  const Index first = thread.block * a.tasks_per_block + thread.number / team;
  NOT_UNROLLED
  for (Index number = first; number < first + a.tasks_per_block; number += block_threads / team) {
    Task<Stage> task;
    task.lane = thread.number % team;
    if (number < a.lines.count * a.segments) {
      task.segment = a.segments == 1      ? 0
                     : a.lines.count == 1 ? number
                                          : static_cast<Word>(number) / a.lines.count;
      task.line = task.line.moved(a, a.lines, number - task.segment * a.lines.count);
      task.first = task.segment * a.segment_length;
      task.end = at_most(task.first + a.segment_length, a.extents[0] * a.terms.count);
    }
    visit(task);
  }
}

/// Makes several results before it takes any, so that their loads overlap.
template <class Stage, class Make, class Take>
INLINE void for_each_step(const Arguments& a, int lane, int count, Make make, Take take) {
  const int team = Stage::team(a);
  int i = lane;
  if constexpr (Stage::unroll > 1) {
    NOT_UNROLLED
    for (; i + (Stage::unroll - 1) * team < count; i += Stage::unroll * team) {
      decltype(make(0)) made[Stage::unroll];
      UNROLLED
      for (int j = 0; j < Stage::unroll; ++j) {
        made[j] = make(Index{i} + j * team);
      }
      take(made);
    }
  }
  NOT_UNROLLED
  for (; i < count; i += team) {
    const decltype(make(0)) made[] = {make(i)};
    take(made);
  }
}

template <class Stage>
INLINE void map_lines(const Arguments& a, const Thread& thread) {
  with_sink<Stage>(a, thread, [&](auto& sink) {
    for_each_task<Stage>(a, thread, [&](Task<Stage> task) {
      task.line.step(a, 0, task.first);
      if (task.first < task.end) {
        for_each_step<Stage>(a, task.lane, static_cast<int>(task.end - task.first),
                             Stage::results(a, task.line),
                             [&](const auto& made) { sink.take(made); });
      }
    });
  });
}

/// Where the state of one segment of a line goes. `lines` is how many there are in all.
template <class State>
INLINE State& state_of(const Arguments& a, Index lines, Index segment, Index line) {
  char* const start = a.scratch + (a.segments > 1 ? a.partials : a.result);
  return reinterpret_cast<State*>(start)[segment * lines + line];
}

template <class Stage>
INLINE void fold_lines(const Arguments& a, const Thread& thread) {
  using Fold = typename Stage::Fold;
  using State = typename Stage::State;
  for_each_task<Stage>(a, thread, [&](const Task<Stage>& task) {
    State state = Fold::template start<State::width>();
    NOT_UNROLLED
    for (Index step = task.first; step < task.end;) {
      const Index run = a.terms.count == 1 ? 0 : static_cast<Word>(step) / a.extents[0];
      const Index skipped = step - run * a.extents[0];
      const auto count = static_cast<int>(at_most(a.extents[0] - skipped, task.end - step));
      auto place = task.line.moved(a, a.terms, run);
      place.step(a, 0, skipped);
      for_each_step<Stage>(a, task.lane, count, Stage::terms(a, place), [&](const auto& terms) {
        UNROLLED
        for (const State& term : terms) {
          state = Fold::of(state, term);
        }
      });
      step += count;
    }
    for (int distance = 1; distance < Stage::team(a); distance *= 2) {
      state = Fold::of(state, from_lane(thread, state, thread.number % warp_threads ^ distance));
    }
    if (task.lane == 0 && task.first < task.end) {
      state_of<State>(a, a.lines.count, task.segment, task.line.at[0]) = state;
    }
  });
}

/// Replaces the state of each segment with that of all before it, and keeps the line's whole.
template <class Stage>
INLINE void join_segments(const Arguments& a, const Thread& thread) {
  using State = typename Stage::State;
  const Index line = thread.block * block_threads + thread.number;
  if (line < a.lines.count) {
    State total = Stage::Fold::template start<State::width>();
    for (Index segment = 0; segment < a.segments; ++segment) {
      auto& own = state_of<State>(a, a.lines.count, segment, line);
      const State before = total;
      total = Stage::Fold::of(total, own);
      own = before;
    }
    reinterpret_cast<State*>(a.scratch + a.result)[line] = total;
  }
}

/// Each thread of a team takes `unroll` consecutive steps at a time. The stage's second position is
/// the number of the line.
template <class Stage>
INLINE void scan_lines(const Arguments& a, const Thread& thread) {
  using Fold = typename Stage::Fold;
  using State = typename Stage::State;
  constexpr int each = Stage::unroll;
  const State none = Fold::template start<State::width>();
  const int team = Stage::team(a);
  const int in_warp = thread.number % warp_threads;
  with_sink<Stage>(a, thread, [&](auto& sink) {
    for_each_task<Stage>(a, thread, [&](Task<Stage> task) {
      State carry =
          a.segments > 1 ? state_of<State>(a, a.lines.count, task.segment, task.line.at[1]) : none;
      task.line.step(a, 0, task.first);
      const auto term = Stage::terms(a, task.line);
      const auto result = Stage::results(a, task.line);
      const Index count = task.end - task.first;
      NOT_UNROLLED
      for (Index start = 0; start < a.segment_length; start += team * each) {
        const Index first = start + task.lane * each;
        State own[each];
        UNROLLED
        for (int j = 0; j < each; ++j) {
          own[j] = term(at_least(at_most(first + j, count - 1), Index{0}));
        }
        UNROLLED
        for (int j = 0; j < each; ++j) {
          own[j] = first + j < count ? own[j] : none;
          own[j] = j == 0 ? own[j] : Fold::of(own[j - 1], own[j]);
        }
        State through = task.lane == 0 ? Fold::of(carry, own[each - 1]) : own[each - 1];
        for (int distance = 1; distance < team; distance *= 2) {
          const State earlier = from_lane(thread, through, (in_warp - distance) & 31);
          through = task.lane >= distance ? Fold::of(earlier, through) : through;
        }
        State before = carry;
        carry = through;
        if (team > 1) {
          const State earlier = from_lane(thread, through, (in_warp - 1) & 31);
          before = task.lane > 0 ? earlier : before;
          carry = from_lane(thread, through, in_warp | (team - 1));
        }
        const auto result_of = [&](int j) {
          return result(first + j, unpacked(Fold::of(before, own[j])));
        };
        if (first + each <= count) {
          decltype(result_of(0)) made[each];
          UNROLLED
          for (int j = 0; j < each; ++j) {
            made[j] = result_of(j);
          }
          sink.take(made);
          continue;
        }
        UNROLLED
        for (int j = 0; j < each - 1; ++j) {
          if (first + j < count) {
            const decltype(result_of(0)) made[] = {result_of(j)};
            sink.take(made);
          }
        }
      }
    });
  });
}

/// Some terms of each row, or of each column, of a tile.
template <int width, int depth>
struct alignas(16) Factors {
  double of[depth][width][tile_side + 4];  // The padding spreads stores over the banks.

  INLINE void put(int term, int place, const Values<width>& factor) {
    UNROLLED
    for (int i = 0; i < width; ++i) {
      of[term][i][place] = factor[i];
    }
  }
  [[nodiscard]] INLINE auto get(int term, int place) const {
    return unpacked(each_of<width>([&](int i) { return of[term][i][place]; }));
  }
};

/// A block takes one segment of the terms of one tile, and each thread 4 x 4 of its results.
/// Factors of zeros have to make a term that changes nothing.
template <class Stage>
INLINE void fold_tiles(const Arguments& a, const Thread& thread) {
  using State = typename Stage::State;
  using Start = Place<Stage::positions>;
  using Left = decltype(Stage::left(a, Start()));
  using Right = decltype(Stage::right(a, Start()));
  constexpr int each = 4;
  constexpr int side = tile_side / each;
  constexpr int depth = Left::width + Right::width <= 5 ? 16 : 8;  // Within 48 KiB.
  SHARED Factors<Left::width, depth> lefts;
  SHARED Factors<Right::width, depth> rights;

  const Index across = (a.columns.count + tile_side - 1) / tile_side;
  const Index down = (a.rows.count + tile_side - 1) / tile_side;
  const Index column = thread.block % across * tile_side;
  const Index row = thread.block / across % down * tile_side;
  const Index segment = thread.block / across / down % a.segments;
  const Start batch = Start().moved(a, a.lines, thread.block / across / down / a.segments);
  const int loaded = thread.number / each;
  const Start own_row = batch.moved(a, a.rows, at_most(row + loaded, a.rows.count - 1));
  const Start own_column = batch.moved(a, a.columns, at_most(column + loaded, a.columns.count - 1));

  // Neighbouring factors are read from shared memory together.
  const auto row_of = [&](int i) { return thread.number / side * each + i / each; };
  const auto column_of = [&](int i) {
    return thread.number % side * 2 + i % 2 + i % each / 2 * 2 * side;
  };

  const Index end = at_most((segment + 1) * a.segment_length, a.terms.count);
  Left left[depth / each];
  Right right[depth / each];
  const auto load = [&](Index first) {
    UNROLLED
    for (int j = 0; j < depth / each; ++j) {
      const Index term = first + j * each + thread.number % each;
      const Start step = Start().moved(a, a.terms, at_most(term, end - 1));
      left[j] = Stage::left(a, own_row + step);
      right[j] = Stage::right(a, own_column + step);
    }
  };
  State states[each * each] = {};
  load(segment * a.segment_length);
  NOT_UNROLLED
  for (Index first = segment * a.segment_length; first < end; first += depth) {
    thread.barrier();
    UNROLLED
    for (int j = 0; j < depth / each; ++j) {
      const int term = j * each + thread.number % each;
      lefts.put(term, loaded, first + term < end ? left[j] : Left());
      rights.put(term, loaded, first + term < end ? right[j] : Right());
    }
    thread.barrier();
    load(first + depth);
    UNROLLED_BY_FOUR
    for (int term = 0; term < depth; ++term) {
      UNROLLED
      for (int i = 0; i < each * each; ++i) {
        states[i] = Sum::of(
            states[i], Stage::pair(lefts.get(term, row_of(i)), rights.get(term, column_of(i))));
      }
    }
  }
  UNROLLED
  for (int i = 0; i < each * each; ++i) {
    if (row + row_of(i) < a.rows.count && column + column_of(i) < a.columns.count) {
      const Start place =
          batch.moved(a, a.rows, row + row_of(i)).moved(a, a.columns, column + column_of(i));
      state_of<State>(a, a.lines.count * a.rows.count * a.columns.count, segment, place.at[0]) =
          states[i];
    }
  }
}

}  // namespace ulpfuzz::screens
