#include "histogram/gpu/cell_finder.hpp"

#include "core/storage.hpp"

namespace ogive::gpu {

BlockReader::BlockReader(Submission& submission, const detail::FlatArray& array, std::int64_t block)
    : submission_(&submission),
      operand_(submission.operand(array)),
      copy_(operand_.on_host ? submission.scratch<std::byte>(block * array.elements.width) : nullptr) {}

ElementRun BlockReader::run(std::int64_t first, std::int64_t count) const {
  if (copy_ == nullptr) return {operand_.elements, first};
  submission_->read(operand_, first, count, copy_);
  const int width = operand_.elements.width;
  return {{.data = copy_, .size = count, .width = width, .extents = {count}, .strides = {width}}, 0};
}

CellFinder::CellFinder(Submission& submission, std::span<const detail::Binning> axes,
                       std::span<const detail::Mask> masks, std::int64_t samples)
    : submission_(submission),
      block_(whole_loads(submission.tuning(), std::min(detail::round_up(samples, samples_per_load),
                                                       submission.block_elements(sizeof(std::uint32_t))))),
      cells_(submission.scratch<std::uint32_t>(block_)),
      has_axes_(!axes.empty()) {
  for (const detail::Binning& binning : axes)
    detail::with_storage(binning.samples.dtype(), [&]<class Sample>(Sample) { add_axis<Sample>(binning); });
  for (const detail::Mask& mask : masks) {
    steps_.emplace_back([this, keeps = mask.keeps, flags = BlockReader(submission, mask.flags, block_)](
                            const CellOrigin& origin, std::uint32_t count, std::uint32_t none) {
      submission_.launch(submission_.grid_over(count),
                         ApplyMask{flags.run(origin.first, count), count, keeps, none, cells_});
    });
  }
}

template <class Sample>
void CellFinder::add_axis(const detail::Binning& binning) {
  const auto plan = device_plan<Sample>(submission_, binning);
  AddCoordinate<Sample> kernel{};
  kernel.axis = {plan.locator, binning.rule(plan.map)};
  kernel.fitted = plan.fitted;
  kernel.is_first = steps_.empty();
  kernel.cells = cells_;
  steps_.emplace_back([this, kernel, samples = BlockReader(submission_, binning.samples, block_)](
                          const CellOrigin& origin, std::uint32_t count, std::uint32_t none) mutable {
    kernel.samples = samples.run(origin.first, count);
    kernel.count = count;
    kernel.origin = origin;
    kernel.none = none;
    const std::uint32_t size = submission_.group_limit<AddCoordinate<Sample>>();
    submission_.launch(grid_for(count, std::int64_t{size} * samples_per_load, size), kernel);
  });
}

StoredCells CellFinder::find(const CellOrigin& origin, std::int64_t count, std::uint32_t none) const {
  if (!has_axes_) submission_.steps().zero(cells_, count * sizeof *cells_);
  for (const Step& step : steps_) step(origin, static_cast<std::uint32_t>(count), none);
  return {cells_};
}

}  // namespace ogive::gpu
