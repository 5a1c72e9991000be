#include "quantile/search_pass.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/interrupt.hpp"
#include "core/storage.hpp"
#include "core/text.hpp"
#include "histogram/range.hpp"
#include "numeric/exact.hpp"

namespace ogive::detail {
namespace {

constexpr std::int64_t subsample_size = 1024;
/// The first pass gives a cell one slot for so many of its samples, since the host goes through every
/// counter.
constexpr std::int64_t samples_per_slot = 256;
/// With up to this many cells, the first pass's counters are kept few enough for shared memory.
constexpr std::int64_t max_cells_in_shared_memory = 512;
constexpr std::int64_t most_first_counters = std::int64_t{1} << 19;
/// The scratch for a typical label and its weight, from which follows the length of a block of them.
constexpr std::int64_t labelled_bytes = 8;
/// Atomics on one cache line take turns, so each bracket's count of collected keys has its own if that takes
/// little memory. The stride is no power of two, so that the lines fall in all of a cache's sets.
constexpr std::int64_t widest_filled_stride = 40;
constexpr std::int64_t most_filled_words = std::int64_t{1} << 18;

std::uint64_t bits_of_one(DType dtype) {
  if (!is_floating(dtype)) return 1;
  const int fraction = fraction_bits_of(dtype);
  return ((std::uint64_t{1} << (8 * size_of(dtype) - 2 - fraction)) - 1) << fraction;
}

}  // namespace

std::vector<std::uint64_t> subsample_of(const Queue& queue, const ArrayView& values, const Events& after) {
  if (values.size() == 0) return {};
  Shape shape = values.shape();
  Shape strides = values.strides();
  std::vector<int> shortest_first(values.ndim());
  std::iota(shortest_first.begin(), shortest_first.end(), 0);
  std::ranges::sort(shortest_first, {}, [&](int i) { return shape[i]; });
  std::int64_t room = subsample_size;
  int left = values.ndim();
  for (const int i : shortest_first) {
    const auto share = static_cast<std::int64_t>(std::pow(static_cast<double>(room), 1.0 / left--));
    const std::int64_t taken = std::clamp<std::int64_t>(share, 1, shape[i]);
    strides[i] *= (shape[i] - 1) / std::max<std::int64_t>(taken - 1, 1);
    shape[i] = taken;
    room /= taken;
  }
  const ArrayView host = cpu_queue().allocate(values.dtype(), shape);
  (values.device() == Device{} ? cpu_queue() : queue)
      .copy(values.restrided(shape, strides), host, after)
      .wait();
  std::vector<std::uint64_t> keys(host.size());
  const auto code = WideKeyCode<std::uint64_t>::of(values.dtype());
  with_bits(size_of(values.dtype()), [&]<class Bits>(Bits) {
    for (std::size_t i = 0; i < keys.size(); ++i)
      keys[i] = code.key(load<Bits>(host.data() + i * sizeof(Bits), false));
  });
  return keys;
}

SearchPass::SearchPass(const Queue& queue, const QuantileSearch& search)
    : steps_{queue},
      settings_(search.settings()),
      scale_(search.scale()),
      rank_count_(search.plan().ranks.size()) {
  const PassPlan& plan = search.plan();
  pass_.kind = plan.kind;
  pass_.cells = static_cast<std::uint32_t>(settings_.cells);
  pass_.counters = plan.size;
  pass_.bracket_count = static_cast<std::uint32_t>(plan.brackets.size());
  if (!plan.brackets.empty()) upload_tables(plan);
  if (plan.kind == PassKind::collect) {
    segments_.keys = pass_.collected =
        allocate(std::size_t{plan.size} * std::max<int>(size_of(settings_.dtype), 4));
    segments_.found = static_cast<std::uint64_t*>(allocate(rank_count_ * sizeof(std::uint64_t)));
    pass_.filled_stride = static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(most_filled_words / pass_.bracket_count, 1, widest_filled_stride));
    const ArrayView filled =
        zero_counts(steps_, {std::int64_t{pass_.bracket_count} * pass_.filled_stride / 2 + 1});
    memory_.push_back(filled.owner());
    pass_.filled = reinterpret_cast<std::uint32_t*>(filled.data());
    longest_ = std::ranges::max(plan.brackets, {}, &Bracket::size).size;
    return;
  }
  const std::int64_t counts =
      plan.kind == PassKind::count ? round_up(plan.size, 2) : 0;  // to align the extremes
  totals_ = zero_counts(steps_, {counts + 2 * std::ssize(plan.brackets) + 1});
  memory_.push_back(totals_->owner());
  pass_.counts = reinterpret_cast<std::uint64_t*>(totals_->data());
  pass_.extremes = pass_.counts + counts;
  if (plan.kind == PassKind::label) weights_.emplace(queue, Shape{plan.size}, std::vector{Reduction::sum});
}

void* SearchPass::allocate(std::size_t bytes) {
  const ArrayView array = steps_.queue.allocate(DType::uint8, {static_cast<std::int64_t>(bytes)});
  memory_.push_back(array.owner());
  return array.data();
}

/// All in one copy, since each costs a GPU more than a small search's kernels do.
void SearchPass::upload_tables(const PassPlan& plan) {
  const std::array tables{std::as_bytes(std::span(plan.brackets)), std::as_bytes(std::span(plan.wanted)),
                          std::as_bytes(std::span(plan.cell_starts)),
                          std::as_bytes(std::span(plan.rank_starts)), std::as_bytes(std::span(plan.ranks))};
  std::array<std::int64_t, tables.size() + 1> offsets{};
  for (std::size_t i = 0; i < tables.size(); ++i)
    offsets.at(i + 1) = offsets.at(i) + std::ssize(tables.at(i));
  const ArrayView host = cpu_queue().allocate(DType::uint32, {offsets.back() / 4});
  for (std::size_t i = 0; i < tables.size(); ++i)
    std::ranges::copy(tables.at(i), host.data() + offsets.at(i));
  const ArrayView there = steps_.on_cpu() ? host : steps_.duplicate(host);
  memory_.push_back(there.owner());
  const auto table = [&](int i) { return reinterpret_cast<std::uint32_t*>(there.data() + offsets.at(i)); };
  segments_.count = pass_.bracket_count;
  segments_.brackets = pass_.brackets.all = reinterpret_cast<const Bracket*>(there.data());
  pass_.wanted = table(1);
  pass_.brackets.starts = table(2);
  segments_.rank_starts = table(3);
  segments_.ranks = table(4);
}

Event SearchPass::add(std::span<const PlannedCoordinate> coordinates, const ArrayView& values,
                      const HistogramOptions& options) {
  const IeeeMode ieee;
  const FlatOrder order = order_of(coordinates, options, &values);
  const HistogramJob cells = job_of(coordinates, options, order);
  if (cells.cells() != settings_.cells || values.dtype() != settings_.dtype ||
      options.weights.has_value() != settings_.weighted) {
    refuse("values", {name(settings_.dtype), " in ", settings_.cells, " cells, as before"},
           {name(values.dtype()), " in ", cells.cells()});
  }
  if (cells.samples() == 0 || pass_.counters == 0) return steps_.last;
  if (!options.after.empty()) steps_.last = join_events(steps_.queue, steps_.and_last(options.after), {});
  const FlatArray flat_values = order.over(values);
  if (options.weights) {
    const FlatArray weights = order.over(*options.weights);
    add_weighted({cells, flat_values, &weights});
    return steps_.last;
  }
  return steps_.last = backend_of(steps_.queue)
                           .pass_over_keys({{cells, flat_values}, 0, cells.samples(), scale_, pass_, memory_},
                                           {steps_.last});
}

void SearchPass::add_weighted(const BinnedValues& samples) {
  Backend& backend = backend_of(steps_.queue);
  const std::int64_t size = samples.cells.samples();
  const std::int64_t block =
      std::min(size, static_cast<std::int64_t>(backend.tuning.block_bytes) / labelled_bytes);
  const ArrayView labels = steps_.queue.allocate(DType::uint32, {block});
  const ArrayView weights = steps_.queue.allocate(samples.weights->dtype(), {block});
  Owners memory = memory_;
  memory.insert(memory.end(), {labels.owner(), weights.owner()});
  KeyPass pass = pass_;
  pass.labels = reinterpret_cast<std::uint32_t*>(labels.data());
  pass.weights = weights.data();
  pass.unit_weight = bits_of_one(weights.dtype());
  for (std::int64_t first = 0; first < size && weights_; first += block) {
    check_interrupt();
    const std::int64_t count = std::min(block, size - first);
    const Event labelled =
        backend.pass_over_keys({samples, first, first + count, scale_, pass, memory}, {steps_.last});
    const ArrayView some = labels.rows(0, count);
    steps_.last = weights_->add(std::array{planned_integers(some, pass.counters)},
                                {.weights = weights.rows(0, count), .after = {labelled}});
  }
}

Tally SearchPass::finish() {
  Tally tally;
  const auto download = [&](void* from, auto& to, std::size_t count) {
    to.resize(count);
    const ArrayView target(to);
    steps_.copy(ArrayView(from, target.dtype(), target.shape(), {.device = steps_.queue.device()}), target)
        .wait();
  };
  if (!totals_) {
    steps_.last =
        backend_of(steps_.queue).select_keys({segments_, settings_.dtype, longest_, memory_}, {steps_.last});
    download(segments_.found, tally.found, rank_count_);
    return tally;
  }
  download(totals_->data(), tally.counts, totals_->size());
  const std::size_t counts = weights_ ? 0 : pass_.counters;
  tally.extremes.resize(2 * std::size_t{pass_.bracket_count});
  with_key(settings_.dtype, [&]<class Key>(Key) {
    const auto* extremes = reinterpret_cast<const std::byte*>(&tally.counts[round_up(counts, 2)]);
    for (std::size_t i = 0; i < tally.extremes.size(); ++i) {
      const auto key = load<Key>(extremes + i * sizeof(Key), false);
      tally.extremes[i] = i % 2 == 0 ? key : ~std::uint64_t{static_cast<Key>(~key)};
    }
  });
  tally.counts.resize(counts);
  if (weights_) tally.weights = weights_->digits(0);
  return tally;
}

Shape check_values(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                   const ArrayView& values, const HistogramOptions& options) {
  check_sample_type(values.dtype(), "values");
  if (options.weights) check_real_weights(options.weights->dtype());
  check::on_device_or_host(queue, {"values", values});
  if (!coordinates.empty()) {
    check_shape({"values", values}, coordinates[0].samples.shape());
    return check_inputs(queue, coordinates, options);
  }
  Shape shape = check_inputs(queue, std::array{PlannedCoordinate{values, 1, nullptr}}, options);
  shape.pop_back();
  return shape;
}

void check_quantiles(std::span<const double> q) {
  for (const double share : q) {
    if (std::isnan(share) || share < 0 || share > 1) refuse("q", "quantiles in the range [0, 1]", share);
  }
}

void check_quantile_weights(const Queue& queue, const HistogramOptions& options) {
  if (!options.weights || options.weights->size() == 0) return;
  const FlatOrder order(*options.weights);
  const KeyRange keys = backend_of(queue).key_range(
      {order.over(*options.weights), masks_of(options.selection, order)}, options.after);
  if (keys.lowest > keys.highest) return;
  for (const std::uint64_t key : {keys.lowest, keys.highest}) {
    const Exact weight = exact(value_of_key(options.weights->dtype(), key).value_or(std::nan("")));
    if (!isfinite(weight) || weight < 0)
      refuse("weights", "finite, non-negative numbers for a quantile", weight);
  }
}

SearchSettings settings_for(const Queue& queue, DType dtype, std::int64_t samples, std::int64_t cells,
                            bool may_copy_all) {
  const Tuning& tuning = backend_of(queue).tuning;
  const std::int64_t each = std::max<std::int64_t>(cells, 1);
  const std::int64_t shared_words = tuning.limits.shared_bytes / 4;
  const std::int64_t narrowing = queue.device() == Device{}
                                     ? tuning.narrowing_counters
                                     : std::min(tuning.narrowing_counters, shared_words * 2 / 7);
  const std::int64_t counters = cells <= max_cells_in_shared_memory ? 3 * narrowing : most_first_counters;
  // Values of 16 bits can often have a slot each, which makes the first pass the last.
  const std::int64_t most_slots = size_of(dtype) == 2 ? counters : narrowing;
  const std::int64_t sixteenth = samples / 16 * size_of(dtype) / std::max<int>(size_of(dtype), 4);
  return {.dtype = dtype,
          .cells = cells,
          .method = QuantileMethod::linear,
          .skip_nan = false,
          .weighted = false,
          .first_slots = std::min({samples / each / samples_per_slot, counters / each, most_slots}),
          .counters = narrowing,
          .least_bits = 4,
          .segment_keys = tuning.segment_keys,
          .collected_keys = std::min<std::int64_t>(
              std::max(may_copy_all ? 2 * samples : sixteenth, tuning.collected_keys), INT32_MAX)};
}

QuantileSearch search_quantiles(const Queue& queue, std::span<const PlannedCoordinate> coordinates,
                                const ArrayView& values, const HistogramOptions& options,
                                const std::vector<double>& q, QuantileMethod method, bool skip_nan) {
  const std::int64_t batches = product(std::span(values.shape()).first(options.batch_dimensions));
  std::int64_t bins = 1;
  for (const PlannedCoordinate& coordinate : coordinates) bins *= coordinate.bins;
  SearchSettings settings = settings_for(queue, values.dtype(), values.size(), batches * bins, bins > 1);
  settings.method = method;
  settings.skip_nan = skip_nan;
  settings.weighted = options.weights.has_value();
  QuantileSearch search(settings, q, subsample_of(queue, values, options.after));
  while (!search.is_done()) {
    SearchPass pass(queue, search);
    pass.add(coordinates, values, options);
    search.advance(pass.finish());
  }
  return search;
}

}  // namespace ogive::detail
