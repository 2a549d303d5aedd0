#include "harness/supervisor/cases/imports/imports.hpp"

#include <algorithm>
#include <set>

#include "core/shape/shape_text.hpp"
#include "core/util/files.hpp"
#include "core/util/input.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/cases/imports/entries.hpp"
#include "harness/supervisor/cases/imports/fitting.hpp"
#include "harness/supervisor/cases/imports/paddle.hpp"
#include "harness/supervisor/cli/target_names.hpp"

namespace ulpfuzz {
namespace {

constexpr std::int64_t largest_file = std::int64_t{64} << 20;
constexpr std::size_t longest_shown = 500;

/// One case that an entry stands for.
struct Reading {
  Case test;
  bool names_mix;  ///< If false, the case may take a target's mix of dtypes.
};

/// Returns the variants to run: the one that the case names, or else all of them. A corpus line
/// that names no variant runs only the first.
std::vector<std::string> variants_for(const Entry& entry, const Case& test,
                                      const TargetInfo& target) {
  if (target.variants.empty()) {
    return {""};
  }
  if (!test.variant.empty()) {
    return {static_cast<std::size_t>(std::ranges::count(target.variants, test.variant)),
            test.variant};
  }
  return entry.target.empty() ? target.variants : std::vector{target.variants.front()};
}

class Importer {
 public:
  Importer(const Session& session, const std::vector<const TargetInfo*>& selected)
      : session_(session), signatures_(session.capabilities().signatures), selected_(selected) {}

  void add(const Entry& entry) {
    if (!entry.flaw.empty()) {
      list(entry, entry.flaw);
      return;
    }
    if (entry.workload) {
      add_workload(entry, *entry.workload);
      return;
    }
    if (const std::optional<std::string> op = op_of_another_plugin(entry)) {
      list(entry, "no loaded plugin defines " + *op);
      return;
    }
    std::vector<Reading> as_written;
    try {
      as_written = read(entry, std::nullopt);
    } catch (const UsageError& error) {
      if (!entry.call) {
        throw UsageError(entry.place + ": " + error.what());
      }
      list(entry, error.what());
      return;
    }
    const Case& test = as_written.front().test;
    if (const auto note =
            entry.call ? std::nullopt
                       : note_on_shapes(entry.text, test, find_signature(signatures_, test.op))) {
      session_.console().warn(entry.place + ": " + *note);
    }
    const Dtype own = test.dtype();
    for (const Dtype dtype : dtypes_for(entry, own)) {
      try {
        hand_out(entry, dtype == own ? as_written : read(entry, dtype));
      } catch (const UsageError& error) {
        list(entry, "as " + std::string(name_of(dtype)) + ": " + error.what());
      }
    }
  }

  Imported take() { return std::move(imported_); }

 private:
  void add_workload(const Entry& entry, const Workload& workload) {
    bool is_taken = false;
    for (const TargetInfo* target : selected_) {
      try {
        const auto line = line_of(workload, *target, find_signature(signatures_, target->op));
        is_taken = is_taken || line;
        if (line) {
          hand_out({entry.place, *line}, {{parse_case(*line, signatures_), false}});
        }
      } catch (const UsageError& error) {
        is_taken = true;
        list(entry, error.what());
      }
    }
    if (!is_taken) {
      list(entry, "no selected target has its definition and its axes; give that with --problem");
    }
  }

  /// An unknown op in a case line may be a formula in a plugin that is not loaded. But it is
  /// treated as a typo if the line names no target, and the op is within two letters of a selected
  /// target's op.
  [[nodiscard]] std::optional<std::string> op_of_another_plugin(const Entry& entry) const {
    std::string_view rest = entry.text;
    std::string op = lower_case(next_word(rest));
    const auto is_near = [&](const TargetInfo* target) {
      return edit_distance(shortened(op), target->op) <= 2;
    };
    if (entry.call || std::ranges::count(signatures_, op, &Signature::name) > 0 ||
        (entry.target.empty() ? std::ranges::any_of(selected_, is_near)
                              : op_in(entry.target) != op)) {
      return std::nullopt;
    }
    try {
      parse_dtype(next_word(rest));
      return op;
    } catch (const UsageError&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] std::vector<Reading> read(const Entry& entry, std::optional<Dtype> dtype) const {
    const std::vector<std::string> lines =
        entry.call ? case_lines_of(*entry.call, dtype, signatures_)
                   : std::vector{dtype ? with_dtype(entry.text, *dtype) : entry.text};
    std::vector<Reading> readings;
    for (const std::string& line : lines) {
      try {
        readings.push_back(
            {parse_case(line, signatures_), lower_case(line).find("dtype") != std::string::npos});
      } catch (const UsageError&) {
        // The first line is the entry's own op, and must parse. The other ops of its family may
        // fail, since not all of them take integers.
        if (readings.empty()) {
          throw;
        }
      }
    }
    const std::string& op = readings.front().test.op;
    if (!entry.target.empty() && !entry.target.starts_with(op + "/")) {
      throw UsageError("the case is of " + op + ", but the target is " + entry.target +
                       "; change one of them");
    }
    return readings;
  }

  /// An entry that is meant for timing only supplies a shape, so --dtype replaces its
  /// floating-point dtype. Any other entry keeps its own dtype.
  [[nodiscard]] std::vector<Dtype> dtypes_for(const Entry& entry, Dtype own) const {
    const bool is_shape =
        session_.options().command == Command::bench || (entry.call && entry.call->is_benchmark);
    std::vector<Dtype> dtypes = session_.options().dtypes;
    std::erase_if(dtypes, is_integer);
    return is_shape && !is_integer(own) && !dtypes.empty() ? dtypes : std::vector{own};
  }

  void hand_out(const Entry& entry, const std::vector<Reading>& readings) {
    const Case& first = readings.front().test;
    const std::string dtype(name_of(first.dtype()));
    if (!session_.wants(first.dtype())) {
      list(entry, "it is " + dtype + ", which --dtype leaves out");
      return;
    }
    std::string ops;
    bool has_target = false;
    bool is_taken = false;
    for (const Reading& reading : readings) {
      ops += (ops.empty() ? "" : ", ") + reading.test.op;
      for (const TargetInfo* target : selected_) {
        if (target->op == reading.test.op &&
            (entry.target.empty() || entry.target == target->name)) {
          has_target = true;
          is_taken = give(entry, reading, *target) || is_taken;
        }
      }
    }
    if (!has_target) {
      const auto meant = target_mistyped_as(entry.target, session_.capabilities().targets);
      list(entry, entry.target.empty() ? "no selected target is of " + ops
                                       : entry.target + " is not among the selected targets" +
                                             (meant ? "; did you mean '" + *meant + "'?" : ""));
    } else if (!is_taken) {
      list(entry, "no selected target of " + ops + " takes " + dtype +
                      (first.variant.empty() ? "" : " with the variant " + first.variant));
    }
  }

  /// A case that is outside the target's domain in another way becomes a skip in its result.
  bool give(const Entry& entry, const Reading& reading, const TargetInfo& target) {
    Case test = reading.test;
    const Signature& signature = find_signature(signatures_, test.op);
    if (std::ranges::count(dtypes_of(target), test.dtype()) == 0) {
      return false;
    }
    if (entry.target.empty() && !reading.names_mix && test.in_place.empty()) {
      test = in_own_mix(test, target);
    }
    if (entry.call) {
      test = in_own_form(test, target, signature);
    }
    const std::vector<std::string> variants = variants_for(entry, test, target);
    for (const std::string& variant : variants) {
      test.variant = variant;
      if (seen_.insert(target.name + " " + to_line(test, signature)).second) {
        imported_.cases.push_back({target.name, test, entry.place});
      }
    }
    return !variants.empty();
  }

  void list(const Entry& entry, const std::string& reason) {
    const std::string target = entry.target.empty() ? "" : entry.target + " ";
    imported_.unmapped.push_back({entry.place, shortened(target + entry.text, longest_shown),
                                  shortened(reason, longest_shown)});
  }

  const Session& session_;
  const std::vector<Signature>& signatures_;
  const std::vector<const TargetInfo*>& selected_;
  std::set<std::string> seen_;
  Imported imported_;
};

}  // namespace

Imported import_cases(const Session& session, const std::vector<const TargetInfo*>& selected) {
  Importer importer(session, selected);
  for (const std::filesystem::path& path : session.options().cases_from) {
    const std::vector<Entry> entries = parse_entries(read_text(path, largest_file), path.string());
    if (entries.empty()) {
      throw UsageError(path.string() + " holds no case; check that it is the file you meant");
    }
    for (const Entry& entry : entries) {
      importer.add(entry);
    }
  }
  return importer.take();
}

}  // namespace ulpfuzz
