#include "reports/render/junit.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reports/analysis/coverage.hpp"
#include "reports/render/markup/escape.hpp"
#include "reports/render/markup/phrases.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// Each but the first is also the name of its element.
enum class Status : std::int32_t { passed, failure, error, skipped };

constexpr std::array<std::string_view, 4> names_of(Status /*tag*/) {
  return {"passed", "failure", "error", "skipped"};
}

struct TestCase {
  std::string group;
  std::string name;
  Status status = Status::passed;
  std::string message;
  std::string details;
  std::string output;
  double seconds = 0;
};

std::string notice_lines(const Notice& notice) {
  return notice.text + "\n" + (notice.replay.empty() ? "" : "  " + notice.replay + "\n");
}

TestCase verdict_case(const Report& report) {
  TestCase test{.group = "ulpfuzz", .name = "verdict", .message = headline_of(report)};
  if (const Conclusion conclusion = conclusion_of(report); conclusion != Conclusion::passed) {
    test.status = conclusion == Conclusion::failed ? Status::failure : Status::error;
  }
  test.output = test.message + "\n" + report.run.command + "\n";
  for (const Notice& notice : report.notices) {
    test.output += notice.level == Level::warning ? "Warning: " + notice_lines(notice) : "";
  }
  for (const Unmapped& entry : report.unmapped) {
    test.output += fmt::format("Not mapped, {}: {}\n", entry.place, entry.reason);
  }
  return test;
}

TestCase notice_case(const Notice& notice) {
  const std::string subject = subject_of(notice.target, notice.dtype);
  return {.group = "ulpfuzz",
          .name = notice.kind + (subject.empty() ? "" : " " + subject),
          .status = notice.level == Level::failure ? Status::failure : Status::error,
          .message = notice.text,
          .details = notice_lines(notice)};
}

TestCase result_case(const Result& result) {
  TestCase test{.group = result.target,
                .name = std::string(name_of(result.dtype)),
                .seconds = result.timings.total_seconds};
  test.output =
      fmt::format("{}; max {} ULP, budget used {}, units used {}\n",
                  spell_counted(result.cases, "case"), spell_error(result.errors.ulp),
                  spell_error(result.errors.budget_used), spell_error(result.errors.units_used));
  for (const Skips& skips : result.skipped) {
    test.output += fmt::format("Skipped {}: {} ({})\n", skips.count, skips.reason, skips.detail);
  }
  if (result.verdict == Outcome::skipped) {
    test.status = Status::skipped;
    test.message = why_skipped(result);
  }
  return test;
}

void add_finding(TestCase& test, const Finding& finding) {
  if (finding.known) {
    test.output += finding_text(finding);
    return;
  }
  test.message =
      fmt::format("{}{}, cause {}", test.status == Status::failure ? test.message + "; " : "",
                  name_of(finding.symptom), name_of(finding.cause));
  test.status = Status::failure;
  test.details += finding_text(finding) + (finding.element ? element_text(*finding.element) : "");
}

TestCase* find_case(std::vector<TestCase>& tests, std::string_view group, std::string_view name) {
  const auto same = std::ranges::find_if(
      tests, [&](const TestCase& test) { return test.group == group && test.name == name; });
  return same == tests.end() ? nullptr : &*same;
}

std::vector<TestCase> test_cases(const Report& report) {
  std::vector tests = {verdict_case(report)};
  for (const Notice& notice : report.notices) {
    if (notice.level != Level::warning) {
      TestCase test = notice_case(notice);
      // Viewers keep one of the tests that share a name.
      const std::string name = test.name;
      for (int copy = 2; find_case(tests, test.group, test.name) != nullptr; ++copy) {
        test.name = fmt::format("{} ({})", name, copy);
      }
      tests.push_back(std::move(test));
    }
  }
  for (const Result& result : report.results) {
    tests.push_back(result_case(result));
  }
  for (const Finding& finding : report.findings) {
    const std::string dtype(name_of(finding.dtype));
    // A run that was killed can have written a finding and not yet its result.
    TestCase* const test = find_case(tests, finding.target, dtype);
    add_finding(test != nullptr ? *test : tests.emplace_back(TestCase{finding.target, dtype}),
                finding);
  }
  return tests;
}

std::string time_attribute(double seconds) {
  return fmt::format("time=\"{:.3f}\"", std::isfinite(seconds) ? seconds : 0);
}

std::string case_xml(const TestCase& test) {
  std::string xml =
      fmt::format("    <testcase classname=\"{}\" name=\"{}\" {}>\n", xml_text(test.group),
                  xml_text(test.name), time_attribute(test.seconds));
  if (test.status != Status::passed) {
    xml += fmt::format("      <{0} message=\"{1}\">{2}</{0}>\n", name_of(test.status),
                       xml_text(test.message), xml_text(test.details));
  }
  if (!test.output.empty()) {
    xml += fmt::format("      <system-out>{}</system-out>\n", xml_text(test.output));
  }
  return xml + "    </testcase>\n";
}

}  // namespace

std::string report_junit(const Report& report) {
  const std::vector<TestCase> tests = test_cases(report);
  const auto count = [&](Status status) {
    return std::ranges::count(tests, status, &TestCase::status);
  };
  const std::string totals =
      fmt::format(R"(name="ulpfuzz {}" tests="{}" failures="{}" errors="{}" {})",
                  xml_text(report.run.mode), tests.size(), count(Status::failure),
                  count(Status::error), time_attribute(report.run.seconds));
  // Jenkins' schema, junit-10.xsd, allows `skipped` on a suite but not on the list of suites.
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n"
      "  <testsuite {0} skipped=\"{1}\" timestamp=\"{2}\">\n",
      totals, count(Status::skipped), xml_text(report.run.started));
  for (const TestCase& test : tests) {
    xml += case_xml(test);
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace ulpfuzz
