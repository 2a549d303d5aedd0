// The signals and limits of a worker's process.
#pragma once

#include <csignal>
#include <cstdio>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/protocol/channel.hpp"
#include "harness/worker/memory/heap.hpp"

namespace ulpfuzz {

/// Installs a SIGSEGV handler that records the fault's address for the supervisor. The handler runs
/// only once, so the process dies when the faulting instruction is retried.
inline void note_fault_addresses(WorkerStatus& worker_status, Heap*& heap) {
  static WorkerStatus* const status_for_signals = &worker_status;
  static Heap** const heap_for_signals = &heap;
  struct sigaction action = {};
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  action.sa_sigaction = [](int number, siginfo_t* info, void* /*context*/) {
    if (info->si_code > 0) {
      status_for_signals->fault_address = reinterpret_cast<std::int64_t>(info->si_addr);
      if (*heap_for_signals != nullptr) {
        (*heap_for_signals)->note_fault(*status_for_signals);
      }
    } else {
      raise(number);  // The signal came from kill(), so no instruction will raise it again.
    }
  };
  sigaction(SIGSEGV, &action, nullptr);
}

inline void prepare_process() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If the supervisor died before that call, no signal will come. Check for a closed socket.
  if (pollfd peer{channel_descriptor, 0, 0}; poll(&peer, 1, 0) > 0) {
    _exit(0);
  }
  const rlimit no_core_files{0, 0};  // They would be as large as the tensors.
  setrlimit(RLIMIT_CORE, &no_core_files);
  fcntl(channel_descriptor, F_SETFD, FD_CLOEXEC);
  setvbuf(stdout, nullptr, _IOLBF, 0);
}

}  // namespace ulpfuzz
