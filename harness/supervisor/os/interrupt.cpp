#include "harness/supervisor/os/interrupt.hpp"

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
  action.sa_flags = 0;
  // A terminal that closes may send it twice. Under nohup it stays ignored.
  if (struct sigaction old = {};
      sigaction(SIGHUP, nullptr, &old) == 0 && old.sa_handler != SIG_IGN) {
    sigaction(SIGHUP, &action, nullptr);
  }
  // Neither a reader that leaves, as `head` does, nor `ulimit -f` must cost the findings.
  action.sa_handler = [](int /*number*/) {};
  sigaction(SIGPIPE, &action, nullptr);
  sigaction(SIGXFSZ, &action, nullptr);
}

void interrupt_run() { interrupted = 1; }

bool was_interrupted() { return interrupted != 0; }

}  // namespace ulpfuzz
