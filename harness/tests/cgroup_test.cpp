#include <fstream>

#include <gtest/gtest.h>
#include <unistd.h>

#include "harness/worker/devices/cpu/host.hpp"

namespace ulpfuzz {
namespace {

/// A process's folder of /proc and its cgroup mounts, as plain files.
class Cgroups : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void append(const std::string& name, const std::string& line) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::app) << line << '\n';
  }

  void mount(const std::string& root, const std::string& point, const std::string& kind) const {
    append("mountinfo",
           "40 36 0:36 " + root + " " + (folder_ / point).string() + " rw shared:9 - " + kind);
  }

  [[nodiscard]] std::int64_t limit() const { return cgroup_memory_limit(folder_).value_or(-1); }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "cgroups-" + std::to_string(getpid());
};

TEST_F(Cgroups, OfVersion2GiveTheLeastLimitOnTheWayToTheRoot) {
  mount("/", "fs", "cgroup2 cgroup2 rw");
  append("cgroup", "0::/slurmstepd.scope/job_7/step_batch/user/task_0");
  append("fs/slurmstepd.scope/job_7/step_batch/user/task_0/memory.max", "max");
  append("fs/slurmstepd.scope/job_8/memory.max", "1000");
  EXPECT_EQ(limit(), -1);
  append("fs/slurmstepd.scope/job_7/step_batch/user/memory.max", "6000");
  EXPECT_EQ(limit(), 6000);
  append("fs/slurmstepd.scope/job_7/memory.max", "5000");
  append("fs/memory.max", "7000");
  EXPECT_EQ(limit(), 5000);
  append("fs/slurmstepd.scope/job_7/memory.high", "4000");
  EXPECT_EQ(limit(), 4000);
}

TEST_F(Cgroups, OfVersion1FollowTheMemoryController) {
  mount("/", "cpu", "cgroup cgroup rw,cpu");
  mount("/", "memory", "cgroup cgroup rw,memory");
  mount("/", "unified", "cgroup2 cgroup2 rw");
  append("cgroup", "5:cpu:/other\n4:memory:/slurm/uid_1/job_7/step_0\n0::/");
  append("memory/other/memory.limit_in_bytes", "1000");
  append("memory/slurm/uid_1/job_7/memory.limit_in_bytes", "5000");
  append("memory/slurm/uid_1/job_7/step_0/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(limit(), 5000);
}

TEST_F(Cgroups, AreFoundInAContainerThatMountsOnlyItsOwn) {
  mount("/docker/abc", "memory", "cgroup cgroup rw,memory");
  append("cgroup", "4:memory:/docker/abc/job_7");
  append("memory/memory.limit_in_bytes", "5000");
  EXPECT_EQ(limit(), 5000);
  append("memory/job_7/memory.limit_in_bytes", "3000");
  EXPECT_EQ(limit(), 3000);
}

}  // namespace
}  // namespace ulpfuzz
