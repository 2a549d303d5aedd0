#include "harness/supervisor/resume/fingerprint.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/util/text.hpp"
#include "reports/store/fields.hpp"

namespace ulpfuzz {
namespace {

constexpr const char* none = "none";

std::string digest_of(const std::vector<KnownEntry>& entries) {
  std::string text;
  for (const KnownEntry& entry : entries) {
    text += dump_json(Json::array({entry.scope.glob, encode_json(entry.scope.dtypes),
                                   failures_matched_by(entry), entry.reason}));
  }
  return entries.empty() ? none : digest_of_text(text);
}

/// Returns the text as it would be read back from the journal, which replaces invalid UTF-8.
std::string as_stored(const std::string& text) {
  return Json::parse(dump_json(text)).get<std::string>();
}

}  // namespace

ResumeFingerprint fingerprint_of(const Session& session, const RunRecord& run,
                                 const std::vector<TargetDtype>& subjects,
                                 const std::vector<StoredCase>& corpus) {
  const PlanRecord& plan = run.plan.value();
  ResumeFingerprint fingerprint;
  fingerprint.settings = {
      {"--seed", std::to_string(run.seed)},
      {"--cases", plan.cases ? std::to_string(*plan.cases) : none},
      {"--time", plan.seconds ? fmt::format("{}s", *plan.seconds) : none},
      {"--large", plan.large},
      {"--cases-from", plan.cases_from.empty() ? none : plan.cases_from},
      {"--corpus", plan.corpus ? "given" : none},
      {"--shard", run.shard ? fmt::format("{}/{}", run.shard->index, run.shard->count) : none},
      {"--device", std::string(session.capabilities().device.kind())},
      {"--wave", std::to_string(run.wave_width)},
      {"--timeout", fmt::format("{}s", run.timeout_seconds)},
      {"--unfenced", run.unfenced ? "given" : none},
      {"the [[known]] entries", digest_of(session.config().known)},
      {"the version of ulpfuzz", ULPFUZZ_VERSION}};
  for (const auto& [plugin, digest] : run.builds) {
    fingerprint.settings["the build of plugin " + as_stored(plugin)] = digest;
  }
  for (const std::string& plugin : run.plugins) {
    if (run.versions.contains(plugin)) {
      fingerprint.settings["the libraries of plugin " + as_stored(plugin)] =
          as_stored(run.versions.at(plugin));
    }
  }
  for (const TargetDtype& subject : subjects) {
    fingerprint
        .budgets[fmt::format("{} {}", as_stored(subject.target->name), name_of(subject.dtype))] =
        digest_of_text(dump_json(encode_json(subject.budget)));
  }
  for (const StoredCase& stored : corpus) {
    fingerprint.corpus.push_back(digest_of_text(
        stored.target +
        to_line(stored.test, find_signature(session.capabilities().signatures, stored.test.op))));
  }
  return fingerprint;
}

std::vector<std::string> differences(const ResumeFingerprint& old, const ResumeFingerprint& now) {
  std::vector<std::string> lines;
  std::map<std::string, std::string> both = old.settings;
  both.insert(now.settings.begin(), now.settings.end());
  for (const auto& entry : both) {
    const std::string& name = entry.first;
    const auto value = [&](const ResumeFingerprint& fingerprint) {
      return fingerprint.settings.contains(name) ? fingerprint.settings.at(name) : none;
    };
    if (value(old) != value(now)) {
      lines.push_back(fmt::format("{}: was {}, and is {}", name, value(old), value(now)));
    }
  }
  const std::set<std::string> stored(now.corpus.begin(), now.corpus.end());
  if (const auto lost = std::ranges::count_if(
          old.corpus, [&](const std::string& digest) { return !stored.contains(digest); });
      lost > 0) {
    lines.push_back(fmt::format("the corpus: {} of its cases are gone", lost));
  }
  for (const auto& [subject, budget] : old.budgets) {
    if (!now.budgets.contains(subject)) {
      lines.push_back(subject + ": was selected, and is not");
    } else if (now.budgets.at(subject) != budget) {
      lines.push_back(subject + ": has another budget");
    }
  }
  for (const auto& [subject, budget] : now.budgets) {
    if (!old.budgets.contains(subject)) {
      lines.push_back(subject + ": is selected, and was not");
    }
  }
  return lines;
}

std::vector<StoredCase> corpus_as_it_was(const ResumeFingerprint& old, const ResumeFingerprint& now,
                                         const std::vector<StoredCase>& corpus) {
  std::map<std::string_view, const StoredCase*> by_digest;
  for (std::size_t i = 0; i < corpus.size(); ++i) {
    by_digest[now.corpus.at(i)] = &corpus[i];
  }
  std::vector<StoredCase> cases;
  for (const std::string& digest : old.corpus) {
    cases.push_back(*by_digest.at(digest));
  }
  return cases;
}

}  // namespace ulpfuzz
