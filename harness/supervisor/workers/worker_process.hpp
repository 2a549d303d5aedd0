// One worker as a child process: starting it, reading its output, and killing it.
//
// The supervisor has three links to a worker. Messages go over a socket, the worker's standard
// output and error come through a pipe, and `WorkerStatus` is a page of memory that both processes
// map.
#pragma once

#include <optional>
#include <string>

#include <sys/types.h>

#include "harness/protocol/channel.hpp"
#include "harness/protocol/worker_status.hpp"

namespace ulpfuzz {

/// The worker and its children form a process group. The group is killed when this object is
/// destroyed, or when the supervisor dies.
class WorkerProcess {
 public:
  /// With `echo`, the worker's output goes to standard error. The last of it is always kept.
  WorkerProcess(bool with_python, bool echo);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { stop(); }

  [[nodiscard]] Channel& channel() { return channel_; }
  [[nodiscard]] WorkerStatus& worker_status() { return *worker_status_; }

  /// Waits briefly for bytes on the channel, and reads the worker's output. Returns false once the
  /// worker has gone.
  bool wait(int milliseconds = 50);

  /// Sends SIGINT, which lets Python remove its lock files and print a traceback.
  void interrupt() const;

  /// Kills the worker and its children. Their memory is not free until `has_gone`.
  void kill() const;
  [[nodiscard]] bool has_gone() const;

  /// Kills the worker, waits for it, and returns the status from `waitpid`.
  int stop();

  /// Reads what the worker has printed so far.
  void drain_output();

  [[nodiscard]] const std::string& last_output() const { return output_; }
  /// The bytes since `forget_output`.
  [[nodiscard]] std::int64_t printed() const { return printed_; }
  void forget_output();

 private:
  bool read_output();

  bool echo_;
  Descriptor status_file_;
  std::unique_ptr<WorkerStatus, Unmap> worker_status_;
  Channel channel_{Descriptor()};
  Descriptor output_pipe_;
  Descriptor lifeline_;
  std::string output_;
  std::int64_t printed_ = 0;
  pid_t process_ = 0;
  std::optional<int> status_;
};

/// "was killed by signal 11 (Segmentation fault)", or "exited with status 0".
std::string describe_status(int status);

/// Returns a command that calls `main` of a module in this build's Python package, even if the
/// interpreter has another ulpfuzz installed. Arguments go before the last word. Throws
/// Unavailable.
std::vector<std::string> python_command(const std::string& module);

}  // namespace ulpfuzz
