// Suggestions for a target name or glob that matches no target.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/case/target.hpp"
#include "core/util/input.hpp"

namespace ulpfuzz {

/// Returns the targets' names in the same form as `glob`. For the target `sum/tuned`, that is
/// `sum`, `sum/*`, `*/tuned` or `sum/tuned`.
inline std::vector<std::string> names_like(const std::string& glob,
                                           const std::vector<TargetInfo>& targets) {
  std::vector<std::string> names;
  for (const TargetInfo& target : targets) {
    std::string name = target.name;
    if (glob.find('/') == std::string::npos) {
      name = target.op;
    } else if (glob.ends_with("/*")) {
      name = target.op + "/*";
    } else if (glob.starts_with("*/")) {
      name.replace(0, target.op.size(), "*");
    }
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

/// The part of a target's name, or of a glob, before the slash.
inline std::string op_in(const std::string& glob) { return glob.substr(0, glob.find('/')); }

/// Returns the name that `glob` is probably a misspelling of. A file may rightly name targets of
/// plugins that are not loaded, so only a near miss counts: a name that is at most two edits away,
/// and has the same op or the same implementation.
inline std::optional<std::string> target_mistyped_as(const std::string& glob,
                                                     const std::vector<TargetInfo>& targets) {
  const std::vector<std::string> names = names_like(glob, targets);
  const std::string op = op_in(glob);
  std::optional<std::string> nearest;
  constexpr std::size_t most_edits = 2;
  std::size_t least = most_edits + 1;
  if (glob.empty() || std::ranges::count(names, glob) > 0) {
    return nearest;
  }
  for (const std::string& name : names) {
    const bool shares_a_part =
        op_in(name) == op || name.substr(op_in(name).size()) == glob.substr(op.size());
    const std::size_t distance = shares_a_part ? edit_distance(shortened(glob), name) : least;
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

}  // namespace ulpfuzz
