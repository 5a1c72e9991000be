#include "quantile/search.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/text.hpp"
#include "quantile/interpolation.hpp"

namespace ogive::detail {
namespace {

/// These keep the number of a counter within 32 bits, and with weights within a bincount's length.
constexpr std::int64_t max_results = std::int64_t{1} << 26;
constexpr std::int64_t max_weighted_results = std::int64_t{1} << 23;
/// Very many brackets get up to `many_parts` each, as far as `most_counters` allow.
constexpr std::int64_t many_parts = 256;
constexpr std::int64_t most_counters = std::int64_t{1} << 20;

KeyScale<std::uint64_t> scale_for(DType dtype, std::span<const std::uint64_t> subsample, std::int64_t slots) {
  const auto code = WideKeyCode<std::uint64_t>::of(dtype);
  const std::uint64_t zero = code.key(0);  // -0 is the key before
  KeyRange all;
  KeyRange negative;
  KeyRange positive;
  for (const std::uint64_t key : subsample) {
    if (key < code.first_number) continue;
    all = all + KeyRange{key, key};
    if (key > zero) positive = positive + KeyRange{key, key};
    if (key < zero - 1) negative = negative + KeyRange{key, key};
  }
  if (all.lowest > all.highest) all = {code.first_number, code.last_key()};
  // A margin gives the extremes slots of their own, if they are common values.
  const std::uint64_t low = std::max(all.lowest, code.first_number + 1) - 1;
  const std::uint64_t high = std::min(all.highest, code.last_key() - 1) + 1;
  KeyScale<std::uint64_t> scale{code.first_number, low, high, 0, 0, 0, 0};
  if (is_floating(dtype) && !subsample.empty() && low <= zero && high >= zero) {
    const std::uint64_t from = std::max(negative.highest, low);
    scale.gap_start = from - low;
    scale.gap_length = std::min(positive.lowest, high) - from;
  }
  const std::uint64_t span = high - low - scale.gap_length;
  while (std::cmp_greater_equal(span >> scale.shift, std::max<std::int64_t>(slots, 2))) ++scale.shift;
  scale.slots = static_cast<std::uint32_t>(span >> scale.shift) + 2;
  return scale;
}

/// Sets each of `shares` to the weight up to the end of its counter over the weight of them all, or to -1
/// while there is none. Both are exact sums rounded once, and their quotient is rounded as NumPy's is.
void cumulate_weights(const Digits& weights, std::uint32_t start, std::span<double> shares) {
  const auto rows = static_cast<int>(weights.rows.shape()[0] - 1);
  std::vector<std::int64_t> limbs(rows);
  const auto add = [&](std::size_t counter) {
    bool any = false;
    for (int row = 0; row < rows; ++row) {
      const auto digit = load<std::int32_t>(weights.rows.data() + row * weights.rows.strides()[0] +
                                                (start + counter) * weights.rows.strides()[1],
                                            false);
      limbs[row] += digit;
      any = any || digit != 0;
    }
    return any;
  };
  const auto sum = [&] { return sum_of_limbs(rows, 0, [&](int row) { return limbs[row]; }); };
  for (std::size_t i = 0; i < shares.size(); ++i) add(i);
  const Binary total = sum();
  const auto scaled = [&](Binary number) {
    number.exponent -= total.exponent;
    return rounded(number);
  };
  std::ranges::fill(limbs, 0);
  double share = -1;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (add(i)) share = scaled(sum()) / scaled(total);
    shares[i] = share;
  }
}

template <class T>
void append_bytes(std::vector<std::byte>& bytes, std::span<const T> items) {
  const std::uint64_t count = items.size();
  for (const std::span<const std::byte> part :
       {std::span<const std::byte>(std::as_bytes(std::span(&count, 1))), std::as_bytes(items)})
    bytes.insert(bytes.end(), part.begin(), part.end());
}

template <class T>
std::vector<T> take_bytes(std::span<const std::byte>& bytes) {
  const auto count = bytes.size() >= 8 ? load<std::uint64_t>(bytes.data(), false) : ~std::uint64_t{0};
  if (bytes.size() < 8 || count > (bytes.size() - 8) / sizeof(T))
    refuse("bytes", "those of a search", "too few");
  std::vector<T> items(count);
  std::ranges::copy(bytes.subspan(8, count * sizeof(T)), reinterpret_cast<std::byte*>(items.data()));
  bytes = bytes.subspan(8 + count * sizeof(T));
  return items;
}

}  // namespace

QuantileSearch::QuantileSearch(const SearchSettings& settings, std::vector<double> q,
                               std::span<const std::uint64_t> subsample)
    : settings_(settings),
      scale_(scale_for(settings.dtype, subsample, settings.first_slots)),
      q_(std::move(q)) {
  const std::int64_t most = settings.weighted ? max_weighted_results : max_results;
  if (settings.cells > 0 && std::ssize(q_) > most / settings.cells)
    refuse("q", {"at most ", most, " quantiles in all the cells together"},
           {q_.size(), " in each of ", settings.cells});
  plan_pass();
}

std::vector<std::byte> QuantileSearch::to_bytes() const {
  std::vector<std::byte> bytes;
  append_bytes<SearchSettings>(bytes, {&settings_, 1});
  append_bytes<KeyScale<std::uint64_t>>(bytes, {&scale_, 1});
  append_bytes<double>(bytes, q_);
  append_bytes<std::int64_t>(bytes, sizes_);
  append_bytes<Target>(bytes, targets_);
  return bytes;
}

QuantileSearch QuantileSearch::from_bytes(std::span<const std::byte> bytes) {
  QuantileSearch search;
  search.settings_ = take_bytes<SearchSettings>(bytes).at(0);
  search.scale_ = take_bytes<KeyScale<std::uint64_t>>(bytes).at(0);
  search.q_ = take_bytes<double>(bytes);
  search.sizes_ = take_bytes<std::int64_t>(bytes);
  search.targets_ = take_bytes<Target>(bytes);
  search.plan_pass();
  return search;
}

std::span<QuantileSearch::Target> QuantileSearch::targets_of(std::int64_t cell) {
  return std::span(targets_).subspan(2 * q_.size() * cell, 2 * q_.size());
}

void QuantileSearch::advance(Tally tally) {
  const bool collected = plan_.kind == PassKind::collect;
  const std::size_t given = collected       ? tally.found.size()
                            : tally.weights ? tally.weights->rows.shape().back()
                                            : tally.counts.size();
  if (given != (collected ? plan_.ranks.size() : plan_.size) ||
      tally.weights.has_value() != settings_.weighted ||
      (!collected && tally.extremes.size() != 2 * plan_.brackets.size()))
    refuse("tally", "that of the planned pass", "one of another size");

  std::partial_sum(tally.counts.begin(), tally.counts.end(), tally.counts.begin());
  shares_.resize(settings_.weighted ? plan_.size : 0);
  if (collected) {
    for (Target& target : targets_) {
      if (target.number != none)
        target.first = target.last = std::clamp(tally.found[target.number], target.first, target.last);
    }
  } else if (sizes_.empty()) {
    sizes_.resize(settings_.cells);
    targets_.resize(2 * q_.size() * settings_.cells);
    for (std::int64_t cell = 0; cell < settings_.cells; ++cell) start_cell(cell, tally);
  } else {
    for (std::int64_t cell = 0; cell < settings_.cells; ++cell) narrow_cell(cell, tally);
  }
  plan_pass();
}

std::uint32_t QuantileSearch::choose_counter(Target& target, double q, const Tally& tally,
                                             std::uint32_t start, std::uint32_t count) const {
  // The last counter is left out of the search, so that one is chosen even if the samples have changed.
  if (settings_.weighted) {
    const std::span<const double> shares = std::span(shares_).subspan(start, count - 1);
    return static_cast<std::uint32_t>(std::ranges::lower_bound(shares, q) - shares.begin());
  }
  const std::int64_t* ends = &tally.counts[start];
  const std::int64_t rank = ends[-1] + target.rank;
  const std::int64_t* chosen = std::upper_bound(ends, ends + count - 1, rank);
  target.population = std::max<std::int64_t>(chosen[0] - chosen[-1], 1);
  target.rank = std::min(rank - chosen[-1], target.population - 1);
  return static_cast<std::uint32_t>(chosen - ends);
}

void QuantileSearch::start_cell(std::int64_t cell, const Tally& tally) {
  const auto nans = static_cast<std::uint32_t>(cell * scale_.slots);
  const std::uint32_t numbers = scale_.slots - 1;
  bool has_nan = false;
  if (tally.weights) {
    cumulate_weights(*tally.weights, nans, {&shares_[nans], 1});
    cumulate_weights(*tally.weights, nans + 1, {&shares_[nans + 1], numbers});
    has_nan = shares_[nans] > 0;
    sizes_[cell] = shares_[nans + numbers] > 0 ? 1 : 0;
  } else {
    has_nan = tally.counts[nans] > (cell > 0 ? tally.counts[nans - 1] : 0);
    sizes_[cell] = tally.counts[nans + numbers] - tally.counts[nans];
  }
  if (has_nan && !settings_.skip_nan) sizes_[cell] = 0;
  if (sizes_[cell] == 0) return;

  const std::uint64_t last_key = WideKeyCode<std::uint64_t>::of(settings_.dtype).last_key();
  const std::span<Target> targets = targets_of(cell);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Target& target = targets[i];
    const RankPosition position = position_of<HostMath>(settings_.method, sizes_[cell], q_[i / 2]);
    target.rank = i % 2 == 0 ? position.lower : position.upper();
    const std::uint32_t slot = 1 + choose_counter(target, q_[i / 2], tally, nans + 1, numbers);
    target.slot = nans + slot;
    target.first = scale_.first_key(slot);
    target.last = slot == numbers ? last_key : scale_.first_key(slot + 1) - 1;
  }
}

void QuantileSearch::narrow_cell(std::int64_t cell, const Tally& tally) {
  const std::uint32_t begin = plan_.cell_starts[cell];
  const std::uint32_t end = plan_.cell_starts[cell + 1];
  if (tally.weights && begin < end) {
    const std::uint32_t start = plan_.brackets[begin].start - 1;
    cumulate_weights(*tally.weights, start,
                     {&shares_[start], plan_.brackets[end - 1].end_counter() + 1 - start});
  }
  const std::span<Target> targets = targets_of(cell);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Target& target = targets[i];
    if (target.number == none) continue;
    const Bracket& bracket = plan_.brackets[target.number];
    const std::uint64_t part =
        choose_counter(target, q_[i / 2], tally, bracket.start, bracket.end_counter() - bracket.start);
    const std::uint64_t first = bracket.first + (part << bracket.size);
    const std::uint64_t last = first + std::min(bracket.last - first, (std::uint64_t{1} << bracket.size) - 1);
    // The extremes end the search at once among equal values.
    target.first = std::clamp(~tally.extremes[2 * std::size_t{target.number} + 1], first, last);
    target.last = std::clamp(tally.extremes[2 * std::size_t{target.number}], target.first, last);
  }
}

void QuantileSearch::plan_pass() {
  const PassKind counting = settings_.weighted ? PassKind::label : PassKind::count;
  plan_ = {counting, q_.empty() ? 0 : static_cast<std::uint32_t>(settings_.cells * scale_.slots)};
  if (sizes_.empty()) return;
  const std::vector<std::int64_t> populations = list_brackets(-1);
  if (populations.empty()) return;
  if (!settings_.weighted &&
      std::reduce(populations.begin(), populations.end()) <= settings_.collected_keys) {
    if (std::ranges::max(populations) <= settings_.segment_keys) return plan_collecting(populations);
    list_brackets(settings_.segment_keys);
  }
  plan_counting();
}

std::vector<std::int64_t> QuantileSearch::list_brackets(std::int64_t least) {
  plan_ = {plan_.kind, 0, std::vector<std::uint32_t>(settings_.cells * scale_.slots / 32 + 1), {0}};
  std::vector<std::int64_t> populations;
  std::vector<Target*> open;
  for (std::int64_t cell = 0; cell < settings_.cells; ++cell) {
    open.clear();
    for (Target& target : targets_of(cell)) {
      target.number = none;
      if (target.first < target.last && target.population > least) open.push_back(&target);
    }
    std::ranges::sort(open, {}, &Target::first);
    for (Target* target : open) {
      // Two targets of a cell have the same bracket, or ones that do not overlap.
      if (target == open.front() || target->first != plan_.brackets.back().first) {
        plan_.brackets.push_back({target->first, target->last, 0, 0});
        populations.push_back(target->population);
        plan_.wanted[target->slot / 32] |= 1U << target->slot % 32;
      }
      target->number = static_cast<std::uint32_t>(plan_.brackets.size() - 1);
    }
    plan_.cell_starts.push_back(static_cast<std::uint32_t>(plan_.brackets.size()));
  }
  return populations;
}

void QuantileSearch::plan_counting() {
  const std::int64_t brackets = std::ssize(plan_.brackets);
  const std::int64_t parts =
      std::max(settings_.counters / brackets, std::min(many_parts, most_counters / brackets));
  const int bits = std::max(bit_width(parts) - 1, settings_.least_bits);
  for (std::int64_t cell = 0; cell < settings_.cells; ++cell) {
    const std::span<Bracket> own =
        std::span(plan_.brackets).first(plan_.cell_starts[cell + 1]).subspan(plan_.cell_starts[cell]);
    for (Bracket& bracket : own) {
      bracket.start = plan_.size + 1;
      bracket.size = std::max(bit_width(bracket.last - bracket.first) - bits, 0);
      plan_.size = bracket.end_counter();
    }
    if (!own.empty()) ++plan_.size;
  }
}

void QuantileSearch::plan_collecting(std::span<const std::int64_t> populations) {
  plan_.kind = PassKind::collect;
  for (std::size_t i = 0; i < populations.size(); ++i) {
    plan_.brackets[i].start = plan_.size;
    plan_.size += plan_.brackets[i].size = static_cast<std::uint32_t>(populations[i]);
  }
  std::vector<Target*> open;
  for (std::int64_t cell = 0; cell < settings_.cells; ++cell) {
    open.clear();
    for (Target& target : targets_of(cell)) {
      if (target.number != none) open.push_back(&target);
    }
    std::ranges::sort(open, {}, [](const Target* target) { return std::pair(target->number, target->rank); });
    for (Target* target : open) {
      if (target->number == plan_.rank_starts.size())
        plan_.rank_starts.push_back(static_cast<std::uint32_t>(plan_.ranks.size()));
      plan_.ranks.push_back(
          static_cast<std::uint32_t>(std::min(target->rank, populations[target->number] - 1)));
      target->number = static_cast<std::uint32_t>(plan_.ranks.size() - 1);
    }
  }
  plan_.rank_starts.push_back(static_cast<std::uint32_t>(plan_.ranks.size()));
}

std::vector<std::uint64_t> QuantileSearch::keys() const {
  std::vector<std::uint64_t> keys(targets_.size());
  std::ranges::transform(targets_, keys.begin(), &Target::first);
  return keys;
}

void QuantileSearch::write(const ArrayView& results, Neighbours* neighbours) const {
  if (missing_bits(results.dtype()) == 0 && std::ranges::count(sizes_, 0) > 0) {
    refuse(settings_.weighted ? "weights" : "values",
           {settings_.weighted ? "a positive weight" : "a value", " for every result, since ",
            name(results.dtype()), " has no NaN"},
           "none for one");
  }
  const auto writer =
      QuantileWriter::of(settings_.method, settings_.dtype, results.dtype(), results.data(), neighbours);
  const Target* target = targets_.data();
  for (std::int64_t cell = 0; cell < std::ssize(sizes_); ++cell) {
    for (std::int64_t i = 0; i < std::ssize(q_); ++i, target += 2) {
      const std::int64_t index = i * settings_.cells + cell;
      if (sizes_[cell] == 0) {
        writer.write_missing(index);
      } else {
        writer.write<HostMath>(index, target[0].first, target[1].first,
                               position_of<HostMath>(settings_.method, sizes_[cell], q_[i]).fraction);
      }
    }
  }
}

}  // namespace ogive::detail
