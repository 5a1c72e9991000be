// The kernels that go through the cells of exact sums, to round them or to add them to others. Each is
// limited by memory bandwidth.

#include "histogram/gpu/rounded_output.hpp"

#include <array>
#include <vector>

#include "core/data_error.hpp"
#include "core/storage.hpp"
#include "histogram/gpu/operations.hpp"

namespace ogive::gpu {

template <class Total>
struct RoundSums {
  static constexpr std::uint32_t max_group_size = 256;

  detail::LimbArray sums;
  int unit;
  bool accumulate;
  Total* totals;
  std::uint32_t* errors;  ///< receives sum_overflow, for integer totals

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, sums.cells, [&](std::int64_t place) {
      if (!sums.round(place, unit, accumulate, totals[sums.first_cell + place]))
        Group::or_global(errors, detail::sum_overflow);
    });
  }
};

struct CopyUnlessFailed {
  static constexpr std::uint32_t max_group_size = 256;

  const std::uint32_t* from;
  std::uint32_t* to;
  std::int64_t words;
  const std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    if (*errors == 0) for_each_index(group, words, [&](std::int64_t i) { to[i] = from[i]; });
  }
};

/// Sets a bit for each row in which some cell, after its carries, may have a digit other than zero.
struct FindUsedRows {
  static constexpr std::uint32_t max_group_size = 256;

  detail::LimbArray sums;
  std::uint32_t* used;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const auto mark = [&](std::uint32_t row) {
      if ((used[row / 32] >> row % 32 & 1U) == 0) Group::or_global(used + row / 32, 1U << row % 32);
    };
    for_each_index(group, std::int64_t{sums.limb_count} * sums.cells, [&](std::int64_t i) {
      const auto row = static_cast<int>(i / sums.cells);
      const auto limb = static_cast<std::int64_t>(sums.at(row, i % sums.cells));
      if (limb != 0) mark(row);
      if (limb != static_cast<std::int32_t>(limb)) mark(row + 1);
    });
  }
};

/// Adds exact sums to others, with a work-item for each limb, so that a few cells do not take many serial
/// loads.
struct AddEachLimb {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr int additions = 3;  ///< to each limb of `to`

  detail::LimbArray from;
  detail::LimbArray to;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, std::int64_t{from.limb_count} * from.cells, [&](std::int64_t i) {
      const auto row = static_cast<int>(i / from.cells);
      const auto cell = static_cast<std::uint32_t>(i % from.cells);
      to.add<Group>(cell, from.first_limb + row, static_cast<std::int64_t>(from.at(row, cell)));
      if (row == 0) to.add_specials<Group>(cell, from.specials(cell));
    });
  }
};

struct AddEachCell {
  static constexpr std::uint32_t max_group_size = 256;

  detail::AddCells cells;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, cells.from.cells,
                   [&](std::int64_t cell) { cells.add<Group>(static_cast<std::uint32_t>(cell)); });
  }
};

RoundedOutput::RoundedOutput(Submission& submission, const detail::FlatArray& totals, bool accumulate,
                             bool checks_edges)
    : submission_(submission),
      dtype_(totals.dtype()),
      accumulate_(accumulate),
      errors_(checks_edges || !is_floating(dtype_) ? submission.errors() : nullptr),
      output_(submission, totals, accumulate || errors_ != nullptr),
      bytes_(totals.elements.size * size_of(dtype_)),
      totals_(errors_ != nullptr ? submission.scratch<std::byte>(static_cast<std::int64_t>(bytes_))
                                 : output_.data()) {
  if (dtype_ == DType::float64) submission.require_float64("totals");
  if (errors_ != nullptr && accumulate) submission.copy(totals_, output_.data(), bytes_);
}

void RoundedOutput::round(const detail::LimbArray& sums, int unit) const {
  detail::with_total(dtype_, [&]<class Total>(Total) {
    submission_.launch(submission_.grid_over(sums.cells),
                       RoundSums<Total>{sums, unit, accumulate_, static_cast<Total*>(totals_), errors_});
  });
}

void RoundedOutput::commit() const {
  if (errors_ != nullptr) {
    const auto words = static_cast<std::int64_t>(bytes_ / sizeof(std::uint32_t));
    submission_.launch(submission_.grid_over(words),
                       CopyUnlessFailed{static_cast<std::uint32_t*>(totals_),
                                        static_cast<std::uint32_t*>(output_.data()), words, errors_});
  }
  output_.commit();
}

void round_cells(Submission& submission, const detail::RoundJob& job) {
  submission.hold(job.memory.owner());
  const RoundedOutput output(submission, detail::flat(job.totals), false, false);
  output.round(job.sums, detail::Limbs<double>::unit);
  output.commit();
}

void add_to_kept(Submission& submission, std::span<const detail::Sum> sums,
                 std::span<const detail::LimbArray> limbs) {
  using Rows = std::array<std::uint32_t, 3>;
  static_assert(detail::Limbs<double>::starts + detail::Limbs<double>::reach < 8 * sizeof(Rows));
  std::vector<Rows> found(sums.size());
  Rows* used = submission.scratch<Rows>(std::ssize(found));
  submission.zero(used, found.size() * sizeof(Rows));
  for (std::size_t i = 0; i < sums.size(); ++i) {
    submission.launch(submission.grid_over(std::int64_t{limbs[i].limb_count} * limbs[i].cells),
                      FindUsedRows{limbs[i], reinterpret_cast<std::uint32_t*>(used + i)});
  }
  submission.download(found.data(), used, found.size() * sizeof(Rows));
  for (std::size_t i = 0; i < sums.size(); ++i) {
    detail::LimbSpan span;
    for (int row = 0; row <= limbs[i].limb_count; ++row) {
      const int limb = limbs[i].first_limb + row;
      if ((found[i].at(row / 32) >> row % 32 & 1U) != 0) span = span + detail::LimbSpan{limb, limb + 1};
    }
    sums[i].kept->make_room(detail::TermBounds::of_digits(span, limbs[i].cells), AddEachLimb::additions);
  }
  for (const detail::Sum& sum : sums) submission.hold(sum.kept->memory().owner());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    submission.launch(submission.grid_over(std::int64_t{limbs[i].limb_count} * limbs[i].cells),
                      AddEachLimb{limbs[i], sums[i].kept->limbs()});
  }
}

void add_cells(Submission& submission, const detail::AddCellsJob& job) {
  submission.hold(job.target.owner());
  if (job.clear) submission.zero(job.target.data(), job.target.size() * sizeof(std::uint64_t));
  if (job.source == nullptr) return;
  submission.hold(job.source->owner());
  detail::AddCells cells = job.cells;
  if (job.offsets != nullptr) {
    auto* offsets = submission.scratch<std::uint32_t>(job.offsets->size());
    submission.read(submission.in_c_order(*job.offsets), 0, job.offsets->size(), offsets);
    cells.lookup.offsets = offsets;
  }
  submission.launch(submission.grid_over(cells.from.cells), AddEachCell{cells});
}

}  // namespace ogive::gpu
