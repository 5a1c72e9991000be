#include "histogram/accumulator/exact_sums.hpp"

#include <algorithm>
#include <span>

#include "core/backend.hpp"
#include "core/text.hpp"
#include "histogram/magnitudes.hpp"
#include "ogive/checks.hpp"

namespace ogive::detail {
namespace {

/// Enough for sums of products of three float64 numbers.
constexpr int max_limbs = 256;
/// A term has up to 85 bits, so the limb above those that it covers holds the carries of this many.
constexpr double terms_in_one_limb = 0x1p40;

/// Sums of no terms still need a place for their flags, so they get the limbs of the number 1.
TermBounds not_empty(TermBounds bounds) {
  if (bounds.starts.empty()) bounds.starts = Magnitudes{1, 1}.span<double>();
  return bounds;
}

int limb_count(const TermBounds& bounds) {
  int count = bounds.starts.size() + Limbs<double>::reach;
  double terms = bounds.count;
  for (; terms > terms_in_one_limb && count <= max_limbs; ++count) terms *= 0x1p-32;
  if (bounds.starts.begin + count > max_limbs)
    refuse("weights", "sums that float64 could hold", "some that have been doubled past its range");
  return count;
}

LimbArray as_counts(const ArrayView& numbers) {
  return LimbArray::of_counts(reinterpret_cast<std::uint64_t*>(numbers.data()),
                              static_cast<std::uint32_t>(numbers.size()));
}

const ArrayView* table_of(const CellMap& map) {
  return map.offsets ? &*map.offsets : nullptr;
}

void run(OrderedQueue& steps, const AddCellsJob& job) {
  steps.last = backend_of(steps.queue).add_cells(job, {steps.last});
}

}  // namespace

ArrayView zero_counts(OrderedQueue& steps, const Shape& shape) {
  ArrayView zeros = steps.queue.allocate(DType::int64, shape);
  run(steps, {{}, nullptr, zeros, true});
  return zeros;
}

void add_counts(OrderedQueue& steps, const ArrayView& from, const ArrayView& to, const CellMap& map) {
  run(steps, {{as_counts(from), DType::int64, as_counts(to), map.lookup}, &from, to, false, table_of(map)});
}

ExactSums::ExactSums(OrderedQueue& steps, std::int64_t cells, TermBounds room)
    : bounds_(not_empty(room)), memory_(zero_counts(steps, {(limb_count(bounds_) + 1) * cells})) {
  const int count = limb_count(bounds_);
  limbs_ = {.limbs = reinterpret_cast<std::uint64_t*>(memory_.data()),
            .row_stride = steps.on_cpu() ? 1 : cells,
            .place_stride = steps.on_cpu() ? count + 1 : 1,
            .first_limb = bounds_.starts.begin,
            .limb_count = count,
            .first_cell = 0,
            .cells = static_cast<std::uint32_t>(cells),
            .has_specials = true};
}

ExactSums ExactSums::of_numbers(OrderedQueue& steps, const ArrayView& numbers) {
  LimbSpan starts{AddCells::integer_limb, AddCells::integer_limb + 1};
  if (is_floating(numbers.dtype())) {
    const KeyRange keys = backend_of(steps.queue).key_range({flat(numbers), {}, true}, {steps.last});
    starts = Magnitudes::of(numbers.dtype(), keys).span<double>();
  }
  ExactSums sums(steps, numbers.size(), {starts, static_cast<double>(numbers.size())});
  run(steps, {{as_counts(numbers), numbers.dtype(), sums.limbs_, {}}, &numbers, sums.memory_, false});
  sums.uncarried_ = 1;
  return sums;
}

ExactSums ExactSums::of_digits(OrderedQueue& steps, const Digits& digits) {
  const ArrayView& rows = digits.rows;
  const check::Arguments given{"digits", rows};
  check::dtype(given, DType::int32);
  check::ndim(given, 2);
  check::on_device(cpu_queue(), given);
  const std::int64_t count = rows.shape()[0] - 1;
  const std::int64_t cells = rows.shape()[1];
  if (count < 0 || digits.first_limb < 0 || digits.first_limb + count > max_limbs - 4)
    refuse("digits", {"limbs from 0 to ", max_limbs - 4}, {count, " from ", digits.first_limb});

  ExactSums sums(
      steps, cells,
      TermBounds::of_digits({digits.first_limb, digits.first_limb + static_cast<int>(count)}, cells));
  const ArrayView host =
      steps.on_cpu() ? sums.memory_ : cpu_queue().allocate(DType::int64, sums.memory_.shape());
  LimbArray limbs = sums.limbs_;
  limbs.limbs = reinterpret_cast<std::uint64_t*>(host.data());
  const auto digit = [&](std::int64_t row, std::int64_t cell) -> std::int64_t {
    return load<std::int32_t>(rows.data() + row * rows.strides()[0] + cell * rows.strides()[1],
                              rows.swapped());
  };
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    for (int row = 0; row < limbs.limb_count; ++row) limbs.at(row, cell) = row < count ? digit(row, cell) : 0;
    limbs.at(limbs.limb_count, cell) = digit(count, cell) & not_a_number;
  }
  if (!steps.on_cpu()) steps.copy(host, sums.memory_);
  sums.uncarried_ = 1;
  return sums;
}

bool ExactSums::make_room(OrderedQueue& steps, const TermBounds& more, std::int64_t additions) {
  const TermBounds wider = bounds_ + more;
  const bool moves = wider.starts.begin != limbs_.first_limb || limb_count(wider) != limbs_.limb_count ||
                     uncarried_ > KeptSums::max_uncarried;
  if (moves) {
    ExactSums moved(steps, limbs_.cells, wider);
    moved.add(steps, *this);
    *this = std::move(moved);
  }
  bounds_ = wider;
  uncarried_ += additions;
  return moves;
}

ExactSums ExactSums::plus(OrderedQueue& steps, const ExactSums& other) const {
  ExactSums total(steps, limbs_.cells, bounds_ + other.bounds_);
  total.add(steps, *this);
  total.add(steps, other);
  return total;
}

ExactSums ExactSums::negated(OrderedQueue& steps) const {
  ExactSums opposite(steps, limbs_.cells, bounds_);
  opposite.add(steps, *this, {}, true);
  return opposite;
}

ExactSums ExactSums::regrouped(OrderedQueue& steps, std::int64_t cells, const CellMap& map) const {
  ExactSums total(steps, cells, bounds_);
  total.add(steps, *this, map);
  return total;
}

ExactSums ExactSums::shifted(int limbs) const {
  ExactSums result = *this;
  result.bounds_.starts = {bounds_.starts.begin + limbs, bounds_.starts.end + limbs};
  result.limbs_.first_limb += limbs;
  return result;
}

void ExactSums::add(OrderedQueue& steps, const ExactSums& other, const CellMap& map, bool subtracts) {
  run(steps, {{other.limbs_, DType::float64, limbs_, map.lookup, subtracts},
              &other.memory_,
              memory_,
              false,
              table_of(map)});
  uncarried_ += map.offsets ? other.limbs_.cells : 1;
}

Event ExactSums::round(OrderedQueue& steps, const ArrayView& totals) const {
  const Event done = backend_of(steps.queue).round_cells({limbs_, memory_, totals}, {steps.last});
  if (!is_floating(totals.dtype())) done.wait();  // throws here, and not from whichever step comes next
  return steps.last = done;
}

Digits ExactSums::digits(OrderedQueue& steps) const {
  const ArrayView host = steps.on_cpu() ? memory_ : steps.download(memory_);
  LimbArray limbs = limbs_;
  limbs.limbs = reinterpret_cast<std::uint64_t*>(host.data());
  const std::int64_t cells = limbs.cells;
  LimbSpan used;
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    limbs.for_each_digit(cell, [&](int row, std::int32_t digit) {
      if (digit != 0) used = used + LimbSpan{row, row + 1};
    });
  }
  const ArrayView rows = cpu_queue().allocate(DType::int32, {used.size() + 1, cells});
  const std::span written(reinterpret_cast<std::int32_t*>(rows.data()), rows.size());
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    limbs.for_each_digit(cell, [&](int row, std::int32_t digit) {
      if (row >= used.begin && row < used.end) written[(row - used.begin) * cells + cell] = digit;
    });
    written[used.size() * cells + cell] = static_cast<std::int32_t>(limbs.specials(cell));
  }
  return {used.empty() ? 0 : limbs.first_limb + used.begin, rows};
}

}  // namespace ogive::detail
