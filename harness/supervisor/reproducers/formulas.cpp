#include "harness/supervisor/reproducers/formulas.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "generators/values/source.hpp"
#include "harness/supervisor/reproducers/fault.hpp"

namespace ulpfuzz {
namespace {

/// An input of up to this many elements is written out, since 16 rows are still easy to read.
constexpr std::int64_t most_literal = 64;

class Writer {
 public:
  Writer(const Case& test, const Operand& input, Language language)
      : input_(input), source_(test, input), is_cpp_(language == Language::cpp) {}

  std::string function() {
    if (element_count(input_.shape) <= most_literal) {
      write_literals();
    } else {
      write_formula();
    }
    return is_cpp_
               ? fmt::format("std::uint64_t {}_bits(std::int64_t i) {{\n{}}}\n", input_.name, body_)
               : fmt::format("def {}_bits(i):\n{}", input_.name, body_);
  }

 private:
  [[nodiscard]] const ValueProgram& program() const { return source_.program(); }
  [[nodiscard]] std::string_view indent() const { return is_cpp_ ? "  " : "    "; }

  void statement(std::string_view text) {
    body_ += fmt::format("{}{}{}\n", indent(), text, is_cpp_ ? ";" : "");
  }

  void define(std::string_view name, std::string_view value) {
    statement(fmt::format("{}{} = {}", is_cpp_ ? "auto " : "", name, value));
  }

  /// Returns a list literal. If there are `remarks`, each row ends with a comment that shows them.
  [[nodiscard]] std::string list(const Words& items, const Words& remarks = {}) const {
    constexpr std::size_t row = 4;
    std::string text = is_cpp_ ? "{\n" : "[\n";
    for (std::size_t first = 0; first < items.size(); first += row) {
      const std::size_t count = std::min(row, items.size() - first);
      text += fmt::format("{0}{0}{1},", indent(),
                          fmt::join(std::span(items).subspan(first, count), ", "));
      if (!remarks.empty()) {
        text += fmt::format("  {} {}", is_cpp_ ? "//" : "#",
                            fmt::join(std::span(remarks).subspan(first, count), ", "));
      }
      text += "\n";
    }
    return fmt::format("{}{}{}", text, indent(), is_cpp_ ? "}" : "]");
  }

  void write_literals() {
    Words items;
    Words values;
    for (std::int64_t i = 0; i < std::max<std::int64_t>(element_count(input_.shape), 1); ++i) {
      const std::uint64_t bits = element_count(input_.shape) == 0 ? 0 : bits_at(program(), i);
      items.push_back(fmt::format("{:#0{}x}", bits, 2 + 2 * bytes_of(input_.dtype)));
      values.push_back(is_integer(input_.dtype)
                           ? std::to_string(wrap_integer(input_.dtype, bits))
                           : fmt::format("{}", decode(program().format, bits)));
    }
    if (is_cpp_) {
      statement("const std::uint64_t bits[] = " + list(items, values));
      statement("return bits[i]");
    } else {
      statement(fmt::format("return np.array({}, np.uint64)[i]", list(items, values)));
    }
  }

  [[nodiscard]] std::string drawn() const {
    const ValueProgram& p = program();
    const auto arguments = [&](int count) {
      Words texts(count);
      std::ranges::transform(p.arguments, p.arguments + count, texts.begin(), real_literal);
      return fmt::format("{}", fmt::join(texts, ", "));
    };
    const std::string word = fmt::format("word({:#x}, i)", p.key);
    Words listed(p.list_size);
    std::ranges::transform(p.list, p.list + p.list_size, listed.begin(), real_literal);
    switch (p.pattern) {
      case Pattern::uniform:
      case Pattern::normal:
        return fmt::format("{}({}, {})", name_of(p.pattern), word, arguments(2));
      case Pattern::integers:
      case Pattern::indices:
        return fmt::format("whole({}, {})", word, arguments(2));
      case Pattern::wide:
        return fmt::format("wide({}, {})", word, arguments(3));
      case Pattern::sparse:
        return fmt::format("sparse({}, {})", word, arguments(4));
      case Pattern::bits:
        return is_integer(p.dtype) ? fmt::format("signed_bits({})", word)
                                   : fmt::format("decode({} >> {}, {})", word, 64 - p.format.width,
                                                 format_arguments(p.dtype));
      case Pattern::choice:
      case Pattern::nudged:
        return fmt::format("pick({}, ({} >> 32) * {} >> 32)", list(listed), word, p.list_size);
      case Pattern::list:
      case Pattern::distinct:
      case Pattern::offsets:
        return fmt::format("pick({}, i % {})", list(listed), p.list_size);
      case Pattern::cancelling:
        return fmt::format("cancelling(word({:#x}, start), position, {}, {})", p.key, arguments(1),
                           static_cast<std::int64_t>(p.arguments[1]));
      case Pattern::constant:
        break;
    }
    return arguments(1);
  }

  void write_place() {
    const auto step = [](const AxisOfIndex& axis) {
      return fmt::format("coordinate(i, {}, {})", axis.inner, axis.extent);
    };
    const ValueProgram& p = program();
    for (const AxisOfIndex& axis : std::span(p.repeated, p.repeated_count)) {
      statement(fmt::format("i = i - {} * {}", step(axis), axis.inner));
    }
    std::string start = "i";
    std::string position;
    for (const AxisOfIndex& axis : std::span(p.line, p.line_count)) {
      start += fmt::format(" - {} * {}", step(axis), axis.inner);
      position = position.empty()
                     ? step(axis)
                     : fmt::format("({}) * {} + {}", position, axis.extent, step(axis));
    }
    if (p.pattern == Pattern::cancelling) {
      define("start", start);
    }
    if (!position.empty()) {
      define("position", position);
    }
  }

  void write_patches(std::span<const Patch> patches, std::string_view place) {
    for (const Patch& patch : patches) {
      statement(fmt::format(
          "value = patched(value, {}, {}, {}, {})", place, patch.first, patch.last,
          is_integer(input_.dtype) ? std::to_string(static_cast<std::int64_t>(patch.value))
                                   : real_literal(patch.value)));
    }
  }

  void write_formula() {
    const ValueProgram& p = program();
    write_place();
    if (p.first_bits >= 0) {
      statement(fmt::format("return {:#x} + i", p.first_bits));
      return;
    }
    const bool rounds = is_integer(p.dtype) && p.pattern != Pattern::bits;
    const auto limit = [&](double sign) {
      return real_literal(static_cast<double>(to_integer(p, sign * 0x1p64, 0)));
    };
    define("value",
           rounds ? fmt::format("rounded({}, {}, {})", drawn(), limit(-1), limit(1)) : drawn());
    if (p.nudges) {
      statement(fmt::format("value = value + signed_bits(word({:#x}, i) % 5) - 2", p.key));
    }
    write_patches(std::span(p.along, p.along_count), "position");
    write_patches(std::span(p.at, p.at_count), "i");
    for (std::int64_t k = 0; k < p.unused_size; k += 2) {
      const Patch run{std::llround(p.unused[k]), std::llround(p.unused[k + 1]) - 1, std::nan("")};
      write_patches({&run, 1}, "i");
    }
    statement(is_integer(p.dtype)
                  ? "return value"
                  : fmt::format("return encode(value, {})", format_arguments(p.dtype)));
  }

  const Operand& input_;
  ValueSource source_;
  bool is_cpp_;
  std::string body_;
};

}  // namespace

std::string bits_function(const Case& test, const Operand& input, Language language) {
  return Writer(test, input, language).function();
}

std::string format_arguments(Dtype dtype) {
  return fmt::format("{}, {}", format_of(dtype).width, format_of(dtype).fraction_bits);
}

}  // namespace ulpfuzz
