#pragma once

#include <algorithm>

#include "axis/gpu/plan_kernels.hpp"
#include "histogram/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// A bin plan whose tables are in device memory.
template <class Value>
struct DevicePlan {
  detail::Locator<Value> locator;
  const detail::Locator<Value>* fitted;  ///< if not null, FitGuide writes the complete locator here
  detail::SlotMap map;
  std::uint32_t threshold_count;
  std::uint32_t guide_size;
};

/// Uploads the tables of a plan, once for each device.
template <class Sample, class Value = detail::ValueOf<Sample>>
DevicePlan<Value> upload_plan(Submission& submission, const detail::BinPlan& plan) {
  const Stream& stream = submission.stream();
  const detail::Tables<Value>& tables = plan.tables<Sample>();
  if (tables.thresholds.empty()) return {tables.locator, nullptr, plan.map(), 0, 0};
  const std::size_t threshold_bytes = tables.thresholds.size() * sizeof(Value);
  const std::size_t guide_bytes = tables.guide.size() * sizeof(std::uint32_t);
  const std::shared_ptr<void> copy = plan.copy_for(stream.context(), [&] {
    std::shared_ptr<void> memory = stream.allocate(threshold_bytes + guide_bytes);
    stream.copy_now(memory.get(), tables.thresholds.data(), threshold_bytes);
    if (guide_bytes > 0)
      stream.copy_now(static_cast<std::byte*>(memory.get()) + threshold_bytes, tables.guide.data(),
                      guide_bytes);
    return memory;
  });
  submission.hold(copy);
  detail::Locator<Value> locator = tables.locator;
  locator.thresholds = static_cast<const detail::BitsOf<Value>*>(copy.get());
  locator.guide = reinterpret_cast<const std::uint32_t*>(locator.thresholds + tables.thresholds.size());
  return {locator, nullptr, plan.map(), plan.map().slots, static_cast<std::uint32_t>(tables.guide.size())};
}

/// Plans on the device, in stream order after the work that computes the edges.
template <class Sample, class Value = detail::ValueOf<Sample>>
DevicePlan<Value> fit_plan(Submission& submission, const detail::GivenEdges& given, DType dtype) {
  using Key = detail::BitsOf<Value>;
  Operand edges = submission.in_order(given.edges);
  const std::int64_t count = edges.elements.size;
  if (edges.on_host) {
    auto* uploaded = submission.scratch<std::byte>(count * edges.elements.width);
    submission.read(edges, 0, count, uploaded);
    edges.elements = detail::in_order(ArrayView(uploaded, given.edges.dtype(), {count}));
  }
  const int guide_bits = std::clamp(detail::bit_width(count) + 1, 12, detail::guided_position_bits);
  auto* thresholds = submission.scratch<Key>(count + 1);
  auto* guide = submission.scratch<std::uint32_t>(std::int64_t{1} << guide_bits);
  auto* fitted = submission.scratch<detail::Locator<Value>>(1);
  auto* last_slot = submission.scratch<std::uint32_t>(1);
  submission.steps().zero(last_slot, sizeof *last_slot);
  submission.launch(submission.grid_over(count),
                    FindThresholds<Key>{edges.elements, detail::Format::of(given.edges.dtype()),
                                        detail::located_format(dtype), given.last == LastEdge::closed,
                                        thresholds, last_slot, submission.errors()});
  detail::Locator<Value> locator;
  locator.method = detail::Method::guided_by_key;
  locator.flip = detail::KeyCode<detail::BitsOf<Sample>>::of(dtype).flip;
  locator.thresholds = thresholds;
  locator.guide = guide;
  submission.launch(submission.grid_over(std::int64_t{1} << guide_bits),
                    FitGuide<Value>{locator, guide_bits, static_cast<std::uint32_t>(count), last_slot,
                                    submission.errors(), guide, fitted});
  const auto bins = static_cast<std::uint32_t>(count - 1);
  return {locator, fitted, {bins + 2, bins, -1}, bins + 2, 1U << guide_bits};
}

template <class Sample>
DevicePlan<detail::ValueOf<Sample>> device_plan(Submission& submission, const detail::Binning& binning) {
  if constexpr (std::is_same_v<Sample, double>) submission.require_float64("samples");
  return binning.given ? fit_plan<Sample>(submission, *binning.given, binning.samples.dtype())
                       : upload_plan<Sample>(submission, *binning.plan);
}

}  // namespace ogive::gpu
