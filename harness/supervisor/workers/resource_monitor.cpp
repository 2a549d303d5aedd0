#include "harness/supervisor/workers/resource_monitor.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/util/text.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::array memories = {Memory::host, Memory::device};

/// A smaller change of memory use is noise.
constexpr std::int64_t least_rise = mebibyte / 4;
/// The high-water mark follows memory use down to within this distance. Another process's peak
/// would otherwise hide a leak for long after the peak has passed.
constexpr std::int64_t most_below_mark = 1024 * mebibyte;

/// A target is a suspect after this much growth in many rises. A few large rises are more likely to
/// be a library that loads, so they have to add up to several times as much.
constexpr std::int64_t suspect_bytes = 128 * mebibyte;
constexpr int many_rises = 32;
constexpr std::int64_t factor_for_few_rises = 8;
/// That limit doubles each time that the target is cleared, but must not overflow.
constexpr int most_limit_doublings = 20;

/// Only some cases may leak, so the leak check tries this many of the latest.
constexpr std::size_t kept_lines = 4;
/// A case that takes longer is not repeated.
constexpr double longest_call_seconds = 1;
/// A slow leak needs longer to show, so the patience of the check doubles with each clearing.
constexpr double first_patience_seconds = 0.25;
constexpr int most_patience_doublings = 3;
/// After a check that finds nothing, the next waits this many times as long as that check took. So
/// such checks take at most 5% of the run.
constexpr double wait_for_check_time = 20;

/// A worker is replaced once it has leaked `most_leaked`, or grown by `most_growth` for any reason.
/// The limits are generous, since a new worker has to compile its kernels again.
constexpr std::int64_t most_leaked = 256 * mebibyte;
constexpr std::int64_t most_growth = 2048 * mebibyte;
/// On the cpu device the growth limit follows `--max-memory`, but leaves this room for a framework.
constexpr std::int64_t least_growth_limit = 512 * mebibyte;
/// A large GPU can afford to lose more than `most_leaked`: its memory divided by this.
constexpr std::int64_t gpu_memory_for_leaks = 32;

/// A line or two for each call is no flood.
constexpr std::int64_t flood_bytes_a_case = 16 << 10;

constexpr std::size_t index_of(Memory memory) { return static_cast<std::size_t>(memory); }

}  // namespace

void ResourceMonitor::note(Notice notice) {
  if (std::ranges::none_of(notices_, [&](const Notice& other) {
        return other.kind == notice.kind && other.target == notice.target;
      })) {
    notices_.push_back(std::move(notice));
  }
}

bool ResourceMonitor::observe(const std::string& target, const std::string& line,
                              const Reply& reply) {
  if (const std::int64_t generation = client_.pool().generation(); generation != generation_) {
    generation_ = generation;
    gauges_ = {};
  }
  if (!reply.footprint) {
    return false;
  }
  for (const Memory memory : memories) {
    charge(target, line, reply, memory);
  }
  return has_outgrown_worker() ||
         std::ranges::any_of(records_[target].accounts,
                             [this](const Account& account) { return is_suspect(account); });
}

void ResourceMonitor::charge(const std::string& target, const std::string& line, const Reply& reply,
                             Memory memory) {
  const std::optional<std::int64_t> level = level_of(*reply.footprint, memory);
  if (!level) {
    return;
  }
  Gauge& gauge = gauges_.at(index_of(memory));
  if (!gauge.first) {
    gauge = {level, *level};
  }
  gauge.mark = std::min(gauge.mark, *level + most_below_mark);
  const std::int64_t rise = *level - gauge.mark;
  if (rise < least_rise) {
    return;
  }
  gauge.mark = *level;
  Account& account = records_[target].accounts.at(index_of(memory));
  gauge.leaked += account.leaks ? rise : 0;
  account.bytes += rise;
  ++account.rises;
  if (!target.empty() && reply.verdict && reply.verdict->outcome == Outcome::pass &&
      reply.verdict->target_seconds < longest_call_seconds) {
    std::erase(account.lines, line);
    account.lines.push_front(line);
    account.lines.resize(std::min(account.lines.size(), kept_lines));
  }
}

bool ResourceMonitor::is_suspect(const Account& account) const {
  const std::int64_t enough = suspect_bytes << std::min(account.clearings, most_limit_doublings);
  return !account.leaks && !account.lines.empty() &&
         account.bytes >= (account.rises >= many_rises ? enough : factor_for_few_rises * enough) &&
         Clock::now() >= next_test_;
}

// Growth on a GPU may be another process's, so only a confirmed leak counts there.
bool ResourceMonitor::has_outgrown_worker() const {
  const Gauge& host = gauges_.at(index_of(Memory::host));
  const DeviceInfo& device = client_.pool().capabilities().device;
  const std::int64_t growth =
      device.id == "cpu" ? std::clamp(device.memory, least_growth_limit, most_growth) : most_growth;
  return host.leaked > most_leaked || host.mark - host.first.value_or(host.mark) > growth ||
         gauges_.at(index_of(Memory::device)).leaked >
             std::max(most_leaked, device.memory / gpu_memory_for_leaks);
}

void ResourceMonitor::review(const TrialOptions& order, std::int64_t cases,
                             Clock::time_point deadline) {
  Record& record = records_[order.target];
  record.printed += client_.printed();
  record.cases += cases;
  if (!order.target.empty() && client_.printed() > 0 &&
      record.printed > std::max(flood_bytes, record.cases * flood_bytes_a_case)) {
    note({.kind = "flood",
          .target = order.target,
          .text = fmt::format("{} floods its output: it printed {} in its first {} case(s), which "
                              "slows it down",
                              order.target, spell_bytes(record.printed), record.cases)});
  }
  WorkerPool& pool = client_.pool();
  const auto is_same_worker = [&] { return pool.worker() && pool.generation() == generation_; };
  for (const Memory memory : memories) {
    if (Account& account = record.accounts.at(index_of(memory));
        is_same_worker() && is_suspect(account) && pause_for(0, deadline)) {
      try_suspect(order, account, memory, deadline);
    }
  }
  if (is_same_worker() && has_outgrown_worker()) {
    pool.replace_worker();
  }
}

void ResourceMonitor::try_suspect(const TrialOptions& order, Account& account, Memory memory,
                                  Clock::time_point deadline) {
  const Clock::time_point start = Clock::now();
  const double patience_seconds =
      first_patience_seconds * (1 << std::min(account.clearings, most_patience_doublings));
  for (const std::string& line : account.lines) {
    const auto [bytes, failure] =
        check_for_leak(client_, order, line, memory, patience_seconds, deadline);
    if (failure) {
      note({.level = Level::failure,
            .kind = "fails_when_repeated",
            .target = order.target,
            .text = fmt::format("{} passed '{}', and failed when that was repeated: {}: {}",
                                order.target, line, name_of(failure->symptom), failure->detail)});
      break;
    }
    if (bytes) {
      const bool on_host = memory == Memory::host;
      note(
          {.kind = on_host ? "leak" : "device_leak",
           .target = order.target,
           .text = fmt::format("{} leaks {} memory, so its worker is replaced as it grows: about "
                               "{} are lost in the two or three calls of {}",
                               order.target, on_host ? "host" : "GPU", spell_bytes(*bytes), line)});
      account.leaks = true;
      if (on_host) {
        client_.pool().replace_worker();  // For a GPU, the leak check has already done so.
      }
      return;
    }
  }
  account = {.clearings = account.clearings + 1};
  next_test_ = after(Clock::now(), wait_for_check_time * seconds_since(start));
}

}  // namespace ulpfuzz
