#include "harness/supervisor/workers/worker_process.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/util/errors.hpp"
#include "harness/supervisor/os/home.hpp"
#include "harness/supervisor/os/shell.hpp"
#include "reports/render/escape.hpp"

namespace ulpfuzz {
namespace {

/// Enough for a long traceback.
constexpr std::size_t kept_output = 16000;
/// Echoing stops after this many bytes, since a slow terminal would hold up the target.
constexpr std::int64_t echoed_output = 256 << 10;
constexpr int lifeline_descriptor = status_descriptor + 1;

/// Moves a descriptor above the fixed numbers at which the worker expects its descriptors.
Descriptor raised(int number) {
  const Descriptor original(number);
  Descriptor copy(number < 0 ? -1 : fcntl(number, F_DUPFD_CLOEXEC, lifeline_descriptor + 1));
  if (copy.get() < 0) {
    throw Unavailable("cannot connect to a worker: " + last_error());
  }
  return copy;
}

/// Has the kernel kill a process group when the other end of this pipe closes, as it does however
/// the supervisor dies. Unlike a parent-death signal, that reaches what the worker has forked.
void tie_lifeline(int read_end, pid_t group) {
  fcntl(read_end, F_SETOWN, -group);
  fcntl(read_end, F_SETSIG, SIGKILL);
  fcntl(read_end, F_SETFL, O_ASYNC);
}

/// The worker gets its own process group, so that Ctrl-C reaches only the supervisor.
pid_t spawn_worker(Words command, int socket, int worker_status, int output, int lifeline) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, channel_descriptor);
  posix_spawn_file_actions_adddup2(&actions, worker_status, status_descriptor);
  posix_spawn_file_actions_adddup2(&actions, lifeline, lifeline_descriptor);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t process = 0;
  errno =
      posix_spawn(&process, arguments.front(), &actions, &attributes, arguments.data(), environ);
  const std::string problem = errno == 0 ? "" : last_error();
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (!problem.empty()) {
    throw Unavailable(
        fmt::format("cannot start {}: {}; keep lib/ beside the program", command.front(), problem));
  }
  return process;
}

}  // namespace

Words python_command(const std::string& module) {
  const std::string start =
      "import sys; sys.path = [sys.argv.pop(), *filter(None, sys.path)]; "
      "from " +
      module + " import main; sys.path.append(sys.path.pop(0)); main()";
  const std::string chosen = environment_variable("ULPFUZZ_PYTHON");
  const std::string name = chosen.empty() ? "python3" : chosen;
  const std::optional<std::filesystem::path> python = find_program(name);
  if (!python) {
    throw Unavailable(name + " was not found; set ULPFUZZ_PYTHON to the interpreter to use");
  }
  const std::filesystem::path home = home_folder();
  for (const std::filesystem::path& package : {home, home / "python" / "ulpfuzz"}) {
    if (exists(package / "__init__.py")) {
      return {*python, "-u", "-c", start, package.parent_path()};
    }
  }
  throw Unavailable("this ulpfuzz was built without Python; `pip install .` gives one with it");
}

WorkerProcess::WorkerProcess(bool with_python, bool echo)
    : echo_(echo),
      status_file_(raised(memfd_create("ulpfuzz-flight", MFD_CLOEXEC))),
      worker_status_(map_worker_status(status_file_.get())) {
  const Words command = with_python ? python_command("ulpfuzz._worker") : Words{worker_program()};
  std::array<int, 2> sockets = {-1, -1};
  std::array<int, 2> pipes = {-1, -1};
  std::array<int, 2> lifeline = {-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0 ||
      pipe2(pipes.data(), O_CLOEXEC) != 0 || pipe2(lifeline.data(), O_CLOEXEC) != 0) {
    throw Unavailable("cannot connect to a worker: " + last_error());
  }
  channel_ = Channel(Descriptor(sockets[0]));
  output_pipe_ = Descriptor(pipes[0]);
  fcntl(output_pipe_.get(), F_SETFL, O_NONBLOCK);
  lifeline_ = Descriptor(lifeline[1]);
  const Descriptor tied_end = raised(lifeline[0]);
  process_ = spawn_worker(command, raised(sockets[1]).get(), status_file_.get(),
                          raised(pipes[1]).get(), tied_end.get());
  tie_lifeline(tied_end.get(), process_);
}

bool WorkerProcess::read_output() {
  std::array<char, 1 << 16> block;
  const ssize_t count = read(output_pipe_.get(), block.data(), block.size());
  if (count == 0) {
    output_pipe_ = Descriptor();
  }
  if (count <= 0) {
    return false;
  }
  if (echo_ && printed_ < echoed_output) {
    std::fputs(log_text({block.data(), static_cast<std::size_t>(count)}).c_str(), stderr);
    if (printed_ + count >= echoed_output) {
      std::fputs("\nulpfuzz: the rest of what the target prints is not shown\n", stderr);
    }
  }
  printed_ += count;
  const std::size_t kept = std::min<std::size_t>(count, kept_output);
  output_.erase(0, output_.size() - std::min(output_.size(), kept_output - kept));
  output_.append(block.data() + count - kept, kept);
  return true;
}

// Bounded, since a thread or a child of the target may print without end.
void WorkerProcess::drain_output() {
  constexpr int most_blocks = 16;
  for (int block = 0; block < most_blocks && read_output(); ++block) {
  }
}

void WorkerProcess::forget_output() {
  output_.clear();
  printed_ = 0;
}

bool WorkerProcess::wait(int milliseconds) {
  std::array<pollfd, 2> watched = {
      {{channel_.descriptor(), POLLIN, 0}, {output_pipe_.get(), POLLIN, 0}}};
  poll(watched.data(), watched.size(), milliseconds);
  if (watched[1].revents != 0) {
    read_output();
  }
  // A child of the worker may keep the channel open after the worker dies. The second poll catches
  // a message that the worker sent just before it died.
  if (watched[0].revents == 0 && has_gone() && poll(watched.data(), 1, 0) == 0) {
    return false;
  }
  return watched[0].revents == 0 || channel_.pull();
}

void WorkerProcess::interrupt() const { ::kill(-process_, SIGINT); }

// A process that is already on its way out keeps its own status.
void WorkerProcess::kill() const {
  if (!status_) {
    ::kill(-process_, SIGKILL);
    ::kill(process_, SIGKILL);  // It may have left its group.
  }
}

// The worker is not reaped here, so that its process id cannot pass to another process before
// `stop`.
bool WorkerProcess::has_gone() const {
  siginfo_t info{};
  return status_ || waitid(P_PID, process_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

int WorkerProcess::stop() {
  if (!status_) {
    kill();
    int status = 0;
    while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
    }
    status_ = status;
    drain_output();
  }
  return *status_;
}

std::string describe_status(int status) {
  if (WIFSIGNALED(status)) {
    return fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
  }
  return fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace ulpfuzz
