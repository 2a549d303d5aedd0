#include "reports/storage.hpp"

#include <cmath>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <ulpfuzz/errors.hpp>

namespace ulpfuzz {
namespace {

using testing::HasSubstr;

// Files that a release wrote. They stay as they are, and every later release has to open them.
const std::filesystem::path format_1 = "reports/tests/format-1";

std::filesystem::path scratch_file() {
  return testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
}

TEST(Formats, VersionOneOpensWhole) {
  const Report report = read_report(format_1 / "report.json");
  EXPECT_EQ(report.findings.at(0).element.value().tier, Tier::multiprecision);
  const auto stored = nlohmann::json::parse(read_file(format_1 / "report.json", 1 << 20));
  for (const auto& change :
       nlohmann::json::diff(stored, nlohmann::json::parse(report_json(report)))) {
    EXPECT_EQ(change.at("op"), "add") << change;
  }
  EXPECT_EQ(report_json(fold_journal(format_1 / "journal.jsonl")), report_json(report));
}

TEST(Journals, FoldToTheLastWordOnEachThingAndSurviveATornLine) {
  Journal journal(scratch_file());
  journal.append(RunRecord{.seed = ~0ULL});
  journal.append(Result{.target = "exp/a", .dtype = Dtype::f16, .cases = 1});
  journal.append(Result{.target = "exp/a", .dtype = Dtype::f32, .errors = {.ulp = INFINITY}});
  journal.append(Finding{.id = "f", .count = 1});
  journal.append(Result{.target = "exp/a", .dtype = Dtype::f16, .cases = 9});
  journal.append(Finding{.id = "f", .count = 2});
  journal.append(RunRecord{.complete = true});
  std::filesystem::resize_file(scratch_file(), std::filesystem::file_size(scratch_file()) - 20);

  const Report report = fold_journal(scratch_file());
  EXPECT_FALSE(report.run.complete);
  EXPECT_EQ(report.run.seed, ~0ULL);
  ASSERT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.results[0].cases, 9);
  EXPECT_EQ(report.results[1].errors.ulp, INFINITY);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].count, 2);
}

TEST(Journals, NameADamagedLineAndAFullDisk) {
  replace_file(scratch_file(), "{\"format\":1}\nrubbish\n{\"format\":1}\n");
  EXPECT_THAT([] { fold_journal(scratch_file()); },
              testing::ThrowsMessage<UsageError>(HasSubstr(":2 is not JSON")));
  EXPECT_THAT([] { Journal("/dev/full").append(RunRecord{}); },
              testing::ThrowsMessage<Unavailable>(HasSubstr("No space left")));
}

TEST(Conclusions, NeverPassByNotRunning) {
  Report report{.run = {.complete = true}, .results = {{.target = "exp/a"}, {.target = "exp/b"}}};
  report.results[0].add("a case", 1, Verdict::skip("too slow", ""));
  EXPECT_EQ(conclusion_of(report), Conclusion::no_verdict);

  report.results[1].add("a case", 1, {});
  EXPECT_EQ(conclusion_of(report), Conclusion::passed);
  EXPECT_THAT(headline_of(report), HasSubstr("1 of 2 targets ran none"));

  report.results[1].add("a case", 1, Verdict::skip(std::string(own_fault), ""));
  EXPECT_EQ(conclusion_of(report), Conclusion::no_verdict);

  report.findings.emplace_back();
  EXPECT_EQ(conclusion_of(report), Conclusion::failed);
}

}  // namespace
}  // namespace ulpfuzz
