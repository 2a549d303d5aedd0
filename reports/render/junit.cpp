#include "reports/render/junit.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/util/sorting.hpp"
#include "reports/render/escape.hpp"
#include "reports/render/text.hpp"

namespace ulpfuzz {
namespace {

/// Except for `passed`, the name of a status is also the name of its XML element.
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

/// The test that stands for the exit code. Its output has all that belongs to no other test.
TestCase verdict_case(const ReportView& view) {
  const RunView& run = view.run;
  TestCase test{.group = "ulpfuzz", .name = "verdict", .message = run.headline};
  if (run.conclusion != Conclusion::passed) {
    test.status = run.conclusion == Conclusion::failed ? Status::failure : Status::error;
  }
  test.output = fmt::format("{}\n{}\n{}\n", run.headline, fmt::join(run.facts, " · "), run.command);
  for (const NoticeView& notice : view.notices) {
    test.output += notice.level == Level::warning ? text_of(notice) : "";
  }
  test.output += view.comparison ? text_of(*view.comparison) : "";
  test.output += untested_text(view.limits, view.gaps);
  return test;
}

TestCase notice_case(const NoticeView& notice) {
  return {.group = "ulpfuzz",
          .name = notice.kind + (notice.subject.empty() ? "" : " " + notice.subject),
          .status = notice.level == Level::failure ? Status::failure : Status::error,
          .message = notice.text,
          .details = text_of(notice)};
}

/// Only `add_finding` makes it a failure, so that the file agrees with the exit code.
TestCase result_case(const ResultView& result) {
  TestCase test{.group = result.target,
                .name = result.dtype,
                .status = result.standing == Standing::skipped ? Status::skipped : Status::passed,
                .message = result.skip_reason,
                .seconds = result.seconds};
  for (const Figure& figure : result.figures) {
    test.output += figure.value ? fmt::format("{}: {}\n", figure.label, figure.text) : "";
  }
  test.output += result.sweep ? text_of(*result.sweep) : "";
  test.output += untested_text({}, result.gaps);
  return test;
}

void add_finding(TestCase& test, const FindingView& finding) {
  std::string text = text_of(finding);
  for (const Detail& detail : finding.details) {
    text += fmt::format("{}: {}\n", detail.label, detail.text);
  }
  text += finding.element ? text_of(*finding.element) : "";
  if (!finding.fails_the_run) {
    test.output += text;
    return;
  }
  test.message = (test.status == Status::failure ? test.message + "; " : "") + finding.severity +
                 ": " + finding.fault;
  test.status = Status::failure;
  test.details += text;
}

TestCase* find_case(std::vector<TestCase>& tests, std::string_view group, std::string_view name) {
  const auto same = std::ranges::find_if(
      tests, [&](const TestCase& test) { return test.group == group && test.name == name; });
  return same == tests.end() ? nullptr : &*same;
}

std::vector<TestCase> test_cases(const ReportView& view) {
  std::vector tests = {verdict_case(view)};
  for (const NoticeView& notice : view.notices) {
    if (notice.level != Level::warning) {
      TestCase test = notice_case(notice);
      // Viewers show only one of the tests that share a name, so number the repeats.
      const std::string name = test.name;
      for (int copy = 2; find_case(tests, test.group, test.name) != nullptr; ++copy) {
        test.name = fmt::format("{} ({})", name, copy);
      }
      tests.push_back(std::move(test));
    }
  }
  const std::ptrdiff_t first_result = std::ssize(tests);
  for (const ResultView& result : view.results) {
    tests.push_back(result_case(result));
  }
  for (const FindingView& finding : view.findings) {
    // A run that was killed can have written a finding and not yet its result.
    TestCase* const test = find_case(tests, finding.target, finding.dtype);
    add_finding(
        test != nullptr ? *test : tests.emplace_back(TestCase{finding.target, finding.dtype}),
        finding);
  }
  // A viewer shows the tests in the file's order, so those with the gravest findings go first.
  sort_stably(std::span(tests).subspan(first_result), [&](const TestCase& test) {
    return std::ranges::find_if(view.findings, [&](const FindingView& finding) {
      return finding.target == test.group && finding.dtype == test.name;
    });
  });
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

std::string report_junit(const ReportView& view) {
  const std::vector<TestCase> tests = test_cases(view);
  const auto count = [&](Status status) {
    return std::ranges::count(tests, status, &TestCase::status);
  };
  const std::string totals = fmt::format(
      R"(name="{}" tests="{}" failures="{}" errors="{}" {})", xml_text(view.run.name), tests.size(),
      count(Status::failure), count(Status::error), time_attribute(view.run.seconds));
  // Jenkins' schema, junit-10.xsd, allows `skipped` on a suite but not on the list of suites.
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n"
      "  <testsuite {0} skipped=\"{1}\" timestamp=\"{2}\">\n",
      totals, count(Status::skipped), xml_text(view.run.started));
  for (const TestCase& test : tests) {
    xml += case_xml(test);
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace ulpfuzz
