// Everything that the supervisor prints goes through `Console`. Results go to standard output, and
// warnings and progress to standard error.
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

  /// Escapes the text with `log_text`, since it can come from a plugin. Flushes, so that a log is
  /// complete even if the run is killed.
  void print(std::string_view text);
  void warn(std::string_view text);

  /// Why `print` failed, for example because the disk is full. Empty if it never failed.
  [[nodiscard]] const std::string& write_error() const { return write_error_; }

  /// Whether enough time has passed to call `show_progress` again.
  [[nodiscard]] bool wants_progress() const;

  /// Redraws the progress bar on a terminal. Anywhere else, prints a plain line.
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
