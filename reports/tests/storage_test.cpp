#include "reports/storage.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "reports/journal.hpp"

namespace ulpfuzz {
namespace {

using testing::HasSubstr;

// Files that a release wrote. They stay as they are, and every later release has to open them.
const std::filesystem::path format_1 = "reports/tests/format-1";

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

TEST(Formats, CheckpointsAreNoPartOfTheReport) {
  const Report report = fold_journal(format_1 / "checkpoints.jsonl");
  EXPECT_FALSE(report.run.complete);
  EXPECT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.findings.at(0).cause, Cause::tail);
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
