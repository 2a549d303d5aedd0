// What the host gives a generated kernel, and what it gets back.
//
// The files of this folder are the start of every generated kernel's source. NVRTC has no standard
// library, so they include nothing but each other.
#pragma once

namespace ulpfuzz::screens {

using Index = long;
using Word = unsigned long;

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
/// A block of a matrix product takes this many rows, and as many columns.
inline constexpr int tile_side = 64;

/// In the order of `Dtype`. The last is for the bits of a 16-bit float.
enum class Storage { f64, f32, f16, bf16, f8e4m3, f8e5m2, i8, u8, i32, i64, u16 };

/// What an element should be, as the `Truth` of oracles/judge/rule.hpp has it.
struct Expectation {
  double exact;
  double scale;  ///< With its floor. A negative scale leaves the element to the host.
  double terms;
  double carried;
  double narrow_scale;
};

/// How one output is judged.
struct Limits {
  // Of the output's dtype.
  double smallest_normal, epsilon, top_binade, largest, beyond;
  // Of the budget.
  double ulps, slack, step_error, step_underflow, max_ulp, max_rel, max_abs;
  int growth;     ///< As `Growth`.
  bool is_plain;  ///< It has no caps and no steps, does not flush, and takes either zero.
  bool flushes, signed_zeros;

  bool has_poison;
  bool may_pass_poison_on;  ///< An input has NaNs with every payload.
  Word poison;

  // The `Precision` of a graph.
  double narrow, arithmetic, function, underflow;

  Index elements;
  /// The survey has every `survey_stride`th element from `survey_first` on. The stride is odd.
  Index survey_first, survey_stride;
  unsigned survey_inverse;  ///< Of the stride, modulo 2^32.
};

/// The element with the highest score. Of equal ones, it is the first.
struct alignas(16) Record {
  double score;  ///< 0 if there is no such element.
  Index index;
};

/// Places among the records. The first three start a group of five, in the order of `Errors`.
inline constexpr int of_right = 0;
inline constexpr int of_right_at_a_binade = 5;  ///< Their ULP is in doubt, as in `Tally`.
inline constexpr int largest_exact = 10;
inline constexpr int of_suspects = 11;
inline constexpr int first_suspect = 16;
inline constexpr int first_non_finite = 17;
inline constexpr int first_poisoned = 18;
inline constexpr int record_kinds = 19;

enum class Ruling { unseen, right, suspect, doubt };

struct Surveyed {
  Expectation expectation;
  double got;
  Ruling ruling;
};

/// One of `cell_count` equal parts of the output, by row-major index.
struct Cell {
  Word suspects;     ///< They are beyond the allowance that the device worked out.
  Word doubts;       ///< The device has no rule for them, or they are too close to call.
  Word budget_used;  ///< The bits of the most that a suspect used.
};

inline constexpr int cell_count = 4096;
inline constexpr int most_surveyed = 256;

/// It starts as zeros.
struct Findings {
  Record records[record_kinds];
  Expectation expectations[of_suspects];  ///< Of the first records.
  int locks[record_kinds];
  Word examined, weak, poisoned;
  Surveyed survey[most_surveyed];
  Cell cells[cell_count];
};

/// Some axes of a kernel's loop, from `first` up to `end`, as one row-major count.
struct Group {
  int first, end;
  Index count;
};

/// These keep `Arguments` within the 4 KiB that a launch takes.
inline constexpr int most_loop_axes = 14;
inline constexpr int most_positions = 20;
inline constexpr int most_words = 112;

/// Shapes, strides and addresses are arguments, so one compiled kernel serves many cases.
struct Arguments {
  Limits limits;
  Findings* findings;
  char* scratch;
  Index result, partials;  ///< In bytes from `scratch`.

  /// A position is an offset or a coordinate that is linear in the loop's coordinates.
  Index extents[most_loop_axes];
  Index strides[most_loop_axes][most_positions];
  Word words[most_words];  ///< Addresses, and other numbers that the source refers to.

  /// A team of threads takes one segment of one line at a time. It steps along axis 0, and then
  /// along `terms`. In a matrix product the lines are the batches, and axis 0 is not used.
  Group lines, terms, rows, columns;
  int team;
  Index segments, segment_length, tasks_per_block;
};

/// The thread that runs a kernel on the cpu device.
struct EmulatedThread {
  void* self;
  int number;
  Index block;
  void (*barrier)(void* self);
  /// Returns the word of another lane of the warp, or for lane -1 whether any word is not 0.
  Word (*exchange)(void* self, Word word, int lane);
};

}  // namespace ulpfuzz::screens
