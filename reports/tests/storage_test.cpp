#include "reports/store/storage.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "core/util/errors.hpp"
#include "reports/store/journal.hpp"

namespace ulpfuzz {
namespace {

using testing::HasSubstr;

// Files that a release wrote. They stay as they are, and every later release has to open them.
const std::filesystem::path format_1 = "reports/tests/format-1";

TEST(Formats, VersionOneOpensWhole) {
  for (const char* name : {"report.json", "causes.json", "sweep.json", "bench.json", "gate.json"}) {
    const auto stored = nlohmann::json::parse(read_file(format_1 / name, 1 << 20));
    const auto kept = nlohmann::json::parse(report_json(read_report(format_1 / name)));
    for (const auto& change : nlohmann::json::diff(stored, kept)) {
      EXPECT_EQ(change.at("op"), "add") << name << change;
    }
  }
}

TEST(Formats, AJournalOfVersionOneGivesItsReport) {
  const Report report = read_report(format_1 / "report.json");
  EXPECT_EQ(report.findings.at(0).element.value().tier, Tier::multiprecision);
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

TEST(Formats, AnOddValueIsRefusedByItsKeyOrKeptAsItIs) {
  using nlohmann::json;
  const json stored = json::parse(read_file(format_1 / "report.json", 1 << 20));
  const json leaves = stored.flatten();
  const json odd = json::parse(R"([-1, 1.5, 7.0, 1e300, 4294967328, 18446744073709551615, true])");
  const std::filesystem::path path = testing::TempDir() + "odd_value.json";
  std::size_t turn = 0;
  int refused = 0;
  for (const auto& leaf : leaves.items()) {
    const json::json_pointer way(leaf.key());
    json edited = stored;
    edited[way] = odd[turn++ % odd.size()];
    OutputFile(path).append(edited.dump());
    try {
      EXPECT_EQ(json::parse(report_json(read_report(path)))[way], edited[way]) << way;
    } catch (const UsageError& error) {
      const bool is_item = stored[way.parent_pointer()].is_array();
      const bool is_version = leaf.key().starts_with("/run/versions/");
      EXPECT_THAT(error.what(),
                  HasSubstr((is_item || is_version ? way.parent_pointer() : way).back()));
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace ulpfuzz
