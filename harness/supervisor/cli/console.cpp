#include "harness/supervisor/cli/console.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/util/files.hpp"
#include "reports/render/escape.hpp"

namespace ulpfuzz {
namespace {

bool write(std::FILE* stream, std::string_view text) {
  const bool is_whole = std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  return std::fflush(stream) == 0 && is_whole;
}

bool can_redraw() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Console::Console() : is_terminal_(can_redraw()) {}

void Console::print(std::string_view text) {
  clear_bar();
  // A closed pipe is not an error: a reader such as `head` has read all that it wants.
  if (!write(stdout, log_text(text)) && errno != EPIPE) {
    write_error_ = last_error();
  }
}

void Console::warn(std::string_view text) {
  clear_bar();
  write(stderr, log_text(fmt::format("ulpfuzz: {}\n", text)));
}

bool Console::wants_progress() const {
  // In a log, the interval grows with the time so far, so that a long run prints few lines.
  const double interval = is_terminal_ ? 0.1 : std::max(5.0, seconds_since(started_) / 20);
  return seconds_since(last_shown_) >= interval;
}

void Console::show_progress(double fraction, std::string_view status) {
  constexpr int bar_width = 20;
  last_shown_ = Clock::now();
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string text = fmt::format("{:3.0f}% {}", 100 * fraction, log_text(status));
  if (!is_terminal_) {
    write(stderr, text + "\n");
    return;
  }
  const std::string done(static_cast<std::size_t>(fraction * bar_width), '#');
  const std::string line = fmt::format("[{:.<{}}] {}", done, bar_width, text);
  write(stderr, fmt::format("\r{}\x1b[K", line.substr(0, terminal_width() - 1)));
  bar_is_shown_ = true;
}

void Console::clear_bar() {
  if (bar_is_shown_) {
    write(stderr, "\r\x1b[K");
    bar_is_shown_ = false;
  }
}

}  // namespace ulpfuzz
