#include "harness/supervisor/cases/imports/call.hpp"

#include <utility>

#include "core/util/errors.hpp"
#include "core/util/input.hpp"

namespace ulpfuzz {
namespace {

using Kind = Literal::Kind;

/// Paddings nest deepest, at two levels. The limit keeps a bad line from exhausting the stack.
constexpr int deepest = 16;

Literal atom_of(std::string_view word) {
  if (word == "None") {
    return {Kind::none, "None"};
  }
  if (word == "True" || word == "False") {
    return {Kind::flag, std::string(word)};
  }
  if (word == "math.inf" || word == "-math.inf") {
    return {Kind::number, word.starts_with('-') ? "-inf" : "inf"};
  }
  if (word.find_first_of("0123456789+-.") != 0) {
    return {Kind::word, std::string(word)};
  }
  word.remove_suffix(word.ends_with('L') ? 1 : 0);  // Python 2's mark of a long integer
  return {Kind::number, std::string(word)};
}

/// What `name(items)` or `name[items]` stands for.
Literal compound_of(std::string_view name, std::vector<Literal> items) {
  if (name.empty() || name == "list" || name == "tuple") {
    return {Kind::list, "a list", std::move(items)};
  }
  if (items.size() == 1 &&
      (name == "paddle.Size" || name == "Dtype" || name == "VarType" || name == "type")) {
    return std::move(items.front());
  }
  if (name == "Tensor" && items.size() == 2 && items[0].kind == Kind::list &&
      items[1].kind == Kind::word) {
    return {Kind::tensor, std::move(items[1].text), std::move(items[0].items)};
  }
  return {Kind::other, std::string(name) + "(...)"};
}

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  Literal literal(int depth) {
    if (depth > deepest) {
      fail("fewer brackets");
    }
    if (const char quote = peek(); quote == '"' || quote == '\'') {
      const std::size_t end = text_.find(quote, at_ + 1);
      if (end == std::string_view::npos) {
        fail("a string that is closed");
      }
      const std::size_t begin = std::exchange(at_, end + 1) + 1;
      return {Kind::word, std::string(text_.substr(begin, end - begin))};
    }
    const std::string_view name = word();
    if (take('(')) {
      return compound_of(name, items(')', depth + 1));
    }
    if (take('[')) {
      return compound_of(name, items(']', depth + 1));
    }
    if (name.empty()) {
      fail("a value");
    }
    return atom_of(name);
  }

  PaddleCall call() {
    const std::string function(word());
    if (!take('(')) {
      fail("'('");
    }
    return {function, items(')', 0)};
  }

  void finish() {
    if (peek() != '#' && at_ < text_.size()) {
      fail("nothing more");
    }
  }

 private:
  std::vector<Literal> items(char close, int depth) {
    std::vector<Literal> all;
    while (!take(close)) {
      const std::size_t start = at_;
      std::string_view keyword = word();
      if (!take('=')) {
        keyword = {};
        at_ = start;
      }
      all.push_back(literal(depth));
      all.back().keyword = keyword;
      if (!take(',') && peek() != close) {
        fail(std::string("',' or '") + close + "'");
      }
    }
    return all;
  }

  char peek() {
    while (const std::size_t size = leading_blank(text_.substr(at_))) {
      at_ += size;
    }
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(char letter) {
    const bool is_next = peek() == letter;
    at_ += is_next ? 1 : 0;
    return is_next;
  }

  std::string_view word() {
    peek();
    const std::size_t begin = at_;
    constexpr std::string_view punctuation = "()[],='\"#";
    while (at_ < text_.size() && leading_blank(text_.substr(at_)) == 0 &&
           punctuation.find(text_[at_]) == std::string_view::npos) {
      ++at_;
    }
    return text_.substr(begin, at_ - begin);
  }

  [[noreturn]] void fail(const std::string& expected) const {
    throw UsageError("it cannot be read: expected " + expected + " at character " +
                     std::to_string(at_ + 1));
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

Literal parse_literal(std::string_view text) {
  Reader reader(text);
  Literal literal = reader.literal(0);
  reader.finish();
  return literal;
}

PaddleCall parse_call(std::string_view line) {
  Reader reader(line);
  PaddleCall call = reader.call();
  reader.finish();
  return call;
}

}  // namespace ulpfuzz
