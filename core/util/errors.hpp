// The errors that end a command. Each maps to one exit code.
#pragma once

#include <stdexcept>

namespace ulpfuzz {

/// Bad usage or a bad file (exit 2). The message names the place and the cure.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The machine cannot give a verdict: no device, no room on the disk (exit 3).
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ulpfuzz
