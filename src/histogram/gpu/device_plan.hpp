#pragma once

// Bin plans in device memory. A plan made on the host is uploaded. Edges that may still be being computed on
// the device are planned there by two kernels, as a Locator with a guide table, so that the host never reads
// them.
//
// Edges that another stream rewrites during the call can pass the check and still give unordered thresholds.
// The guide table's slots are in range for any thresholds, so the only harm is wrong counts.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "axis/locator.hpp"
#include "core/data_error.hpp"
#include "histogram/job.hpp"
#include "numeric/thresholds.hpp"
#include "ogive/gpu/work_group.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// Checks the edges, and converts edge i to the threshold of slot i + 1.
template <class Key>
struct FindThresholds {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Elements edges;
  detail::Format edge_format;
  detail::Format sample_format;
  bool closed;
  Key* thresholds;
  std::uint32_t* last_slot;  ///< starts at zero; receives the last slot that the samples' type can reach
  std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const auto edge = [&](std::int64_t i) { return edge_format.read(edges.at(i), edges.swapped); };
    const auto threshold_of = [&](std::int64_t i) {
      return detail::threshold(sample_format, edge(i), closed && i + 1 == edges.size);
    };
    for_each_index(group, edges.size, [&](std::int64_t i) {
      if (edge(i).nan || (i > 0 && edge(i) < edge(i - 1))) Group::or_global(errors, detail::bad_edges);
      if (i == 0) thresholds[0] = 0;
      const detail::Threshold mine = threshold_of(i);
      thresholds[i + 1] = static_cast<Key>(mine.key);
      if (mine.exists && (i + 1 == edges.size || !threshold_of(i + 1).exists))
        Group::or_global(last_slot, static_cast<std::uint32_t>(i + 1));
    });
  }
};

/// Completes the locator and fills its guide table. After an error, every sample gets slot 0: no bin.
template <class Value>
struct FitGuide {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Locator<Value> start;
  int guide_bits;
  std::uint32_t edge_count;
  const std::uint32_t* last_slot;
  const std::uint32_t* errors;
  std::uint32_t* guide;
  detail::Locator<Value>* fitted;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    // If the edges changed meanwhile, several work-items may have or-ed their slots into `last_slot`.
    const std::uint32_t last = *errors != 0 ? 0 : detail::lesser(*last_slot, edge_count);
    detail::Locator<Value> locator = start;
    const auto lowest = locator.thresholds[detail::lesser(1U, last)];
    locator.span_keys(lowest, locator.thresholds[last], 64, detail::guided_position_bits);
    if constexpr (detail::Locator<Value>::floating) {
      if (locator.method == detail::Method::guided_by_value)
        span_values(locator, locator.value_at(lowest), locator.value_at(locator.thresholds[last]));
    }
    const auto top = locator.position_at(~detail::BitsOf<Value>{0});
    locator.set_fraction_bits(detail::greater(0, detail::bit_width(top) - guide_bits));
    locator.uncertain_band = 1;
    for_each_index(group, std::int64_t{1} << guide_bits, [&](std::int64_t index) {
      const auto entry = static_cast<std::uint32_t>(index);
      std::uint32_t slot = 0;
      for (std::uint32_t step = 1U << 28U; step > 0; step /= 2) {
        if (slot + step <= last &&
            locator.position_at(locator.thresholds[slot + step]) >> locator.fraction_bits <= entry)
          slot += step;
      }
      guide[entry] = locator.correction(entry, slot);
      if (entry == 0) *fitted = locator;
    });
  }

  /// Any finite origin and positive scale keep the positions monotone, which is all that a guide table needs.
  static OGIVE_DEVICE void span_values(detail::Locator<Value>& locator, Value first, Value last) {
    constexpr int margin = 1024;
    constexpr Value span = (1 << detail::guided_position_bits) - 3 * margin;
    constexpr Value limit = Value{1LL << 62};  // at which flushing denormals changes no position
    locator.origin = detail::clamp(first, -detail::largest<Value>, detail::largest<Value>);
    locator.scale = detail::clamp(span / (last - locator.origin), 1 / limit, limit);
    locator.low = -margin;
    locator.high = span + margin;
    locator.offset = margin;
  }
};

/// Makes the recoding of 8-bit floats: the slot of each byte's value. After an error, that is slot 0.
struct RecodeBytes {
  static constexpr std::uint32_t max_group_size = 256;

  detail::KeyCode<std::uint8_t> code;
  detail::Locator<std::uint32_t> thresholds;
  std::uint32_t edge_count;
  const std::uint32_t* last_slot;
  const std::uint32_t* errors;
  std::uint32_t* recoding;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const std::uint32_t last = *errors != 0 ? 0 : detail::lesser(*last_slot, edge_count);
    for_each_index(group, UINT8_MAX + 1, [&](std::int64_t byte) {
      recoding[byte] = thresholds.search_down(code.key(static_cast<std::uint8_t>(byte)), last);
    });
  }
};

/// Zeroes the counts, unless an error has been raised.
struct ClearUnlessFailed {
  static constexpr std::uint32_t max_group_size = 256;

  std::uint64_t* counts;
  std::int64_t bins;
  const std::uint32_t* errors;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    if (*errors == 0) for_each_index(group, bins, [&](std::int64_t i) { counts[i] = 0; });
  }
};

/// A bin plan whose tables are in device memory.
template <class Value>
struct DevicePlan {
  detail::Locator<Value> locator;
  const detail::Locator<Value>* fitted;  ///< if not null, FitGuide writes the complete locator here
  detail::SlotMap map;
  std::uint32_t threshold_count;
  std::uint32_t guide_size;
  const std::uint32_t* recoding = nullptr;  ///< BinPlan::recoding, if there is one
};

/// Uploads the tables of a plan, once for each device.
template <class Sample, class Value = detail::ValueOf<Sample>>
DevicePlan<Value> upload_plan(Submission& submission, const detail::BinPlan& plan) {
  const Stream& stream = submission.stream();
  const detail::Tables<Value>& tables = plan.tables<Sample>();
  if (tables.thresholds.empty() && plan.recoding().empty())
    return {tables.locator, nullptr, plan.map(), 0, 0};
  const std::array parts{std::as_bytes(std::span(tables.thresholds)), std::as_bytes(std::span(tables.guide)),
                         std::as_bytes(std::span(plan.recoding()))};
  const auto upload = [&] {
    std::shared_ptr<void> memory = stream.allocate(parts[0].size() + parts[1].size() + parts[2].size());
    auto* next = static_cast<std::byte*>(memory.get());
    for (const std::span<const std::byte> part : parts) {
      if (!part.empty()) stream.copy_now(next, part.data(), part.size());
      next += part.size();
    }
    return memory;
  };
  const std::shared_ptr<void> copy = plan.copy_for(stream.context(), std::cref(upload));
  submission.hold(copy);
  detail::Locator<Value> locator = tables.locator;
  locator.thresholds = static_cast<const detail::BitsOf<Value>*>(copy.get());
  locator.guide = reinterpret_cast<const std::uint32_t*>(locator.thresholds + tables.thresholds.size());
  return {locator,
          nullptr,
          plan.map(),
          static_cast<std::uint32_t>(tables.thresholds.size()),
          static_cast<std::uint32_t>(tables.guide.size()),
          plan.recoding().empty() ? nullptr : locator.guide + tables.guide.size()};
}

/// Plans on the device, in stream order after the work that computes the edges.
template <class Sample, class Value = detail::ValueOf<Sample>>
DevicePlan<Value> fit_plan(Submission& submission, const detail::GivenEdges& given, DType dtype) {
  using Key = detail::BitsOf<Value>;
  Operand edges = submission.in_c_order(given.edges);
  const std::int64_t count = edges.elements.size;
  if (edges.on_host) {
    auto* uploaded = submission.scratch<std::byte>(count * edges.elements.width);
    submission.read(edges, 0, count, uploaded);
    edges.elements = detail::in_c_order(ArrayView(uploaded, given.edges.dtype(), {count}));
  }
  const int guide_bits = std::clamp(detail::bit_width(count) + 1, 12, detail::guided_position_bits);
  auto* thresholds = submission.scratch<Key>(count + 1);
  auto* guide = submission.scratch<std::uint32_t>(std::int64_t{1} << guide_bits);
  auto* fitted = submission.scratch<detail::Locator<Value>>(1);
  auto* last_slot = submission.scratch<std::uint32_t>(1);
  submission.zero(last_slot, sizeof *last_slot);
  submission.launch(submission.grid_over(count),
                    FindThresholds<Key>{edges.elements, detail::Format::of(given.edges.dtype()),
                                        detail::located_format(dtype), given.last == LastEdge::closed,
                                        thresholds, last_slot, submission.errors()});
  const auto bins = static_cast<std::uint32_t>(count - 1);
  if constexpr (sizeof(Sample) == 1) {
    if (detail::is_float8(dtype)) {
      submission.launch(submission.grid_over(UINT8_MAX + 1),
                        RecodeBytes{detail::KeyCode<std::uint8_t>::of(dtype),
                                    {.thresholds = thresholds},
                                    bins + 1,
                                    last_slot,
                                    submission.errors(),
                                    guide});
      return {detail::byte_locator(), nullptr, {bins + 2, bins, -1}, 0, 0, guide};
    }
  }
  detail::Locator<Value> locator;
  locator.method =
      given.even && locator.floating ? detail::Method::guided_by_value : detail::Method::guided_by_key;
  locator.flip = detail::KeyCode<detail::BitsOf<Sample>>::of(dtype).flip;
  locator.thresholds = thresholds;
  locator.guide = guide;
  submission.launch(submission.grid_over(std::int64_t{1} << guide_bits),
                    FitGuide<Value>{locator, guide_bits, static_cast<std::uint32_t>(count), last_slot,
                                    submission.errors(), guide, fitted});
  return {locator, fitted, {bins + 2, bins, -1}, bins + 2, 1U << guide_bits};
}

template <class Sample>
DevicePlan<detail::ValueOf<Sample>> device_plan(Submission& submission, const detail::Binning& binning) {
  if constexpr (std::is_same_v<Sample, double>) submission.require_float64("samples");
  return binning.given ? fit_plan<Sample>(submission, *binning.given, binning.samples.dtype())
                       : upload_plan<Sample>(submission, *binning.plan);
}

}  // namespace ogive::gpu
