#include "harness/supervisor/workers/cuda_messages.hpp"

#include <regex>

namespace ulpfuzz {

Fact fact_in_message(const Verdict& failure) {
  if (failure.detail.find("misaligned address") != std::string::npos) {
    return Fact::misaligned_access;
  }
  // CUDA's own "invalid argument" does not go on to say which argument.
  static const std::regex refusal(
      "invalid configuration|invalid argument(?!:| \\w)|too many resources|grid size");
  return failure.symptom == Symptom::error && std::regex_search(failure.detail, refusal)
             ? Fact::refused_launch
             : Fact::none;
}

}  // namespace ulpfuzz
