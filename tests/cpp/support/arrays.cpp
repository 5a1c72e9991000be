#include "support/arrays.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace ogive::test {
namespace {

constexpr std::int64_t guard_bytes = 128;
constexpr std::uint8_t guard = 0xA5;

}  // namespace

std::string describe(const Placement& placement) {
  return detail::concat("offset ", placement.offset, ", step ", placement.step,
                        placement.odd ? ", odd address" : "", placement.swapped ? ", swapped" : "",
                        placement.on_host ? ", on the host" : "");
}

const std::vector<Placement>& odd_placements() {
  static const std::vector<Placement> placements{{.offset = 1},
                                                 {.step = 3},
                                                 {.step = -1},
                                                 {.odd = true},
                                                 {.swapped = true},
                                                 {.on_host = true},
                                                 {.step = -2, .odd = true, .swapped = true, .on_host = true}};
  return placements;
}

Placed::Placed(const Queue& queue, const Column& column, Placement placement)
    : queue_(placement.on_host ? cpu_queue() : queue),
      placement_(placement),
      stride_(std::int64_t{placement.step} * size_of(column.dtype)),
      first_(guard_bytes + std::int64_t{placement.offset} * size_of(column.dtype) + (placement.odd ? 1 : 0) +
             std::max<std::int64_t>(0, -stride_) * column.size()),
      memory_(queue_.allocate(DType::uint8,
                              {first_ + std::max<std::int64_t>(0, stride_) * column.size() + guard_bytes})),
      view_(memory_.data() + first_, column.dtype, {column.size()},
            {{stride_}, queue_.device(), true, placement.swapped, memory_.owner()}) {
  std::vector<std::uint8_t> bytes(memory_.size(), guard);
  for (std::int64_t i = 0; i < column.size(); ++i) {
    for (int k = 0; k < size_of(column.dtype); ++k) bytes[position(i, k)] = column.bits[i] >> (8 * k);
  }
  queue_.copy(bytes, memory_).wait();
}

std::size_t Placed::position(std::int64_t element, int byte) const {
  return first_ + element * stride_ + (placement_.swapped ? size_of(view_.dtype()) - 1 - byte : byte);
}

ArrayView Placed::rows_of(std::int64_t columns) const {
  return {view_.data(),
          view_.dtype(),
          {view_.size() / columns, columns},
          {{columns * stride_, stride_}, view_.device(), true, view_.swapped(), view_.owner()}};
}

Column Placed::read() const {
  std::vector<std::uint8_t> bytes(memory_.size());
  queue_.copy(memory_, bytes).wait();
  Column column{view_.dtype(), std::vector<std::uint64_t>(view_.size())};
  for (std::int64_t i = 0; i < column.size(); ++i) {
    for (int k = 0; k < size_of(column.dtype); ++k) {
      column.bits[i] |= std::uint64_t{std::exchange(bytes[position(i, k)], guard)} << (8 * k);
    }
  }
  EXPECT_EQ(std::ranges::count(bytes, guard), memory_.size()) << "a byte outside the array was written";
  return column;
}

Column poison(DType dtype, std::int64_t size) {
  return {dtype, std::vector<std::uint64_t>(size, 0x5B5B5B5B5B5B5B5BU >> (64 - 8 * size_of(dtype)))};
}

testing::AssertionResult same(const Column& found, const Column& expected) {
  if (found.size() != expected.size()) return testing::AssertionFailure() << found.size() << " elements";
  for (std::size_t i = 0; i < found.bits.size(); ++i) {
    if (found.bits[i] == expected.bits[i] || (std::isnan(found.value(i)) && std::isnan(expected.value(i))))
      continue;
    return testing::AssertionFailure() << "element " << i << " of " << found.size() << " is "
                                       << found.value(i) << ", expected " << expected.value(i);
  }
  return testing::AssertionSuccess();
}

}  // namespace ogive::test
