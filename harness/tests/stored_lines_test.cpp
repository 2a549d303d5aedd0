// Stored case lines mean the same tensors in every release.
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "core/util/text.hpp"
#include "generators/values/source.hpp"
#include "oracles/catalogue.hpp"

namespace ulpfuzz {
namespace {

/// The bits of its first and last elements.
std::string bits_at_the_ends(const Case& test, const Operand& input) {
  const std::int64_t count = element_count(input.shape);
  Shape indices;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(count, 1024); ++i) {
    indices.insert(indices.end(), {i, count - 1 - i});
  }
  std::string bytes(indices.size() * bytes_of(input.dtype), '\0');
  ValueSource(test, input).read_bits(indices, bytes.data());
  return bytes;
}

/// What a target gets to see of a case.
std::string meaning_of(const Case& test) {
  std::string meaning = fmt::format("{} {} {} {}", test.op, test.axes, test.in_place, test.variant);
  for (const Attribute& attribute : test.attributes) {
    meaning += fmt::format(" {} {} {:a}", attribute.name, attribute.integers, attribute.real);
  }
  for (const auto& operands : {test.inputs, test.outputs}) {
    for (const Operand& operand : operands) {
      meaning +=
          fmt::format(" {} {} {} {}", name_of(operand.dtype), operand.shape,
                      storage_of(operand.shape, operand.layout).strides, operand.layout.offset);
    }
  }
  for (const Operand& input : test.inputs) {
    meaning += bits_at_the_ends(test, input);
  }
  return meaning;
}

// Each line of the sample is a case after the hash of its meaning. Mend the code, not the file.
TEST(StoredLines, OfFormatOneKeepTheirMeaning) {
  const std::vector<Signature> signatures = op_signatures();
  std::ifstream sample("harness/tests/lines-format-1.txt");
  int lines = 0;
  for (std::string hash, line; std::getline(sample >> hash >> std::ws, line); ++lines) {
    const std::string meaning = meaning_of(parse_case(line, signatures));
    EXPECT_EQ(fmt::format("{:016x}", hash_text(meaning)), hash) << line;
  }
  EXPECT_EQ(lines, 29);
}

}  // namespace
}  // namespace ulpfuzz
