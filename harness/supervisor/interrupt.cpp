#include "harness/supervisor/interrupt.hpp"

#include <csignal>

namespace ulpfuzz {
namespace {

volatile std::sig_atomic_t interrupted = 0;

}  // namespace

void catch_interrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int /*number*/) { interrupted = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // A reader that leaves, as `head` does, must not cost the report.
  action.sa_flags = 0;
  action.sa_handler = [](int /*number*/) {};
  sigaction(SIGPIPE, &action, nullptr);
}

bool was_interrupted() { return interrupted != 0; }

}  // namespace ulpfuzz
