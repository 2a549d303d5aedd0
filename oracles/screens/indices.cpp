#include "oracles/screens/indices.hpp"

#include <algorithm>

namespace ulpfuzz::screens {
namespace {

std::int64_t divide_down(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

}  // namespace

Form& Form::add(const Form& other, std::int64_t factor) {
  constant += factor * other.constant;
  for (const auto& [variable, multiple] : other.multiples) {
    multiples[variable] += factor * multiple;
    if (multiples[variable] == 0) {
      multiples.erase(variable);
    }
  }
  return *this;
}

Variables::Variables(const Region& space, unsigned reversed) {
  for (int axis = 0; axis < most_axes; ++axis) {
    const std::int64_t last = space.count[axis] - 1;
    const bool is_reversed = (reversed >> axis & 1U) != 0;
    loop_.at(axis).constant = space.first[axis] + (is_reversed ? last : 0);
    loop_.at(axis).add(declare({.high = last}), last == 0 ? 0 : (is_reversed ? -1 : 1));
  }
}

Form Variables::declare(Variable variable) {
  all_.push_back(std::move(variable));
  return {0, {{static_cast<int>(all_.size()) - 1, 1}}};
}

std::pair<std::int64_t, std::int64_t> Variables::bounds(const Form& form) const {
  std::pair ends(form.constant, form.constant);
  for (const auto& [variable, multiple] : form.multiples) {
    ends.first += multiple * (multiple > 0 ? all_[variable].low : all_[variable].high);
    ends.second += multiple * (multiple > 0 ? all_[variable].high : all_[variable].low);
  }
  return ends;
}

Form Variables::quotient(const Form& form, std::int64_t divisor) {
  Form whole;
  Form rest{form.constant};
  for (const auto& [variable, multiple] : form.multiples) {
    if (multiple % divisor == 0) {
      whole.multiples[variable] = multiple / divisor;
    } else {
      rest.multiples[variable] = multiple;
    }
  }
  const auto [low, high] = bounds(rest);
  whole.constant = divide_down(low, divisor);
  rest.constant -= whole.constant * divisor;
  const std::int64_t most = divide_down(high, divisor) - whole.constant;
  return most == 0 ? whole
                   : whole.add(declare({Variable::Kind::quotient, 0, most, rest, divisor}), 1);
}

Form Variables::clamped(const Form& form, std::int64_t extent) {
  const auto [low, high] = bounds(form);
  const auto within = [=](std::int64_t end) {
    return std::clamp<std::int64_t>(end, 0, extent - 1);
  };
  return low >= 0 && high < extent
             ? form
             : declare({Variable::Kind::clamped, within(low), within(high), form, extent});
}

Form Variables::read(std::int64_t extent) {
  return declare({.kind = Variable::Kind::read, .high = extent - 1, .number = extent});
}

Point Variables::coordinates(Form index, const Coordinates& shape) {
  Point point;
  for (int axis = 0; axis < most_axes; ++axis) {
    if (shape[axis] > 1) {
      const std::int64_t inner = traced::volume(shape, axis + 1);
      point.at(axis) = quotient(index, inner);
      index.add(point.at(axis), -inner);
    }
  }
  return point;
}

Form index_in(const Region& region, const Point& point) {
  Form index;
  for (int axis = 0; axis < most_axes; ++axis) {
    if (region.count[axis] > 1) {
      const std::int64_t inner = traced::volume(region.count, axis + 1);
      index.add(point.at(axis), inner).constant -= region.first[axis] * inner;
    }
  }
  return index;
}

}  // namespace ulpfuzz::screens
