#include "harness/worker/trial/dump.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <fstream>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/errors.hpp"
#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "oracles/judge.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;

/// The bytes before the header: the magic string, the version and the length.
constexpr std::int64_t preamble = 10;

/// Version 1.0 of the .npy format.
class NpyFile {
 public:
  NpyFile(const fs::path& path, Dtype dtype, const Shape& shape)
      : file_(path),
        dtype_(dtype),
        widened_(!is_integer(dtype) && bytes_of(dtype) <= 2 && dtype != Dtype::f16) {
    const char kind = is_integer(dtype) ? (dtype == Dtype::u8 ? 'u' : 'i') : 'f';
    std::string header =
        fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': (", kind, width());
    for (const std::int64_t extent : shape) {
      header += fmt::format("{}, ", extent);
    }
    header += ")}";
    data_offset_ = divide_up(preamble + std::ssize(header) + 1, 64) * 64;
    header.resize(data_offset_ - preamble, ' ');
    header.back() = '\n';
    file_.append(fmt::format("\x93NUMPY\x01{}{}{}{}", '\0', static_cast<char>(header.size() % 256),
                             static_cast<char>(header.size() / 256), header));
  }

  /// Takes elements in the operand's own dtype. Thread-safe.
  void write(const Range& range, const void* packed) const {
    std::vector<float> floats;
    if (widened_) {
      with_word_of(dtype_, [&]<class Word>(Word) {
        for (const Word bits : std::span(static_cast<const Word*>(packed), range.count)) {
          floats.push_back(static_cast<float>(decode(format_of(dtype_), bits)));
        }
      });
      packed = floats.data();
    }
    file_.write_at(data_offset_ + range.first * width(),
                   {static_cast<const char*>(packed), std::size_t(range.count * width())});
  }

 private:
  [[nodiscard]] int width() const { return widened_ ? 4 : bytes_of(dtype_); }

  OutputFile file_;
  Dtype dtype_;
  bool widened_;
  std::int64_t data_offset_ = 0;
};

/// `produce(range, thread, write)` calls `write` with the range's packed elements.
template <class Produce>
void dump_operand(const fs::path& folder, const Operand& operand, Executor& executor,
                  Produce produce) {
  const NpyFile file(folder / (operand.name + ".npy"), operand.dtype, operand.shape);
  const std::int64_t count = element_count(operand.shape);
  executor.for_each(divide_up(count, max_box_elements), [&](std::int64_t task, int thread) {
    const std::int64_t first = task * max_box_elements;
    const Range range{first, std::min(max_box_elements, count - first)};
    produce(range, thread, [&](const void* packed) { file.write(range, packed); });
  });
}

/// NumPy ends a header with `), }`, so a header that ends with `)}` is one of `NpyFile`'s.
void require_no_user_file(const fs::path& path) {
  std::string header;
  std::ifstream file(path);
  std::getline(file.ignore(preamble), header, '}');
  if (std::error_code error; exists(fs::symlink_status(path, error)) &&
                             !(header.starts_with("{'descr': '<") && header.ends_with(')'))) {
    throw UsageError(
        fmt::format("--dump: {} was not written by ulpfuzz, and would be lost; name another folder",
                    path.string()));
  }
}

/// Files of an earlier dump count as room, since they are replaced.
void require_room(const fs::path& folder, const Case& test) {
  std::error_code error;
  const std::uintmax_t free = fs::space(folder, error).available;
  std::int64_t needed = 0;
  const auto add = [&](const std::string& name, std::int64_t bytes) {
    const std::uintmax_t old = fs::file_size(folder / (name + ".npy"), error);
    needed += bytes - (error ? 0 : static_cast<std::int64_t>(old));
  };
  for (const Operand& input : test.inputs) {
    add(input.name, element_count(input.shape) * bytes_of(input.dtype));
  }
  for (const Operand& output : test.outputs) {
    add(output.name + "_exact", element_count(output.shape) * bytes_of(Dtype::f64));
  }
  if (std::cmp_greater(needed, free)) {
    throw UsageError(fmt::format(
        "the dump needs at least {}, and {} has {} free; dump a smaller case", spell_bytes(needed),
        folder.string(), spell_bytes(static_cast<std::int64_t>(free))));
  }
}

}  // namespace

void dump_problem(const fs::path& folder, const Problem& problem, const CaseInputs& inputs) {
  make_folder(folder);
  const Case& test = problem.test;
  for (const Operand& input : test.inputs) {
    require_no_user_file(folder / (input.name + ".npy"));
  }
  for (const Operand& output : test.outputs) {
    require_no_user_file(folder / (output.name + ".npy"));
    require_no_user_file(folder / (output.name + "_exact.npy"));
  }
  require_room(folder, test);
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    dump_operand(folder, test.inputs[i], problem.executor, [&](Range range, int, auto write) {
      std::vector<std::int64_t> indices(range.count);
      std::iota(indices.begin(), indices.end(), range.first);
      std::vector<std::byte> packed(range.count * bytes_of(test.inputs[i].dtype));
      inputs.sources()[i].read_bits(indices, packed.data());
      write(packed.data());
    });
  }
  std::vector<NpyFile> files;
  for (const Operand& output : test.outputs) {
    fs::remove(folder / (output.name + ".npy"));  // or a crash would leave an older one here
    files.emplace_back(folder / (output.name + "_exact.npy"),
                       is_integer(output.dtype) ? Dtype::i64 : Dtype::f64, output.shape);
  }
  Problem whole = problem;
  whole.may_sample = false;
  write_exact(whole, [&](int output, const Range& range, const void* values) {
    files[output].write(range, values);
  });
}

std::string first_values(const Problem& problem) {
  static constexpr std::int64_t most = 16;
  const auto shown = [](const Operand& operand) {
    return std::min(element_count(operand.shape), most);
  };
  const auto line = [](const std::string& name, const Operand& operand, const auto& values) {
    const bool is_cut = element_count(operand.shape) > most;
    return fmt::format("\n  {} = {}{}", name, fmt::join(values, ", "), is_cut ? ", ..." : "");
  };
  const auto with_number = [](const Operand& operand, auto visit) {
    return is_integer(operand.dtype) ? visit(std::int64_t{}) : visit(double{});
  };
  const Case& test = problem.test;
  std::string text = "--dump writes every value";
  for (int i = 0; i < std::ssize(test.inputs); ++i) {
    text += with_number(test.inputs[i], [&]<class Number>(Number) {
      Shape indices(shown(test.inputs[i]));
      std::iota(indices.begin(), indices.end(), 0);
      std::vector<Number> values(indices.size());
      problem.inputs.read(i, indices, values.data());
      return line(test.inputs[i].name, test.inputs[i], values);
    });
  }
  std::vector<std::array<std::uint64_t, most>> exact(test.outputs.size());
  write_exact(problem, [&](int output, const Range& range, const void* values) {
    if (range.first < most) {
      std::memcpy(&exact[output][range.first], values,
                  std::min(range.count, most - range.first) * sizeof(std::uint64_t));
    }
  });
  for (std::size_t i = 0; i < test.outputs.size(); ++i) {
    text += with_number(test.outputs[i], [&]<class Number>(Number) {
      const auto values = std::bit_cast<std::array<Number, most>>(exact[i]);
      return line("exact " + test.outputs[i].name, test.outputs[i],
                  std::span(values).first(shown(test.outputs[i])));
    });
  }
  return text;
}

void dump_outputs(const fs::path& folder, const Problem& problem, Outputs& outputs) {
  for (int i = 0; i < std::ssize(problem.test.outputs); ++i) {
    dump_operand(folder, problem.test.outputs[i], problem.executor,
                 [&](Range range, int thread, auto write) {
                   write(outputs.fetch(thread, i, {range.first, range.count}));
                 });
  }
}

}  // namespace ulpfuzz
