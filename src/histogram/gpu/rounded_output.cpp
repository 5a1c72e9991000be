// The kernels that go through the cells of exact sums, to round them or to add them to others. Each is
// limited by memory bandwidth.

#include "histogram/gpu/rounded_output.hpp"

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

struct AddEachCell {
  static constexpr std::uint32_t max_group_size = 256;

  detail::AddCells cells;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, cells.from.cells,
                   [&](std::int64_t cell) { cells.add<Group>(static_cast<std::uint32_t>(cell)); });
  }
};

RoundedOutput::RoundedOutput(Submission& submission, const ArrayView& totals, bool accumulate,
                             bool checks_edges)
    : submission_(submission),
      dtype_(totals.dtype()),
      accumulate_(accumulate),
      errors_(checks_edges || !is_floating(dtype_) ? submission.errors() : nullptr),
      output_(submission, totals, accumulate || errors_ != nullptr),
      bytes_(totals.size() * size_of(dtype_)),
      totals_(errors_ != nullptr ? submission.steps().scratch(bytes_) : output_.data()) {
  if (dtype_ == DType::float64) submission.require_float64("totals");
  if (errors_ != nullptr && accumulate) submission.steps().copy(totals_, output_.data(), bytes_, false);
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
  const RoundedOutput output(submission, job.totals, false, false);
  output.round(job.sums, detail::Limbs<double>::unit);
  output.commit();
}

void add_cells(Submission& submission, const detail::AddCellsJob& job) {
  submission.hold(job.target.owner());
  if (job.clear) submission.steps().zero(job.target.data(), job.target.size() * sizeof(std::uint64_t));
  if (job.source == nullptr) return;
  submission.hold(job.source->owner());
  submission.launch(submission.grid_over(job.cells.from.cells), AddEachCell{job.cells});
}

}  // namespace ogive::gpu
