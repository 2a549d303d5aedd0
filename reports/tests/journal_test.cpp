#include "reports/store/journal.hpp"

#include <cmath>
#include <csignal>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>

#include "core/util/text.hpp"
#include "reports/store/storage.hpp"

namespace ulpfuzz {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

fs::path scratch_file() {
  return testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
}

Journal opened_journal(Journal::OnFailure on_failure = [](const std::string& why) {
  FAIL() << why;
}) {
  Journal journal(scratch_file(), std::move(on_failure));
  journal.open();
  return journal;
}

/// No file of this process can grow past `bytes` while it lives.
class FullDisk {
 public:
  explicit FullDisk(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit limit = {bytes, usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &usual_); }

 private:
  rlimit usual_ = {};
};

TEST(Journals, FoldToTheLastWordOnEachThingAndSurviveATornLine) {
  Journal journal = opened_journal();
  journal.append(RunRecord{.seed = ~0ULL});
  journal.append(Result{.target = "exp/a", .dtype = Dtype::f16, .cases = 1});
  journal.append(Result{.target = "exp/a", .dtype = Dtype::f32, .errors = {.ulp = INFINITY}});
  journal.append(Finding{.id = "f", .count = 1});
  journal.append(Result{.target = "exp/a", .dtype = Dtype::f16, .cases = 9});
  journal.append(Finding{.id = "f", .count = 2});
  journal.append(RunRecord{.complete = true});
  fs::resize_file(scratch_file(), fs::file_size(scratch_file()) - 20);

  const Report report = fold_journal(scratch_file());
  EXPECT_FALSE(report.run.complete);
  EXPECT_EQ(report.run.seed, ~0ULL);
  ASSERT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.results[0].cases, 9);
  EXPECT_EQ(report.results[1].errors.ulp, INFINITY);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].count, 2);
}

TEST(Journals, NameADamagedLine) {
  replace_file(scratch_file(), "{\"format\":1}\n\nrubbish\n{\"format\":1}\n");
  EXPECT_THAT([] { fold_journal(scratch_file()); },
              testing::ThrowsMessage<UsageError>(HasSubstr(":3 is not JSON")));
}

TEST(Journals, AndReportsReadTheSameWithCrlfABomAndBlankLines) {
  const fs::path format_1 = "reports/tests/format-1";
  const std::string expected = report_json(read_report(format_1 / "report.json"));
  for (const auto& [name, read] :
       {std::pair("journal.jsonl", &fold_journal), std::pair("report.json", &read_report)}) {
    const std::string plain = read_file(format_1 / name, most_stored_bytes);
    std::string edited = "\xEF\xBB\xBF";
    for (const std::string_view line : split(plain, "\n")) {
      edited += line.empty() ? "" : "\r\n \t\r\n" + std::string(line);
    }
    for (const char* const ending : {"", "\r\n\r\n"}) {
      replace_file(scratch_file(), edited + ending);
      EXPECT_EQ(report_json(read(scratch_file())), expected) << name;
    }
  }
}

TEST(Journals, StayWithinAMultipleOfTheirCurrentLines) {
  constexpr std::int64_t bulk = 10'000;
  constexpr std::int64_t rounds = 200;
  Journal journal = opened_journal();
  journal.append(RunRecord{.seed = 7});
  journal.append(Finding{.id = "early", .count = 1});
  journal.append(Notice{.kind = "twice"});
  journal.append(Notice{.kind = "twice"});
  for (std::int64_t round = 1; round <= rounds; ++round) {
    journal.append(Result{.target = "exp/a", .cases = round, .worst_case = std::string(bulk, 'x')});
    journal.append_state("checkpoint", "exp/a", {round, std::string(bulk, 'x')});
    ASSERT_LE(fs::file_size(scratch_file()), Journal::least_to_compact);
  }

  std::int64_t last_round = 0;
  const Report report = read_journal(scratch_file(), [&](const nlohmann::ordered_json& line) {
    last_round = line.contains("checkpoint") ? line["checkpoint"][0].get<int>() : last_round;
  });
  EXPECT_EQ(last_round, rounds);
  EXPECT_EQ(report.run.seed, 7);
  EXPECT_EQ(report.results.at(0).cases, rounds);
  EXPECT_EQ(report.findings.at(0).id, "early");
  EXPECT_EQ(report.notices.size(), 2);
  EXPECT_EQ(report_json(journal.fold()), report_json(report));
}

TEST(Journals, KeepOnTheDiskWhatFittedAndInMemoryAll) {
  std::vector<std::string> failures;
  Journal journal = opened_journal([&](const std::string& why) { failures.push_back(why); });
  journal.append(Finding{.id = "fits", .count = 1});
  {
    const FullDisk full(fs::file_size(scratch_file()) + 30);
    journal.append(Finding{.id = "torn", .count = 1});
    EXPECT_THROW(journal.open(), Unavailable);
  }
  journal.append(Finding{.id = "later", .count = 1});
  EXPECT_THAT(failures, testing::ElementsAre(HasSubstr("make room")));
  EXPECT_EQ(fold_journal(scratch_file()).findings.size(), 1);
  EXPECT_EQ(journal.fold().findings.size(), 3);

  journal.open();
  EXPECT_EQ(fold_journal(scratch_file()).findings.size(), 3);
}

}  // namespace
}  // namespace ulpfuzz
