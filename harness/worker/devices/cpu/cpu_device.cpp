// The cpu device. Its buffers are in host memory, and fibers.hpp emulates its kernel launches.
#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include <fmt/format.h>
#include <unistd.h>

#include "core/util/vector_loop.hpp"
#include "harness/protocol/worker_status.hpp"
#include "harness/worker/devices/cpu/emulated_screen.hpp"
#include "harness/worker/devices/cpu/fibers.hpp"
#include "harness/worker/devices/cpu/host.hpp"
#include "harness/worker/devices/cpu/region.hpp"

namespace ulpfuzz {
namespace {

/// Buffers are filled and inspected in stretches whose scratch arrays fit in the L1 cache.
constexpr int stretch_slots = 1024;

/// A thread takes this many slots at a time, so that a small buffer wakes no other thread.
constexpr std::int64_t task_slots = std::int64_t{1} << 17;

/// A case may take this many tenths of the available memory. The rest is left for the machine's
/// other work, because Linux kills processes when memory runs out.
constexpr std::int64_t usable_tenths_of_memory = 6;

/// What `fill` puts in up to `stretch_slots` slots.
template <class Word>
struct Stretch {
  std::array<std::int64_t, stretch_slots> index;  ///< -1 for a canary.
  std::array<Word, stretch_slots> word;
  bool has_elements;

  /// Without `elements`, only the canaries' words are set.
  Stretch(const Buffer& buffer, std::int64_t first, int count, bool elements)
      : has_elements(first + count > buffer.view.lowest &&
                     first < buffer.view.lowest + buffer.view.span) {
    const View& view = buffer.view;
    const auto canary = static_cast<Word>(buffer.canary);
    if (!has_elements) {
      std::fill_n(word.begin(), count, canary);
      return;
    }
    if (view.dense) {
      vector_loop(count, [out = index.data(), lead = first - view.lowest, span = view.span](int i) {
        out[i] = lead + i >= 0 && lead + i < span ? lead + i : -1;
      });
    } else {
      for (int i = 0; i < count; ++i) {
        index[i] = view.index_in(first + i);
      }
    }
    if (elements && buffer.values != nullptr) {
      std::array<std::int64_t, stretch_slots> valid;
      vector_loop(count, [out = valid.data(), in = index.data()](int i) {
        out[i] = in[i] < 0 ? 0 : in[i];
      });
      buffer.values->read_bits(std::span(valid).first(count), word.data());
    } else {
      std::fill_n(word.begin(), count, static_cast<Word>(buffer.poison.value_or(0)));
    }
    vector_loop(count, [out = word.data(), in = index.data(), canary](int i) {
      out[i] = in[i] < 0 ? canary : out[i];
    });
  }
};

template <class Word>
ULPFUZZ_VECTOR_CLONES std::uint64_t take_checksum(Stretch<Word>& expected, const Word* found,
                                                  int count) {
  std::uint64_t sum = 0;
  for (int i = 0; i < count; ++i) {
    const std::uint64_t term = checksum_term(found[i], expected.index[i]);
    const Word own = found[i];
    sum += expected.index[i] < 0 ? 0 : term;
    expected.word[i] = expected.index[i] < 0 ? expected.word[i] : own;
  }
  return sum;
}

void add_damage(Inspection::Damage& damage, const Inspection::Damage& more) {
  damage.count += more.count;
  damage.first_slot = std::min(damage.first_slot, more.first_slot);
}

template <class Word>
void inspect_stretch(const Buffer& buffer, std::int64_t first, int count, Inspection& result) {
  const Word* const found = reinterpret_cast<const Word*>(buffer.view.memory) + first;
  Stretch<Word> expected(buffer, first, count, !buffer.written);
  if (buffer.written && expected.has_elements) {
    result.checksum += take_checksum(expected, found, count);
  }
  if (std::memcmp(found, expected.word.data(), count * sizeof(Word)) == 0) {
    return;
  }
  for (int i = 0; i < count; ++i) {
    if (found[i] != expected.word[i]) {
      const bool element = expected.has_elements && expected.index[i] >= 0;
      add_damage(element ? result.inputs : result.canaries, {1, std::uint64_t(first + i)});
    }
  }
}

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(Executor& executor) : executor_(executor), gathered_(executor.threads()) {}

  [[nodiscard]] DeviceInfo info() const override {
    return {.id = "cpu",
            .name = fmt::format("{}, {} threads", processor_name(), executor_.threads()),
            .memory = available_host_memory() / 10 * usable_tenths_of_memory,
            .whole_memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  }

  [[nodiscard]] Limits limits() const override { return {}; }

  [[nodiscard]] std::int64_t granule() const override { return sysconf(_SC_PAGESIZE); }
  std::unique_ptr<Region> reserve() override { return reserve_host_region(); }

  std::shared_ptr<void> allocate(std::int64_t bytes) override {
    constexpr std::align_val_t alignment{512};
    return {operator new(bytes, alignment),
            [](void* memory) { operator delete(memory, alignment); }};
  }

  void fill_now(const Buffer& buffer) override {
    with_word_of(buffer.view.dtype, [&]<class Word>(Word) {
      for_each_task(buffer.view, [&](const auto& for_each_stretch) {
        for_each_stretch([&](std::int64_t first, int count) {
          const Stretch<Word> stretch(buffer, first, count, true);
          std::copy_n(stretch.word.data(), count,
                      reinterpret_cast<Word*>(buffer.view.memory) + first);
        });
      });
    });
  }

  void fill(std::span<const Buffer> buffers) override {
    for (const Buffer& buffer : buffers) {
      fill_now(buffer);
    }
  }

  std::vector<Inspection> inspect(std::span<const Buffer> buffers) override {
    std::vector<Inspection> results;
    std::mutex mutex;
    for (const Buffer& buffer : buffers) {
      Inspection& total = results.emplace_back();
      for_each_task(buffer.view, [&](const auto& for_each_stretch) {
        Inspection part;
        with_word_of(buffer.view.dtype, [&]<class Word>(Word) {
          for_each_stretch([&](std::int64_t first, int count) {
            inspect_stretch<Word>(buffer, first, count, part);
          });
        });
        const std::scoped_lock lock(mutex);
        add_damage(total.canaries, part.canaries);
        add_damage(total.inputs, part.inputs);
        total.checksum += part.checksum;
      });
    }
    return results;
  }

  const void* fetch(int thread, const View& view, const Box& box) override {
    if (view.dense && box.runs == 1) {
      return static_cast<const std::byte*>(view.data()) + box.first * bytes_of(view.dtype);
    }
    Gathered& gathered = gathered_[thread];
    gathered.offsets.resize(box.count());
    gathered.bytes.resize(box.count() * bytes_of(view.dtype));
    map_indices(view.offsets, box, gathered.offsets.data());
    with_word_of(view.dtype, [&]<class Word>(Word) {
      const auto element = [data = static_cast<const Word*>(view.data())](std::int64_t offset) {
        return data[offset];
      };
      std::ranges::transform(gathered.offsets, reinterpret_cast<Word*>(gathered.bytes.data()),
                             element);
    });
    return gathered.bytes.data();
  }

  ScreenKernel load_screen(const std::string& file) override {
    return emulated_screen(file, executor_);
  }

  [[nodiscard]] double f64_operations_per_second() const override {
    return 1e8 * executor_.threads();
  }

  void copy(void* destination, const void* source, std::int64_t bytes) override {
    constexpr std::int64_t task_bytes = std::int64_t{1} << 20;
    executor_.for_each(divide_up(bytes, task_bytes), [&](std::int64_t number, int /*thread*/) {
      const std::int64_t first = number * task_bytes;
      std::memcpy(static_cast<std::byte*>(destination) + first,
                  static_cast<const std::byte*>(source) + first,
                  std::min(task_bytes, bytes - first));
    });
  }

  void synchronise() override {}
  void start_timer() override { started_ = Clock::now(); }
  double stop_timer() override { return seconds_ = seconds_since(started_); }
  [[nodiscard]] Lap last_lap() const override { return {seconds_, 0, seconds_}; }
  void hold_next_call(double /*patience_seconds*/) override {}
  [[nodiscard]] void* stream() const override { return nullptr; }
  void launch(const ulpfuzz_launch& launch, std::uint64_t seed, bool clears_shared) override {
    run_on_fibers(launch, seed, executor_, clears_shared);
  }

 private:
  struct Gathered {
    std::vector<std::int64_t> offsets;
    std::vector<std::byte> bytes;
  };

  /// Gives each task a function that visits its stretches.
  template <class Task>
  void for_each_task(const View& view, Task task) {
    executor_.for_each(divide_up(view.slots, task_slots), [&](std::int64_t number, int /*thread*/) {
      task([&](auto visit) {
        const std::int64_t end = std::min(view.slots, (number + 1) * task_slots);
        for (std::int64_t first = number * task_slots; first < end; first += stretch_slots) {
          visit(first, static_cast<int>(std::min<std::int64_t>(stretch_slots, end - first)));
        }
      });
    });
  }

  Executor& executor_;
  std::vector<Gathered> gathered_;
  Clock::time_point started_;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_cpu_device(Executor& executor) {
  return std::make_unique<CpuDevice>(executor);
}

}  // namespace ulpfuzz
