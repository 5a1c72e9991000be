// A prepared call keeps its checked job. A run points a copy of that job at other arrays.

#include "ogive/prepared_histogram.hpp"

#include <array>
#include <deque>
#include <memory_resource>
#include <utility>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "histogram/call.hpp"

namespace ogive {

using detail::FlatArray;
using detail::HistogramJob;
using detail::refuse;
using detail::ScratchLayout;

namespace {

/// Room for the copy of a job with some thirty arrays. A larger one goes to the heap.
constexpr std::size_t job_bytes = 16384;

/// Calls `visit(array, number)` for each array of a job. `number` is its place among the arguments of a run:
/// the inputs, and then the totals. The two parts of a complex array share one.
template <class Visit>
void for_each_array(HistogramJob& job, Visit visit) {
  std::size_t number = 0;
  for (detail::Binning& axis : job.axes) visit(axis.samples, number++);
  for (detail::Sum& sum : job.sums) visit(sum.source.weights, number);
  if (!job.sums.empty()) ++number;
  for (detail::Mask& mask : job.masks) visit(mask.flags, number++);
  for (detail::Sum& sum : job.sums) visit(sum.totals, number);
  if (job.sums.empty()) visit(job.counts, number);
}

bool is_multiple(const void* address, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

}  // namespace

struct PreparedHistogram::State {
  State(const Queue& queue, std::span<const detail::PlannedCoordinate> coordinates, const ArrayView& totals,
        const HistogramOptions& options)
      : device(queue.device()) {
    if (!options.after.empty())
      refuse("after", "no events, since a run follows its queue's order", options.after.size());
    check::Arguments given;
    for (const auto& coordinate : coordinates) given.add({"samples", coordinate.samples});
    given.add({"weights", options.weights});
    given.add({"where", options.selection.where});
    for (const ArrayView& flags : options.selection.nulls) given.add({"nulls", flags});
    given.add({"totals", totals});
    check::on_device(queue, given);
    for (const check::Argument& argument : given) addresses.push_back(argument.array->data());

    std::vector<ArrayView> parts;
    job = detail::checked_job(queue, coordinates, totals, options, parts);
    if (!job) return;
    for_each_array(*job, [&](FlatArray& array, std::size_t) {
      const ArrayView& view = *array.array;
      array.array = &views.emplace_back(view.data(), view.dtype(), view.shape(),
                                        ViewOptions{.strides = view.strides(), .device = device});
    });
    const detail::Interruptible ignoring(nullptr);
    scratch = detail::backend_of(queue).prepare(*job);
  }

  Device device;
  std::vector<const std::byte*> addresses;  ///< of the examples, in the order of a run's arguments
  std::deque<ArrayView> views;              ///< what the job refers to. They have no owners.
  std::optional<HistogramJob> job;          ///< nothing if there are no totals
  ScratchLayout scratch;
};

PreparedHistogram::PreparedHistogram(std::shared_ptr<const State> state) : state_(std::move(state)) {}

PreparedHistogram::PreparedHistogram(const Queue& queue, const std::vector<Coordinate>& coordinates,
                                     const ArrayView& totals, const HistogramOptions& options) {
  const detail::IeeeMode ieee;
  state_ = std::make_shared<const State>(queue, detail::planned(coordinates, options.flow), totals, options);
}

PreparedHistogram PreparedHistogram::bincount(const Queue& queue, const ArrayView& x, std::int64_t length,
                                              const ArrayView& totals, const HistogramOptions& options) {
  const detail::IeeeMode ieee;
  if (length < 1) refuse("length", "at least 1 bin", length);
  return PreparedHistogram(
      std::make_shared<const State>(queue, std::array{detail::planned_integers(x, length)}, totals, options));
}

std::size_t PreparedHistogram::scratch_bytes() const {
  return state_->scratch.bytes;
}

void PreparedHistogram::run(const Queue& queue, std::span<const void* const> inputs, void* totals,
                            std::span<std::byte> scratch) const {
  const State& state = *state_;
  detail::check_prepared_run(queue, state.device, scratch, state.scratch.bytes);
  if (inputs.size() + 1 != state.addresses.size())
    refuse("inputs", {"an address for each of ", state.addresses.size() - 1, " arrays"}, inputs.size());
  if (!state.job) return;

  std::array<std::byte, job_bytes> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  const HistogramJob& example = *state.job;
  HistogramJob job{{example.axes, &memory}, {example.masks, &memory}, example.batches,
                   example.channel_cells,   example.counts,           {example.sums, &memory},
                   example.accumulate};
  for_each_array(job, [&](FlatArray& array, std::size_t number) {
    detail::Elements& elements = array.elements;
    if (elements.size == 0) return;
    const bool is_input = number < inputs.size();
    auto* address = static_cast<std::byte*>(is_input ? const_cast<void*>(inputs[number]) : totals);
    if (address == nullptr || (elements.aligned && !is_multiple(address, elements.width))) {
      refuse(is_input ? "inputs" : "totals", {"memory that is aligned for ", name(array.dtype())},
             {address == nullptr ? "null" : "another address"});
    }
    elements.data = address + (elements.data - state.addresses[number]);
  });
  const detail::IeeeMode ieee;
  const detail::Interruptible ignoring(nullptr);
  detail::backend_of(queue).run_prepared(job, scratch);
}

void PreparedHistogram::wait(const Queue& queue, std::span<const std::byte> scratch) const {
  detail::check_prepared_run(queue, state_->device, scratch, state_->scratch.bytes);
  const std::optional<std::size_t> offset = state_->scratch.error_word;
  if (!offset) return detail::join_events(queue, {}, {}).wait();
  std::array<std::uint32_t, 1> errors{};
  queue.copy(ArrayView(&scratch[*offset], DType::uint32, {1}, {.device = queue.device()}), errors).wait();
  detail::throw_data_errors(errors[0]);
}

}  // namespace ogive
