// What a user may have meant by a target's name or glob that names none.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/case/target.hpp"
#include "core/util/input.hpp"

namespace ulpfuzz {

/// The targets, spelt in the manner of `glob`: ops for an op, and `op/*` for `op/*`.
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

/// Files may name targets of plugins that are not loaded, so only a near miss counts: a name within
/// two letters, which differs either in its op or in its implementation.
inline std::optional<std::string> target_mistyped_as(const std::string& glob,
                                                     const std::vector<TargetInfo>& targets) {
  const std::vector<std::string> names = names_like(glob, targets);
  const std::string op = op_in(glob);
  std::optional<std::string> nearest;
  std::size_t least = 3;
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
