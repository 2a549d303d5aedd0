// All that the program prints. Results go to standard output, progress to standard error.
#pragma once

#include <string>
#include <string_view>

#include "harness/protocol/worker_status.hpp"

namespace ulpfuzz {

class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_bar(); }

  /// Flushes, so that a log has it even if the run is killed. Text from a plugin stays text:
  /// see `log_text`.
  void print(std::string_view text);
  void warn(std::string_view text);

  /// Why something could not be printed, as on a full disk. Empty if all was printed.
  [[nodiscard]] const std::string& write_error() const { return write_error_; }

  /// Whether it is time for `show_progress`.
  [[nodiscard]] bool wants_progress() const;

  /// A bar on a terminal; otherwise a plain line every few seconds.
  void show_progress(double fraction, std::string_view status);

 private:
  void clear_bar();

  bool is_terminal_;
  std::string write_error_;
  bool bar_is_shown_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point last_shown_ = started_;
};

}  // namespace ulpfuzz
