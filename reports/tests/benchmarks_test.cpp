#include "reports/model/benchmarks.hpp"

#include <gmock/gmock.h>

#include "reports/render/markdown.hpp"

namespace ulpfuzz {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Benchmark timed(double seconds, std::int64_t bytes, std::int64_t flops = 0) {
  return {.target = "exp/a",
          .bytes = bytes,
          .flops = flops,
          .verdict = Outcome::pass,
          .sampling = {std::vector(10, seconds), 10}};
}

TEST(Statistics, SettleOnceTheMedianIsSureWhateverOneSampleDoes) {
  const Statistics few = statistics_of({4, 1, 3, 2});
  EXPECT_EQ(few.median, 2.5);
  EXPECT_EQ(few.lower_quartile, 1.75);
  EXPECT_FALSE(statistics_of({1, 1, 1}).settled);
  EXPECT_FALSE(statistics_of({1, 2, 1, 2, 1, 2, 1, 2, 1, 2}).settled);
  EXPECT_TRUE(statistics_of({1, 1, 1, 1, 1, 1, 1, 1, 1, 50}).settled);
}

TEST(Figures, FlagOnlyWhatTheHardwareCannotDo) {
  std::vector rivals = {timed(1, 1100), timed(1, 1101), timed(1, 0, 500), timed(1, 0, 501)};
  derive_figures(rivals, {.limits = {1000, 1000, 100}});
  EXPECT_THAT(rivals[0].sampling.caveats, IsEmpty());
  EXPECT_THAT(rivals[1].sampling.caveats, ElementsAre(Caveat::too_fast));
  EXPECT_THAT(rivals[2].sampling.caveats, IsEmpty());
  EXPECT_THAT(rivals[3].sampling.caveats, ElementsAre(Caveat::too_fast));
}

TEST(Markdown, GivesFlopsForMatrixOpsAndKeepsNamesAsText) {
  Report report{.benchmarks = {timed(1, 8, 2'000'000'000'000)}};
  report.benchmarks[0].target = "matmul/<b>|*";
  derive_figures(report.benchmarks, {});
  EXPECT_THAT(bench_markdown(view_of(report)), HasSubstr(R"(| matmul/\<b\>\|\* | 1000 |)"));
  EXPECT_THAT(bench_markdown(view_of(report)), HasSubstr("2.000 TFLOP/s"));
}

}  // namespace
}  // namespace ulpfuzz
