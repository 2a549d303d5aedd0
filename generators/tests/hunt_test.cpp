#include "generators/mutate/hunt.hpp"

#include <gtest/gtest.h>

#include "generators/mutate/variations.hpp"
#include "sample_cases.hpp"

namespace ulpfuzz {
namespace {

TEST(Hunt, FollowsTheFirstInaccurateCaseWithALongLineOfEqualTerms) {
  const Case test = parse_case("sum f16 4x33", sample_signatures());
  const Signature& signature = op(test.op);
  const TargetInfo target = target_of(signature, widest);
  Hunt hunt(target, signature, 1, 1 << 18);
  hunt.offer(test, {.outcome = Outcome::fail, .errors = {.units_used = 9}});
  const Case longer = hunt.next();
  EXPECT_GE(term_count(longer, signature), 65520);
  EXPECT_EQ(longer.inputs[0].values.pattern, Pattern::constant);

  hunt.offer(test, {.outcome = Outcome::fail, .errors = {.units_used = 10}});
  EXPECT_LT(term_count(hunt.next(), signature), 1000);
}

}  // namespace
}  // namespace ulpfuzz
