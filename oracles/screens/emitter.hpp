// Writes the C++ that works out arrays of a Program, one element at a time.
//
// Everything but the arrays that are kept is inlined. Numbers and addresses go into the kernel's
// arguments, so the source depends on the program's structure and hardly on its shapes.
#pragma once

#include <optional>

#include "core/shape/index_map.hpp"
#include "oracles/screens/device/arguments.hpp"
#include "oracles/screens/indices.hpp"

namespace ulpfuzz::screens {

/// An operand in the device's memory.
struct Tensor {
  const void* data = nullptr;  ///< Of the element at index 0.
  Dtype dtype = Dtype::f32;
  IndexMap offsets;
};

/// The part of a kept array that one window of the output needs, and where it lies.
struct Stored {
  Region region;
  std::int64_t offset = 0;  ///< In bytes from the start of the scratch memory.
};

/// What all kernels of one window share.
struct Window {
  const Program& program;
  std::span<const Tensor> inputs;
  const Limits& limits;
  /// Whether dtypes, unit strides, the kind of budget and the size of a team go into the source.
  /// That makes a kernel faster, and of use to fewer cases.
  bool specialises = false;
  std::map<int, Stored> stored = {};  ///< An array that is missing counts as whole.
  std::map<int, Region> needed = {};  ///< What the kernels so far have read of each kept array.
};

/// An expression, and a bit for each position that it depends on.
struct Code {
  std::string text;
  unsigned positions = 0;
};

/// The bit of `Code::positions` for what changes at every step, whatever the strides.
inline constexpr unsigned every_step = 1U << most_positions;

/// Writes one kernel. Its functions throw Unsupported if the kernel would be too large.
class Emitter {
 public:
  Emitter(Window& window, const Region& space, unsigned reversed = 0)
      : window_(window), program_(window.program), variables_(space, reversed) {}

  [[nodiscard]] const Point& loop() const { return variables_.loop(); }

  /// Each position's stride along each axis of the loop.
  [[nodiscard]] const std::vector<Coordinates>& positions() const { return positions_; }
  [[nodiscard]] const std::vector<Word>& words() const { return words_; }
  /// How many arrays have been inlined.
  [[nodiscard]] int weight() const { return weight_; }

  /// Gives a form of the loop's axes, with no constant, the next position.
  void reserve_position(const Form& form);

  /// An element of an array. With `computes`, the array is worked out even if it is kept.
  Code value(int array, const Point& at, bool computes = false);
  /// `text` of some arrays at the loop's point.
  Code formula(const std::string& text, const std::vector<int>& operands, const Point& at);
  Code integer(const Form& form);
  /// The bits of an element by its row-major index, and its value.
  std::pair<Code, Code> load(const Tensor& tensor, const Form& index, Storage storage);

  /// From now on, an array's value at the loop's point is the function's parameter `scanned`.
  void take_as_scanned(int array);

  /// The statements of one function, and its result.
  struct Body {
    std::vector<Code> statements;
    Code result;
  };

  /// Ends a function, and starts the next.
  Body finish(Code result);

 private:
  Code state(const std::string& expression, unsigned positions);
  std::string word(Word value);
  Code linear(const Form& form);
  Code variable(int number);
  Code kept(int array, const Point& at);
  Code inlined(const Array& array, const Point& at);
  Point viewed(const Array& view, const Point& at);

  Window& window_;
  const Program& program_;
  Variables variables_;
  std::vector<Coordinates> positions_;
  std::vector<Word> words_;
  int weight_ = 0;

  // Of the current function.
  std::vector<Code> statements_;
  std::map<std::pair<int, Point>, Code> values_;
  std::map<int, Code> worked_out_;  ///< By variable.
};

/// Replaces `$0` and so on.
std::string substituted(std::string_view text, const std::vector<std::string>& operands);

}  // namespace ulpfuzz::screens
