// A worker, as the operating system sees it.
#pragma once

#include <optional>
#include <string>

#include <sys/types.h>

#include "harness/protocol/channel.hpp"
#include "harness/protocol/worker_status.hpp"

namespace ulpfuzz {

/// The worker and what it starts form a process group, which ends with this object or this process.
class WorkerProcess {
 public:
  /// With `echo`, what the worker prints goes to standard error; either way its end is kept.
  WorkerProcess(bool with_python, bool echo);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { stop(); }

  [[nodiscard]] Channel& channel() { return channel_; }
  [[nodiscard]] WorkerStatus& worker_status() { return *worker_status_; }

  /// Waits briefly for bytes on the channel, and takes in what the worker prints. False once the
  /// worker has gone.
  bool wait(int milliseconds = 50);

  /// As Ctrl-C would, which lets Python remove its lock files and say where it was.
  void interrupt() const;

  /// Kills it and what it started. Its memory is not free until it has gone.
  void kill() const;
  [[nodiscard]] bool has_gone() const;

  /// Kills, waits, and gives the status from `waitpid`.
  int stop();

  /// Takes in what it has printed so far.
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

/// Calls `main` of a module of this very build's package, whatever else the interpreter has
/// installed. Arguments go before the last word. Throws Unavailable.
std::vector<std::string> python_command(const std::string& module);

}  // namespace ulpfuzz
