// Both devices against the same expectations. Without a GPU, its half is skipped.
#include <cstring>

#include <gmock/gmock.h>

#include "core/util/errors.hpp"
#include "harness/worker/thread_pool.hpp"
#include "harness/worker/trial/operands.hpp"
#include "oracles/catalogue.hpp"

namespace ulpfuzz {
namespace {

class EachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      device = GetParam() == "cpu" ? open_cpu_device(pool) : open_cuda_device(0, pool.threads());
    } catch (const Unavailable& error) {
      GTEST_SKIP() << error.what();
    }
    arena = std::make_unique<Arena>(*device, std::int64_t{1} << 34);
  }

  void lay_out(const std::string& line, Round round = Round::against_upper_fence) {
    test = parse_case(line, op_signatures());
    inputs = std::make_unique<CaseInputs>(test);
    arena->lay_out(test, inputs->sources(), 16, round);
    device->synchronise();
  }

  void expect_host_bits(const Box& box) {
    Shape indices(box.count());
    map_indices({}, box, indices.data());
    std::vector<std::byte> expected(box.count() * bytes_of(test.dtype()));
    inputs->sources()[0].read_bits(indices, expected.data());
    const void* const found = device->fetch(0, arena->buffers()[0].view, box);
    EXPECT_EQ(std::memcmp(found, expected.data(), expected.size()), 0);
  }

  /// Writes one slot, by filling a view of it alone.
  void damage(const Buffer& buffer, std::int64_t slot) {
    const View& view = buffer.view;
    device->fill_now(
        {.view = {view.memory + slot * bytes_of(view.dtype), view.dtype, 1}, .canary = 0x77});
  }

  std::atomic<bool> cancelled = false;
  ThreadPool pool{2, cancelled};
  std::unique_ptr<Device> device;
  std::unique_ptr<Arena> arena;
  Case test;
  std::unique_ptr<CaseInputs> inputs;
};

TEST_P(EachDevice, FillsTheBitsThatTheOracleRecomputes) {
  for (const Dtype dtype : all_dtypes) {
    for (const char* values :
         {"uniform(-3,70000)", "normal(1,3)", "integers(0,9)", "wide(-1074,1023,0)",
          "wide(-150,-120,1)", "bits", "choice(0,1,7)", "sparse(5,1,3,0)", "cancelling(4,3)",
          "[1,2,3] along=0..1:1,-1:2 at=100..200:3"}) {
      for (const char* layout : {"", "order=2,0,1 step=-1,0,3 pad=1,2,3 offset=5"}) {
        const std::string line = "sum " + std::string(name_of(dtype)) +
                                 " 31x5x301 axis=0,2 seed=9 values=" + values + " " + layout;
        SCOPED_TRACE(line);
        lay_out(line);
        expect_host_bits({0, 31L * 5 * 301});
        expect_host_bits({.first = 7, .length = 64, .runs = 100, .pitch = 301});
        for (const Inspection& found : device->inspect(arena->buffers())) {
          EXPECT_EQ(found.canaries.count + found.inputs.count, 0);
        }
      }
    }
  }
}

TEST_P(EachDevice, FillsAndInspectsALargeBufferAsItDoesASmallOne) {
  constexpr std::int64_t count = (1 << 20) + 77;
  for (const char* rest :
       {"f16 1048653 values=normal(0,30000) at=5000..5002:nan", "f16 1048653 values=normal(0,1e-6)",
        "bf16 1048653 values=uniform(-1e-38,3e-38) x.offset=4",
        "bf16 1048653 values=normal(0,2e38)", "f32 1048653 values=normal(3,1e-40)",
        "f32 1048653 values=uniform(-1e39,1e39)", "f32 1048653 values=bits(0x7f7ff000)",
        "f8e4m3 1048653 values=bits(3)"}) {
    SCOPED_TRACE(rest);
    lay_out(std::string("exp ") + rest, Round::against_lower_fence);
    for (std::int64_t first = 0; first < count; first += max_box_elements) {
      expect_host_bits({first, std::min(max_box_elements, count - first)});
    }
    // The same elements give the same checksum in vectors as one by one.
    Buffer input = arena->buffers()[0];
    input.written = true;
    Buffer one_by_one = input;
    one_by_one.view.dense = false;
    damage(input, 700'001);
    const std::vector<Inspection> found =
        device->inspect(std::array{arena->buffers()[0], input, one_by_one});
    EXPECT_EQ(found[0].inputs.count, 1);
    EXPECT_EQ(found[0].inputs.first_slot, 700'001);
    EXPECT_EQ(found[0].canaries.count, 0);
    EXPECT_EQ(found[1].checksum, found[2].checksum);
  }
}

TEST_P(EachDevice, FillsTheSameBitsPastTwoToThe32) {
  if (GetParam() == "cpu") {
    GTEST_SKIP() << "on the host, filling and the oracle are one function; see generators/tests";
  }
  lay_out("sum f8e4m3 3x1431655999 axis=1 values=cancelling(4,3) along=-1:3");
  expect_host_bits({(1LL << 31) - 500, 1000});
  expect_host_bits({3 * 1431655999LL - 1000, 1000});
}

TEST_P(EachDevice, PutsBuffersAgainstEachFenceInTurn) {
  lay_out("exp f32 100");
  EXPECT_EQ(arena->buffers()[1].view.lowest + 100, arena->buffers()[1].view.slots);
  lay_out("exp f32 100 out.offset=3", Round::against_lower_fence);
  EXPECT_EQ(arena->buffers()[0].view.lowest, 0);
  EXPECT_EQ(arena->buffers()[1].view.lowest, 3);
}

TEST_P(EachDevice, SeesDamageToCanariesAndInputsButOnlySumsOutputs) {
  lay_out("exp f16 4x6 x.step=1,2 out.pad=0,1");
  const auto buffers = arena->buffers();
  const std::vector<Inspection> clean = device->inspect(buffers);
  EXPECT_EQ(clean[0].canaries.count + clean[0].inputs.count + clean[1].canaries.count, 0);

  const std::int64_t x = buffers[0].view.origin;
  const std::int64_t out = buffers[1].view.origin;
  for (const std::int64_t slot : {x + 1, x + 2, x + 4}) {
    damage(buffers[0], slot);
  }
  for (const std::int64_t slot : {std::int64_t{0}, out + 5, out + 6}) {
    damage(buffers[1], slot);
  }
  const std::vector<Inspection> found = device->inspect(buffers);
  EXPECT_EQ(found[0].canaries.count, 1);
  EXPECT_EQ(found[0].canaries.first_slot, x + 1);
  EXPECT_EQ(found[0].inputs.count, 2);
  EXPECT_EQ(found[0].inputs.first_slot, x + 2);
  EXPECT_EQ(found[1].canaries.count, 2);
  EXPECT_EQ(found[1].inputs.count, 0);
  EXPECT_NE(found[1].checksum, clean[1].checksum);
}

TEST_P(EachDevice, SeesOneChangedSlotAnywhereAroundEachOfManyBuffers) {
  for (const std::string dtype : {"u8", "f16", "f32", "f64"}) {
    for (const Round round : {Round::against_upper_fence, Round::against_lower_fence}) {
      lay_out("add " + dtype + " 37 out.offset=19 a.values=[1,2] b.values=[3,4,5]", round);
      for (const std::int64_t bytes : {1, 100, 5000}) {
        arena->add_workspace(bytes);
      }
      const std::vector<Buffer> buffers(arena->buffers().begin(), arena->buffers().end());
      for (std::size_t hit = 0; hit < buffers.size(); ++hit) {
        const View& view = buffers[hit].view;
        const std::int64_t end = view.lowest + view.span;
        for (const std::int64_t slot :
             {std::int64_t{0}, view.lowest - 17, view.lowest - 1, end, end + 16, view.slots - 1}) {
          if (slot < 0 || slot >= view.slots || view.index_in(slot) >= 0) {
            continue;
          }
          SCOPED_TRACE(testing::Message() << dtype << ", buffer " << hit << ", slot " << slot);
          damage(buffers[hit], slot);
          const std::vector<Inspection> found = device->inspect(buffers);
          for (std::size_t i = 0; i < buffers.size(); ++i) {
            EXPECT_EQ(found[i].canaries.count + found[i].inputs.count, i == hit ? 1 : 0);
          }
          EXPECT_EQ(found[hit].canaries.first_slot, slot);
          device->fill(buffers);
          device->synchronise();
        }
      }
    }
  }
}

TEST_P(EachDevice, CopiesASmallWantedOutputWhileItIsInspected) {
  if (GetParam() == "cpu") {
    GTEST_SKIP() << "on the host, outputs are read where they lie";
  }
  lay_out("exp f16 1001 inplace=x");
  std::vector<Buffer> buffers(arena->buffers().begin(), arena->buffers().end());
  EXPECT_EQ(device->inspect(buffers)[0].copy, nullptr);
  buffers[0].wanted = 1001;
  const void* const copy = device->inspect(buffers)[0].copy;
  ASSERT_NE(copy, nullptr);
  EXPECT_EQ(std::memcmp(copy, device->fetch(0, buffers[0].view, {0, 1001}), 2002), 0);
}

INSTANTIATE_TEST_SUITE_P(Devices, EachDevice, testing::Values("cpu", "cuda"),
                         [](const auto& test) { return test.param; });

TEST(ThreadPools, RunEachTaskOnceAndCarryTheFirstErrorBack) {
  std::atomic<bool> cancelled = false;
  ThreadPool pool(4, cancelled);
  std::vector<std::atomic<int>> runs(1000);
  for (int round = 0; round < 200; ++round) {
    pool.for_each(1000, [&](std::int64_t task, int /*thread*/) { ++runs[task]; });
  }
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 200), 1000);

  const auto fail_once = [](std::int64_t task, int /*thread*/) {
    if (task == 500) {
      throw UsageError("this one");
    }
  };
  EXPECT_THROW(pool.for_each(1000, fail_once), UsageError);
  EXPECT_NO_THROW(pool.for_each(500, fail_once));
  cancelled = true;
  EXPECT_THROW(pool.for_each(1, fail_once), Interrupted);
}

}  // namespace
}  // namespace ulpfuzz
