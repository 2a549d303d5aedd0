#include "harness/worker/worker.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

#include "core/util/text.hpp"
#include "generators/values/source.hpp"
#include "harness/protocol/channel.hpp"
#include "harness/worker/bench/bench_request.hpp"
#include "harness/worker/bench/calibration.hpp"
#include "harness/worker/loaded_files.hpp"
#include "harness/worker/memory/memory_meter.hpp"
#include "harness/worker/process.hpp"
#include "harness/worker/screen/compiler.hpp"
#include "harness/worker/thread_pool.hpp"
#include "harness/worker/trial/grouping.hpp"
#include "harness/worker/trial/operands.hpp"
#include "harness/worker/trial/trial.hpp"
#include "oracles/catalogue.hpp"
#include "reports/model/records.hpp"

namespace ulpfuzz {
namespace {

Heap* heap_for_frameworks = nullptr;
Device* device_for_frameworks = nullptr;

class Worker {
 public:
  Worker(const Setup& setup, const PythonLoader& load_python, WorkerStatus& worker_status)
      : worker_status_(worker_status), pool_(setup.jobs, worker_status.cancelled) {
    open_device(setup.device);
    DeviceInfo& device = capabilities_.device;
    device.memory = setup.max_memory > 0 ? setup.max_memory : device.memory;
    if (device.kind() == "cpu") {
      device.name += fmt::format(", emulating {}-wide waves", setup.wave_width);
    }
    arena_.emplace(*device_, device.memory);
    device.screens = screener_.emplace(*device_, setup, device, pool_).is_on();
    // A group judges on the host, and saves only waits, of which the cpu device has none.
    grouping_.emplace(
        setup.batching == "on" ||
        (setup.batching == "auto" && device_->has_streams() && setup.oracle != "device"));
    // Never freed: a framework's threads may release memory even after loading has failed.
    heap_for_frameworks = new Heap(*device_);
    device_for_frameworks = device_.get();
    const auto open_python = [&](const std::string& name) -> const ulpfuzz_plugin& {
      return load_python({name, device.id, !setup.unfenced});
    };
    take_loaded_files();  // Discard the worker's and the driver's own libraries.
    plugins_ = load_plugins(setup, device.kind(), open_python, worker_status);
    capabilities_.loaded_files = take_loaded_files();
    capabilities_.signatures = op_signatures();
    device.versions.merge(plugins_.versions);
    device.jobs = pool_.threads();
    device.peak_bytes_per_second = device_->limits().bytes_per_second;
    for (const LoadedTarget& target : plugins_.targets) {
      capabilities_.targets.push_back(target.info);
    }
    meter_.emplace(*device_, worker_status);
  }

  [[nodiscard]] const Capabilities& capabilities() const { return capabilities_; }

  /// Sends the replies to one batch. Returns false if the worker has to exit.
  bool serve(Batch batch, Channel& channel) {
    if (batch.weigh) {
      return channel.send(Reply{.footprint = meter_->weigh()});
    }
    if (batch.bench_request) {
      Reply reply = answer(*batch.bench_request);
      reply.footprint = reply.retiring ? std::nullopt : meter_->glance();
      std::fflush(stdout);
      return channel.send(reply) && !reply.retiring;
    }
    largest_map_ = 0;
    for (std::span<const std::string> lines = batch.cases; !lines.empty();) {
      std::vector<GroupOutcome::OfCase> group(1);
      Reply reply = guarded([&] { return run_together(batch, lines, group); });
      reply.group = worker_status_.group.exchange(0);
      if (reply.retiring) {
        channel.send(reply);
        return false;
      }
      bool has_failed = false;
      for (GroupOutcome::OfCase& grouped : group) {
        if (!grouped.pass && !channel.flush()) {
          return false;
        }
        reply = grouped.pass             ? Reply{std::move(grouped.pass)}
                : worker_status_.pausing ? Reply{}
                                         : answer(batch.order, lines.front());
        lines = lines.subspan(1);
        if (reply.verdict && reply.verdict->outcome == Outcome::pass && grouped.failure &&
            !has_failed) {
          reply.verdict = std::move(grouped.failure);
          reply.verdict->detail += only_in_a_group;
        }
        has_failed = has_failed || (reply.verdict && reply.verdict->outcome == Outcome::fail);
        queue(reply, batch.order, channel);
        if (!reply.verdict || reply.retiring) {
          return channel.flush() && !reply.retiring;
        }
      }
      if (!channel.flush()) {
        return false;
      }
    }
    return true;
  }

 private:
  /// Runs the first few of some cases as a group, if they are fit for that, and sets an outcome for
  /// each. The reply is empty unless the device is lost.
  Reply run_together(const Batch& batch, std::span<const std::string> lines,
                     std::vector<GroupOutcome::OfCase>& group) {
    const LoadedTarget& target = target_named(batch.order.target);
    const std::size_t size =
        batch.may_group && lines.size() > 1 && !worker_status_.pausing
            ? std::min(grouping_->size_for(context(), target.info, batch.order), lines.size())
            : 0;
    if (size < 2) {
      return {};
    }
    std::vector<Case> cases(size);
    pool_.for_each(std::ssize(cases),
                   [&](std::int64_t i, int /*thread*/) { cases[i] = case_for(target, lines[i]); });
    Reply reply;
    worker_status_.group = static_cast<int>(size);
    try {
      group = grouping_->run(context(), pool_, target, std::move(cases), batch.order);
    } catch (const DeviceFault& fault) {
      reply = {.verdict = Verdict::failure(fault.symptom(), fault.what()), .retiring = true};
    }
    return reply;
  }

  void queue(Reply& reply, TrialOptions& order, Channel& channel) {
    reply.footprint = reply.retiring ? std::nullopt : meter_->glance();
    reply.loaded_files = take_loaded_files();
    reply.unscreened = screener_->take_complaint();
    // Among passing cases, the supervisor keeps only the error map of the largest. Sending the
    // others would waste time.
    if (reply.verdict && reply.verdict->outcome == Outcome::pass) {
      ErrorMap& map = reply.verdict->error_map;
      if (const std::int64_t elements = map.elements; elements < largest_map_) {
        map = {};
      } else {
        largest_map_ = elements;
      }
    }
    if (reply.verdict && reply.verdict->outcome != Outcome::skipped) {
      order.records = largest_of(order.records.value_or(Errors{}), reply.verdict->errors);
    }
    std::fflush(stdout);
    channel.queue(reply);
  }

  [[nodiscard]] Case case_for(const LoadedTarget& target, const std::string& line) const {
    return with_optional_outputs(parse_case(line, capabilities_.signatures), target.info,
                                 find_signature(capabilities_.signatures, target.info.op));
  }

  void open_device(const std::string& name) {
    std::string why_not_cuda;
    if (name != "cpu") {
      try {
        const std::size_t colon = name.find(':');
        const auto ordinal = colon == std::string::npos ? 0 : parse_integer(name.substr(colon + 1));
        device_ = open_cuda_device(static_cast<int>(ordinal), pool_.threads());
      } catch (const Unavailable& error) {
        if (name != "auto") {
          throw Unavailable(std::string(error.what()) + "; --device cpu runs without a GPU");
        }
        why_not_cuda = error.what();
      }
    }
    if (!device_) {
      device_ = open_cpu_device(pool_);
    }
    capabilities_.device = device_->info();
    capabilities_.device.why_not_cuda = why_not_cuda;
  }

  WorkerContext context() {
    return {*device_,          arena_.value(), *heap_for_frameworks, pool_,
            screener_.value(), worker_status_, compiled_forms_};
  }

  [[nodiscard]] const LoadedTarget& target_named(const std::string& name) const {
    const auto target = std::ranges::find_if(
        plugins_.targets, [&](const LoadedTarget& one) { return one.info.name == name; });
    if (target == plugins_.targets.end()) {
      throw UsageError("the target " + name + " has left its plugin during the run");
    }
    return *target;
  }

  Reply answer(const TrialOptions& order, const std::string& line) {
    return guarded([&] {
      const LoadedTarget& target = target_named(order.target);
      Case test = case_for(target, line);
      if (const std::optional<std::string> refusal = settle_operands(test)) {
        return Reply{Verdict::skip(std::string(outside_the_domain), *refusal)};
      }
      if (test.poisons_unused) {
        find_unused(test, CaseInputs(test), pool_);
      }
      // A case that fits the device must not lack the memory that groups have kept.
      if (storage_bytes(test) > arena_->limit() / 4) {
        grouping_->unmap();
      }
      Reply reply = run_trial(context(), target, test, order);
      if (reply.verdict) {
        grouping_->note(target.info, test, *reply.verdict);
      }
      if (test.poisons_unused && reply.verdict && reply.verdict->outcome == Outcome::fail) {
        std::ranges::transform(test.inputs, std::back_inserter(reply.verdict->unused),
                               &Operand::unused);
      }
      reply.short_of_memory = is_short_of_memory(reply, test, target.info);
      return reply;
    });
  }

  bool is_short_of_memory(const Reply& reply, const Case& test, const TargetInfo& target) {
    if (!reply.verdict || reply.verdict->outcome == Outcome::pass) {
      return false;
    }
    if (reply.verdict->outcome == Outcome::skipped) {
      return reply.verdict->reason == no_room &&
             arena_->bytes_for(test, target.domain.alignment) <= arena_->limit();
    }
    if (reply.verdict->symptom == Symptom::error) {
      meter_->free_on_device();
    } else if (!reply.retiring) {
      return false;
    }
    return worker_status_.was_starved(arena_->limit());
  }

  Reply answer(const BenchRequest& bench_request) {
    return guarded([&]() -> Reply {
      if (bench_request.bench_targets.empty()) {
        return {.calibration = calibrate(context())};
      }
      std::vector<const LoadedTarget*> targets;
      for (const BenchTarget& bench_target : bench_request.bench_targets) {
        targets.push_back(&target_named(bench_target.target));
      }
      Case test = parse_case(bench_request.line, capabilities_.signatures);
      if (const std::optional<std::string> refusal = settle_operands(test)) {
        return {Verdict::skip(std::string(outside_the_domain), *refusal)};
      }
      return run_bench_request(context(), targets, test, bench_request);
    });
  }

  template <class Work>
  Reply guarded(Work work) {
    try {
      pool_.check();
      return work();
    } catch (const Interrupted&) {
      return {};
    } catch (const UsageError& error) {
      return {.retiring = true, .usage_error = error.what()};
    } catch (const std::bad_alloc&) {
      return {.verdict = Verdict::skip(std::string(no_room), "the worker itself ran out of it"),
              .retiring = true,
              .short_of_memory = true};
    } catch (const std::exception& error) {
      return {Verdict::skip(std::string(own_fault), error.what()), true};
    }
  }

  WorkerStatus& worker_status_;
  ThreadPool pool_;
  std::unique_ptr<Device> device_;
  std::optional<Arena> arena_;
  std::optional<Screener> screener_;
  std::optional<Grouping> grouping_;
  std::optional<MemoryMeter> meter_;
  Plugins plugins_;
  Capabilities capabilities_;
  std::unordered_set<std::uint64_t> compiled_forms_;
  std::int64_t largest_map_ = 0;  ///< The elements of the largest error map of this batch.
};

[[noreturn]] void finish() {
  std::fflush(stdout);
  _exit(0);
}

[[noreturn]] void serve(Channel& channel, const PythonLoader& load_python,
                        WorkerStatus& worker_status) {
  std::optional<Worker> worker;
  Greeting greeting;
  try {
    greeting.capabilities =
        worker.emplace(channel.receive<Setup>().value(), load_python, worker_status).capabilities();
  } catch (const UsageError& error) {
    greeting.usage_error = error.what();
  } catch (const std::exception& error) {
    greeting.unavailable = error.what();
  }
  if (!channel.send(greeting) || !worker) {
    finish();
  }
  for (auto batch = channel.receive<Batch>(); batch && worker->serve(std::move(*batch), channel);) {
    batch = channel.receive<Batch>();
  }
  finish();
}

}  // namespace

std::vector<double> values_of_input(const Case& test, int input) {
  const ValueSource source(test, test.inputs.at(input));
  std::vector<double> values(element_count(test.inputs[input].shape));
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const Dtype dtype = test.inputs[input].dtype;
    const std::uint64_t bits = bits_at(source.program(), i);
    values[i] = is_integer(dtype) ? static_cast<double>(wrap_integer(dtype, bits))
                                  : decode(format_of(dtype), bits);
  }
  return values;
}

std::vector<Signature> define_ops(const std::vector<Definition>& definitions) {
  std::ranges::for_each(definitions, define_op);
  return op_signatures();
}

void* allocate_for_framework(std::int64_t bytes) {
  try {
    return heap_for_frameworks->allocate(bytes);
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(refusal_of(bytes));
  }
}

void* allocate_for_framework_if_fenced(std::int64_t bytes) {
  return heap_for_frameworks->allocate_if_fenced(bytes);
}

bool release_for_framework(void* address) { return heap_for_frameworks->release(address); }

std::int64_t size_of_fenced_block(const void* address) {
  return heap_for_frameworks->size_of(address);
}

void make_inputs_ready_for(std::optional<void*> stream) {
  if (stream != device_for_frameworks->stream()) {
    device_for_frameworks->end_stall();
  }
}

void note_loaded_file(const std::string& path) { add_loaded_file(path); }

bool ulpfuzz_is_timing() { return is_benchmarking(); }

int run_worker_program(const std::vector<std::string>& arguments) {
  if (arguments.size() > 3 && arguments.front() == compile_screen_word) {
    return compile_screen(std::span(arguments).subspan(1));
  }
  serve_supervisor({});
}

void serve_supervisor(const PythonLoader& load_python) {
  prepare_process();
  Channel channel{Descriptor(channel_descriptor)};
  const auto worker_status = map_worker_status(status_descriptor);
  note_fault_addresses(*worker_status, heap_for_frameworks);
  serve(channel, load_python, *worker_status);
}

}  // namespace ulpfuzz
