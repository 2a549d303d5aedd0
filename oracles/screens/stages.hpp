// The kernels that work out one kept array, or judge one window of the output.
#pragma once

#include "oracles/screens/emitter.hpp"

namespace ulpfuzz::screens {

struct Launch {
  std::string source;  ///< It follows `prelude`.
  Arguments arguments = {};
  std::int64_t blocks = 0;
  double operations = 0;  ///< A rough count, in multiply-adds of f64.
};

/// The start of every kernel's source: the files of device/.
extern const std::string_view prelude;

class Stages {
 public:
  /// The scratch memory is free from `free_offset` on.
  Stages(Window& window, std::int64_t free_offset) : window_(window), free_offset_(free_offset) {}

  std::vector<Launch> judging(const Region& region, const Tensor& output);
  std::vector<Launch> keeping(int array, const Stored& stored);

  /// The scratch memory that the launches so far need for the states of segments.
  [[nodiscard]] std::int64_t partial_bytes() const { return partial_bytes_; }

 private:
  using Result = std::function<Code(Emitter&)>;

  std::vector<Launch> mapping(const Region& space, const Form& index, bool judges,
                              const Result& result);
  std::vector<Launch> folding(const Array& fold, const Region& space, std::int64_t offset);
  std::vector<Launch> scanning(int scan, const Region& space, const Form& index, bool judges,
                               const Result& result);
  Launch in_tiles(const Array& fold, const Region& space, unsigned rows, unsigned columns);
  Launch in_lines(const Array& fold, const Region& space);
  Launch joining(const Array& fold, std::int64_t lines, std::int64_t segments, std::int64_t offset);

  Window& window_;
  std::int64_t free_offset_;
  std::int64_t partial_bytes_ = 0;
};

/// The scan whose results the output takes element by element, or -1. It is then never stored.
int scan_of_result(const Program& program);

}  // namespace ulpfuzz::screens
