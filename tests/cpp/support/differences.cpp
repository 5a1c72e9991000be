#include "support/differences.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"

namespace ogive::test {
namespace {

std::int64_t product(Shape::const_iterator begin, Shape::const_iterator end) {
  return std::accumulate(begin, end, std::int64_t{1}, std::multiplies{});
}

Column nth_differences(Column line, int n) {
  for (int i = 0; i < n && line.size() > 0; ++i) {
    line = differences_one_by_one(line, Side::left, BinaryOp::subtract);
    line.bits.erase(line.bits.begin());
  }
  return line;
}

}  // namespace

testing::AssertionResult all_four_match(const Queue& queue, const Column& x, BinaryOp op, Placement input,
                                        Placement output) {
  for (const Side side : {Side::left, Side::right}) {
    const Column expected = differences_one_by_one(x, side, op);
    const Placed from(queue, x, input);
    const Placed to(queue, poison(x.dtype, x.size()), output);
    for (const Placed* out : {&to, &from}) {
      adjacent_difference(queue, from.view(), out->view(), {.side = side, .op = op}).wait();
      if (auto result = same(out->read(), expected); !result) {
        return result << " (" << name(x.dtype) << ", op " << static_cast<int>(op)
                      << (side == Side::left ? ", left" : ", right") << (out == &from ? ", in place, " : ", ")
                      << describe(input) << ")";
      }
    }
  }
  return testing::AssertionSuccess();
}

ArrayView shaped(const Placed& placed, const Shape& shape) {
  Shape strides;
  for (auto i = shape.begin(); i != shape.end(); ++i) {
    strides.push_back(product(i + 1, shape.end()) * placed.view().strides()[0]);
  }
  return placed.view().restrided(shape, strides);
}

testing::AssertionResult matches(const Queue& queue, const DiffProblem& problem) {
  const auto& [dtype, shape, axis, n, prepended, appended, input, output, seed] = problem;
  const std::int64_t outer = product(shape.begin(), shape.begin() + axis);
  const std::int64_t inner = product(shape.begin() + axis + 1, shape.end());
  Random random(seed + outer + inner);
  std::vector<Column> parts;
  std::vector<ArrayView> views;
  for (const std::int64_t length : Shape{prepended, shape[axis], appended}) {
    Shape own = shape;
    own[axis] = length;
    parts.push_back(random_bits(dtype, outer * length * inner, random));
    views.push_back(shaped(Placed(queue, parts.back(), input), own));
  }

  Shape result = shape;
  result[axis] = std::max<std::int64_t>(prepended + shape[axis] + appended - n, 0);
  Column expected = poison(dtype, outer * result[axis] * inner);
  const Placed out(queue, expected, output);
  for (std::int64_t i = 0; i < outer * inner; ++i) {
    const auto at = [&](std::int64_t length, std::int64_t k) {
      return (i / inner * length + k) * inner + i % inner;
    };
    Column line{dtype};
    for (const Column& part : parts) {
      const std::int64_t length = part.size() / outer / inner;
      for (std::int64_t k = 0; k < length; ++k) line.bits.push_back(part.bits[at(length, k)]);
    }
    line = nth_differences(line, n);
    for (std::int64_t k = 0; k < line.size(); ++k) expected.bits[at(line.size(), k)] = line.bits[k];
  }
  diff(queue, views[1], shaped(out, result), {.n = n, .axis = axis, .prepend = views[0], .append = views[2]})
      .wait();
  return same(out.read(), expected) << " (" << name(dtype) << detail::describe(shape) << ", axis " << axis
                                    << ", n " << n << ", from " << describe(input) << " to "
                                    << describe(output) << ")";
}

}  // namespace ogive::test
