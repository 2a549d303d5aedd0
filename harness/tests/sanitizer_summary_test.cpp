#include "harness/supervisor/reproducers/sanitizer_summary.hpp"

#include <gtest/gtest.h>

namespace ulpfuzz {
namespace {

TEST(SanitizerSummary, CountsErrorsWhateverTheyAreCalled) {
  for (const std::string report :
       {"Malloc/Free Error encountered : Device-side double free",
        "Potential invalid __shared__ read of size 4 bytes", "Deadlock detected"}) {
    EXPECT_EQ(errors_in_sanitizer_output("========= COMPUTE-SANITIZER\n========= " + report +
                                         "\n========= ERROR SUMMARY: 1 error\n"),
              1);
  }
  EXPECT_EQ(errors_in_sanitizer_output("========= ERROR SUMMARY: 128 errors\n"
                                       "========= ERROR SUMMARY: 118 errors were not printed.\n"),
            128);
  EXPECT_EQ(errors_in_sanitizer_output(
                "========= RACECHECK SUMMARY: 2 hazards displayed (0 errors, 2 warnings)\n"),
            2);
}

TEST(SanitizerSummary, IsCleanOnlyIfTheToolSaysSo) {
  EXPECT_EQ(errors_in_sanitizer_output("========= Target application returned an error\n"
                                       "========= ERROR SUMMARY: 0 errors\n"),
            0);
  EXPECT_EQ(errors_in_sanitizer_output("========= COMPUTE-SANITIZER\nERROR SUMMARY: 0 errors\n"),
            std::nullopt);
  EXPECT_EQ(errors_in_sanitizer_output("========= Error: Device not supported.\n"
                                       "========= ERROR SUMMARY: 1 error\n"),
            std::nullopt);
}

}  // namespace
}  // namespace ulpfuzz
