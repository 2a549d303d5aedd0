#pragma once

#include <functional>
#include <map>
#include <ranges>

namespace ulpfuzz {

/// A stable sort. That of libstdc++ 12 calls a deprecated function, which Clang warns of.
template <std::ranges::forward_range Range, class Projection>
void sort_stably(Range&& range, Projection projection) {
  using Value = std::ranges::range_value_t<Range>;
  std::multimap<std::decay_t<std::invoke_result_t<Projection, const Value&>>, Value> sorted;
  for (Value& value : range) {
    const auto key = std::invoke(projection, value);
    sorted.emplace(key, std::move(value));
  }
  auto place = std::ranges::begin(range);
  for (auto& [key, value] : sorted) {
    *place++ = std::move(value);
  }
}

}  // namespace ulpfuzz
