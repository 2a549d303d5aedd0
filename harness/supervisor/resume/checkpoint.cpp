// The keys here are part of the journal's format: add, but never rename.
#include "harness/supervisor/resume/checkpoint.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/protocol/fields.hpp"

namespace ulpfuzz {

constexpr std::array<std::string_view, 5> names_of(CaseSource /*tag*/) {
  return {"corpus", "imported", "ordinary", "large", "other"};
}

void fields(auto field, ResumeFingerprint& fingerprint) {
  field("settings", fingerprint.settings);
  field("budgets", fingerprint.budgets);
  field("corpus", fingerprint.corpus);
}

void fields(auto field, SubjectRecords& tally) {
  field("result", tally.result);
  field("findings", tally.findings);
  field("of_other_shards", tally.of_other_shards);
  field("carried", tally.carried);
  field("recurred", tally.recurred);
}

void fields(auto field, Quota& quota) {
  field("ordinary", quota.ordinary);
  field("large", quota.large);
  field("probes", quota.probes);
}

void fields(auto field, Position::Stored& stored) {
  field("next", stored.next);
  field("ran", stored.ran);
}

void fields(auto field, Position& position) {
  field("corpus", position.corpus);
  field("imported", position.imported);
  field("quota", position.quota);
  field("next", position.next);
  field("ordinary_cases", position.ordinary_cases);
  field("ordinary_seconds", position.ordinary_seconds);
  field("hangs", position.hangs);
  field("large_skips_in_a_row", position.large_skips_in_a_row);
  field("hunted", position.hunted);
  field("hunt_seconds", position.hunt_seconds);
  field("postponed", position.postponed);
  field("refused_variants", position.refused_variants);
  field("accepted_shapes", position.accepted_shapes);
  field("followed_source", position.followed.source);
  field("followed_index", position.followed.index);
}

void fields(auto field, Diagnosis& fault) {
  field("cause", fault.cause);
  field("size", fault.size);
  field("sentence", fault.sentence);
  field("bits", fault.bits);
  field("growth", fault.growth);
  fields(field, fault.rounding);
  field("rounds_at_one", fault.rounds_at_one);
}

void fields(auto field, Precedent& precedent) {
  field("kind", precedent.kind);
  field("cause", precedent.cause);
  field("symptom", precedent.symptom);
  field("seen", precedent.seen);
  field("is_wrong", precedent.is_wrong);
}

void fields(auto field, TriageNotes::Waiting& waiting) {
  field("case", waiting.line);
  field("verdict", waiting.verdict);
  field("counted_in", waiting.counted_in);
}

void fields(auto field, TriageNotes& notes) {
  field("faults", notes.faults);
  field("precedents", notes.precedents);
  field("shown", notes.shown);
  field("waiting", notes.waiting);
}

void fields(auto field, Checkpoint& checkpoint) {
  field("seconds", checkpoint.seconds);
  field("position", checkpoint.position);
  field("shares", checkpoint.shares);
  field("triage", checkpoint.triage);
  fields(field, checkpoint.tally);
}

namespace {

/// Whether the checkpoint's values are safe to use as indices, divisors and keys.
bool is_sound(const Checkpoint& checkpoint) {
  constexpr double longest_run_seconds = 1e9;
  const Position& position = checkpoint.position;
  const auto is_index = [](std::int64_t index) { return index >= 0 && index < unlimited; };
  const auto has_tile = [](const Diagnosis& fault) {
    return fault.cause != Cause::tail || fault.size > 0;
  };
  const auto has_finding = [&](const TriageNotes::Waiting& waiting) {
    return waiting.counted_in.empty() ||
           std::ranges::count(checkpoint.tally.findings, waiting.counted_in, &Finding::id) > 0;
  };
  return checkpoint.seconds >= 0 && checkpoint.seconds < longest_run_seconds &&
         std::ranges::all_of(std::array{position.next.ordinary, position.next.large,
                                        position.next.probes, position.followed.index},
                             is_index) &&
         std::ranges::all_of(position.postponed, is_index) &&
         std::ranges::all_of(checkpoint.triage.faults, has_tile) &&
         std::ranges::all_of(checkpoint.triage.waiting, has_finding);
}

}  // namespace

double SavedRun::seconds() const {
  double seconds = 0;
  for (const auto& [subject, checkpoint] : checkpoints) {
    seconds = std::max(seconds, checkpoint.seconds);
  }
  return seconds;
}

void append(Journal& journal, const ResumeFingerprint& fingerprint) {
  journal.append_state("terms", "", encode_json(fingerprint));
}

void append(Journal& journal, const Checkpoint& checkpoint) {
  const Result& result = checkpoint.tally.result;
  journal.append_state("checkpoint", fmt::format("{} {}", name_of(result.dtype), result.target),
                       encode_json(checkpoint));
}

SavedRun read_saved_run(const std::filesystem::path& journal) {
  SavedRun saved{journal};
  saved.report = read_journal(journal, [&](const Json& line) {
    if (line.contains("terms")) {
      decode_json(line["terms"], saved.fingerprint);
    } else if (line.contains("loads")) {
      decode_json(line["loads"], saved.loads);
    } else if (line.contains("checkpoint")) {
      Checkpoint checkpoint;
      decode_json(line["checkpoint"], checkpoint);
      if (!is_sound(checkpoint)) {
        throw UsageError("this checkpoint is damaged; delete the line, and its cases run again");
      }
      const std::pair subject(checkpoint.tally.result.target, checkpoint.tally.result.dtype);
      saved.checkpoints[subject] = std::move(checkpoint);
    }
  });
  return saved;
}

}  // namespace ulpfuzz
