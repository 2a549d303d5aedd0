#include "harness/supervisor/os/shell.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

#include "core/util/files.hpp"
#include "core/util/text.hpp"
#include "harness/supervisor/os/interrupt.hpp"

namespace ulpfuzz {
namespace {

std::string quoted(const std::string& word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) {
    return word;
  }
  std::string text = "'";
  for (const char letter : word) {
    text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return text + "'";
}

}  // namespace

std::string shell_command(const Words& words) {
  std::string command;
  for (const std::string& word : words) {
    command += (command.empty() ? "" : " ") + quoted(word);
  }
  return command;
}

Words shell_words(std::string_view text) {
  Words words;
  char quote = 0;
  bool in_word = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) {
      words.emplace_back();
    }
    if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter == '\\' && quote != '\'' && i + 1 < text.size() ? text[++i] : letter;
    }
  }
  if (quote != 0) {
    throw UsageError(std::string("a quote is left open; close it with ") + quote);
  }
  return words;
}

std::string environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const std::string folders =
      name.find('/') == std::string::npos ? environment_variable("PATH") : ".";
  for (const std::string_view folder : split(folders, ":")) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    if (std::error_code error; is_regular_file(path, error) && access(path.c_str(), X_OK) == 0) {
      return absolute(path);
    }
  }
  return std::nullopt;
}

Finished run_to_end(const Words& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): every word is quoted.
  std::FILE* const pipe = popen((shell_command(command) + " 2>&1 </dev/null").c_str(), "re");
  if (pipe == nullptr) {
    throw Unavailable("cannot start " + command.front() + ": " + last_error());
  }
  std::string output;
  std::array<char, 1 << 12> block;
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), pipe)) {
    output.append(block.data(), count);
  }
  const int status = pclose(pipe);
  if (was_interrupted()) {
    throw Unavailable("interrupted");
  }
  return {status == 0, output};
}

}  // namespace ulpfuzz
