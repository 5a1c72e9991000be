// Makes bin plans: converts edges to thresholds, then fits and verifies a Locator (locator.hpp) for them.

#include "axis/bin_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "axis/traits.hpp"
#include "core/huge_pages.hpp"
#include "core/storage.hpp"
#include "numeric/thresholds.hpp"

namespace ogive::detail {
namespace {

/// A guide table may have 2^13 entries (32 KiB) or about four for each slot, whichever is more.
constexpr int small_guide_bits = 13;
/// A guess may be this many slots too high, on an axis with at least so many slots.
constexpr int max_rough_error = 8;
constexpr std::size_t min_rough_slots = std::size_t{1} << 20U;
/// A category's table may cover this many integers that are no label, and this many more for each label.
constexpr std::uint64_t max_dense_gaps = 4096;
constexpr std::uint64_t dense_gaps_per_label = 8;

/// Fits the cheapest Locator that is exact for the thresholds: unit steps, a straight line or a guide table.
template <class Value>
class Planner {
 public:
  using Key = BitsOf<Value>;
  using Real = typename Locator<Value>::Real;
  static constexpr bool floating = Locator<Value>::floating;

  explicit Planner(Tables<Value>& tables)
      : tables_(tables), thresholds_(tables.thresholds), last_(thresholds_.size() - 1) {}

  void plan() {
    tables_.locator.thresholds = thresholds_.data();
    if (fit_unit_steps()) return;
    // A margin saves samples outside the axis from reading thresholds. With millions of bins, rounding error
    // leaves no room for one.
    std::optional<Locator<Value>> even = fit_even(0.5);
    if (floating && !even) even = fit_even(0);
    if (even) {
      tables_.locator = *even;
    } else if (!fit_roughly()) {
      tables_.locator = fit_guide();
      fill_guide();
    }
  }

 private:
  Value value_at(Key key) const { return tables_.locator.value_at(key); }

  /// Maps the values from threshold `first` to `last` onto `span` positions, plus `margin` at each end for
  /// samples outside. Fails for a scale at which flushing denormals could change a position.
  bool scale_values(Locator<Value>& locator, std::size_t first, std::size_t last, double span,
                    double margin) const {
    locator.origin = value_at(thresholds_[first]);
    const double scale = span / 2 / (value_at(thresholds_[last]) / 2.0 - locator.origin / 2.0);
    locator.scale = static_cast<Real>(scale);
    locator.low = static_cast<Real>(-margin);
    locator.high = static_cast<Real>(span + margin);
    return std::isnormal(locator.scale) && scale < std::sqrt(largest<Real>);
  }

  /// Succeeds if the thresholds are consecutive integers, so that the clamped key gives the slot.
  bool fit_unit_steps() {
    if (floating || last_ == 0 || thresholds_[last_] - thresholds_[1] != last_ - 1) return false;
    if (std::ranges::adjacent_find(thresholds_) != thresholds_.end()) return false;
    tables_.locator.unit_steps = true;
    tables_.locator.key_low = thresholds_[1] - 1;
    tables_.locator.key_high = thresholds_[last_];
    tables_.thresholds.clear();
    return true;
  }

  /// For millions of even bins, each a few floats wide, where rounding puts a guess several slots too high. A
  /// guide table would be far larger than the cache. Instead one entry marks every guess as crowded, and a
  /// short search among neighbouring thresholds follows.
  bool fit_roughly() {
    if (!floating || last_ < min_rough_slots) return false;
    const std::optional<Locator<Value>> rough = fit_even(0, max_rough_error);
    if (!rough) return false;
    // Lower the clamp, so that the highest guess is in the last slot.
    const std::int64_t last_start = static_cast<std::int64_t>(last_) << rough->fraction_bits;
    const std::int64_t least_high = last_start - rough->offset;
    auto high = static_cast<Real>(least_high);
    if (static_cast<std::int64_t>(high) < least_high) high = std::nextafter(high, infinity<Real>);
    if ((static_cast<std::int64_t>(high) + rough->offset) >> rough->fraction_bits !=
        static_cast<std::int64_t>(last_))
      return false;
    tables_.guide = {Locator<Value>::crowded};
    tables_.locator = *rough;
    tables_.locator.high = high;
    tables_.locator.method = Method::guided_by_value;
    tables_.locator.guide = tables_.guide.data();
    tables_.locator.guide_shift = 31;
    return true;
  }

  /// Fits a straight line through the first and last thresholds. Fails if its guesses could be more than
  /// `max_error` slots too high. Floats are clamped `margin` slots beyond the ends.
  std::optional<Locator<Value>> fit_even(double margin, int max_error = 1) const {
    if (last_ < 2 || thresholds_[1] == thresholds_[last_]) return std::nullopt;
    Locator<Value> locator = tables_.locator;
    locator.set_fraction_bits(30 - bit_width(thresholds_.size()));
    const std::int64_t one = std::int64_t{1} << locator.fraction_bits;
    const auto span = static_cast<double>(last_ - 1) * static_cast<double>(one);
    if constexpr (floating) {
      if (!scale_values(locator, 1, last_, span, margin * static_cast<double>(one))) return std::nullopt;
    } else {
      const Key keys = thresholds_[last_] - thresholds_[1];
      locator.span_keys(thresholds_[1], thresholds_[last_],
                        static_cast<Key>(keys / std::max<std::size_t>(2 * last_, 1U << 18U)), 30);
      const double scale = std::ldexp(span / static_cast<double>(keys), locator.key_shift);
      locator.scale = static_cast<float>(scale);
      if (scale * static_cast<double>((locator.key_high - locator.key_low) >> locator.key_shift) > 0x1.8p30) {
        return std::nullopt;
      }
    }

    // `offset` raises each threshold's guess to its slot. `band` covers the guesses of the values just below.
    std::int64_t offset = std::numeric_limits<std::int64_t>::min();
    std::int64_t excess = offset;
    for (std::size_t slot = 1; slot <= last_; ++slot) {
      const std::int64_t ideal = static_cast<std::int64_t>(slot) * one;
      offset = std::max(offset, ideal - locator.scaled_position(value_at(thresholds_[slot])));
      excess = std::max(excess, locator.scaled_position(value_at(thresholds_[slot] - 1)) - ideal);
    }
    const std::int64_t band = excess + offset + 1;
    const std::int64_t lowest = locator.scaled_position(value_at(0)) + offset;
    const std::int64_t highest = locator.scaled_position(value_at(~Key{0})) + offset;
    if (band > max_error * one || lowest < 0 || highest >= (std::ssize(thresholds_) + max_error - 1) * one)
      return std::nullopt;
    locator.offset = static_cast<std::int32_t>(offset);
    locator.uncertain_band = static_cast<std::int32_t>(std::max<std::int64_t>(band, 0));
    return locator;
  }

  /// The number of thresholds that share a guide entry with the previous threshold.
  std::size_t crowding(const std::vector<std::uint32_t>& positions, int fraction_bits) const {
    std::size_t count = 0;
    for (std::size_t slot = 2; slot <= last_; ++slot) {
      count += ((positions[slot] ^ positions[slot - 1]) >> fraction_bits) == 0 ? 1 : 0;
    }
    return count;
  }

  std::vector<std::uint32_t> positions_of(const Locator<Value>& locator) const {
    std::vector<std::uint32_t> positions(thresholds_.size());
    for (std::size_t slot = 1; slot <= last_; ++slot)
      positions[slot] = locator.position_at(thresholds_[slot]);
    return positions;
  }

  /// Locators that index by key and by value, each fitted with and without the outermost thresholds: edges
  /// that begin at 0 or end at infinity would otherwise squeeze all the others into a few entries.
  std::vector<Locator<Value>> guide_candidates() const {
    std::vector<Locator<Value>> candidates;
    for (std::size_t trim = 0; trim <= (last_ > 3 ? 1 : 0); ++trim) {
      const std::size_t first = std::min(1 + trim, last_);
      Locator<Value> locator = tables_.locator;
      locator.method = Method::guided_by_key;
      locator.span_keys(thresholds_[first], thresholds_[last_ - trim], 64, guided_position_bits);
      candidates.push_back(locator);
      if constexpr (floating) {
        constexpr int margin = 1024;
        locator.method = Method::guided_by_value;
        locator.offset = margin;
        if (scale_values(locator, first, last_ - trim, (1 << guided_position_bits) - 3 * margin, margin)) {
          candidates.push_back(locator);
        }
      }
    }
    return candidates;
  }

  /// The smallest guide table in which no thresholds share an entry, or else the least crowded one allowed.
  Locator<Value> fit_guide() const {
    const int slot_bits = bit_width(thresholds_.size());
    const int max_guide_bits = std::max(small_guide_bits, slot_bits + 2);
    Locator<Value> best;
    std::pair<std::size_t, std::uint32_t> best_cost{thresholds_.size(), 0};
    for (Locator<Value> locator : guide_candidates()) {
      const std::vector<std::uint32_t> positions = positions_of(locator);
      const auto top = locator.position_at(~Key{0});
      const int top_bits = bit_width(top);
      for (int guide_bits = std::max(slot_bits - 2, 0); guide_bits <= max_guide_bits; ++guide_bits) {
        locator.set_fraction_bits(std::max(0, top_bits - guide_bits));
        const std::pair cost{crowding(positions, locator.fraction_bits), top >> locator.fraction_bits};
        if (cost < best_cost) std::tie(best, best_cost) = std::pair{locator, cost};
        if (cost.first == 0) break;
      }
    }
    return best;
  }

  void fill_guide() {
    Locator<Value>& locator = tables_.locator;
    const std::vector<std::uint32_t> positions = positions_of(locator);
    tables_.guide.resize((locator.position_at(~Key{0}) >> locator.fraction_bits) + 1);
    locator.guide = tables_.guide.data();
    std::uint32_t slot = 0;
    for (std::uint32_t entry = 0; entry < tables_.guide.size(); ++entry) {
      while (slot < last_ && (positions[slot + 1] >> locator.fraction_bits) == entry) {
        ++slot;
        if (locator.position_at(thresholds_[slot] - 1) == positions[slot]) locator.uncertain_band = 1;
      }
      tables_.guide[entry] = locator.correction(entry, slot);
    }
  }

  Tables<Value>& tables_;
  const std::vector<Key>& thresholds_;
  std::size_t last_;
};

/// The same key as `threshold` gives, but several times as fast, because it uses the hardware's rounding.
template <class Real>
BitsOf<Real> key_not_below(double edge) {
  const auto nearest = static_cast<Real>(edge == 0 ? -0.0 : edge);
  return float_code<Real>().key(bit_cast<BitsOf<Real>>(nearest)) + (nearest < edge ? 1 : 0);
}

/// Fills in the thresholds, and returns the bin of slot 0. Edges at or below the type's smallest value all
/// fall in slot 0, and edges above its largest value get no threshold.
template <class Value, class Edge>
std::int32_t fill_thresholds(Tables<Value>& tables, const std::vector<Edge>& edges, std::size_t first_closed,
                             DType dtype) {
  const Format sample_format = located_format(dtype);
  const Format edge_format = Format::of(dtype_of<Edge>);
  std::int32_t first_bin = -1;
  tables.thresholds = reserve_on_huge_pages<BitsOf<Value>>(edges.size() + 1);
  tables.thresholds.push_back(0);
  std::size_t i = 0;
  if constexpr (std::is_floating_point_v<Value> && std::is_floating_point_v<Edge>) {
    const std::size_t open = std::min(first_closed, edges.size());
    tables.thresholds.resize(open + 1);
    for (; i < open; ++i) tables.thresholds[i + 1] = key_not_below<Value>(edges[i]);
  }
  for (; i < edges.size(); ++i) {
    const auto [exists, key] =
        threshold(sample_format, edge_format.decode(bit_cast<std::uint64_t>(edges[i])), i >= first_closed);
    if (!exists) break;
    if (key == 0) {
      ++first_bin;
    } else {
      tables.thresholds.push_back(static_cast<BitsOf<Value>>(key));
    }
  }
  return first_bin;
}

}  // namespace

BinPlan::BinPlan(const Axis& axis, DType dtype) {
  if (axis.kind() == AxisKind::category) {
    fit_category(axis, dtype);
    return;
  }
  if (axis.is_circular()) dtype = wrapped_dtype(wrap_.emplace(wrap_for(axis, dtype)), dtype);
  const std::size_t first_closed = axis.bins() + (axis.last_edge() == LastEdge::closed ? 0 : 1);
  if (is_float8(dtype)) {
    fit_float8(axis.edges(), first_closed, dtype, axis.bins() + 2);
  } else {
    fit(axis.edges(), first_closed, dtype);
  }
}

BinPlan::BinPlan(const Axis::Edges& edges, std::size_t first_closed, DType dtype) {
  if (is_float8(dtype)) {
    fit_float8(edges, first_closed, dtype, std::visit([](const auto& all) { return all.size(); }, edges));
  } else {
    fit(edges, first_closed, dtype);
  }
}

/// The locator takes each byte as it is, and the recoding has the slot of that byte's value.
void BinPlan::fit_float8(const Axis::Edges& edges, std::size_t first_closed, DType dtype,
                         std::uint32_t nan_slot) {
  fit(edges, first_closed, DType::float32);
  for (std::uint32_t byte = 0; byte <= UINT8_MAX; ++byte) {
    const float value = widen_float8(byte, dtype);
    recoding_.push_back(std::isnan(value) ? nan_slot : map_.bin(tables<float>().locator.slot(value)) + 1);
  }
  tables_.emplace<Tables<std::uint32_t>>().locator = byte_locator();
  map_ = {map_.bins + 3, map_.bins, -1};
}

void BinPlan::fit_category(const Axis& axis, DType dtype) {
  const AxisTraits& traits = AxisAccess::traits(axis);
  check_category_samples(axis, dtype);
  const auto bins = static_cast<std::uint32_t>(axis.bins());
  std::vector<LabelledBin> coded;
  for (std::size_t code = 0; traits.dictionary && code < traits.dictionary->size(); ++code)
    coded.emplace_back(code, traits.labels->find((*traits.dictionary)[code]));
  const std::vector<LabelledBin>& labels = traits.dictionary ? coded : traits.labels->integers();
  const std::uint32_t elsewhere = traits.dictionary ? bins + 1 : bins;

  // Each label gets the interval from itself to the next integer. If the gaps between them are few, so does
  // each integer in a gap, and then no search is needed.
  const bool dense =
      !labels.empty() && static_cast<std::uint64_t>(labels.back().first) - labels.front().first <
                             max_dense_gaps + dense_gaps_per_label * labels.size();
  std::vector<std::int64_t> edges;
  std::vector<std::uint32_t> interval_bins;
  for (const auto& [label, bin] : labels) {
    while (!edges.empty() && edges.back() + 1 < label && (dense || interval_bins.back() != UINT32_MAX)) {
      edges.push_back(edges.back() + 1);
      interval_bins.push_back(UINT32_MAX);
    }
    edges.push_back(label);
    interval_bins.push_back(bin);
  }
  if (!labels.empty()) edges.push_back(labels.back().first);
  fit(edges, interval_bins.size(), dtype);

  recoding_.resize(map_.slots);
  for (std::uint32_t slot = 0; slot < map_.slots; ++slot) {
    const std::uint32_t interval = map_.bin(slot);
    recoding_[slot] =
        1 + (interval < interval_bins.size() ? std::min(interval_bins[interval], elsewhere) : elsewhere);
  }
  map_ = {bins + 3, bins, -1};
}

void BinPlan::fit(const Axis::Edges& edges, std::size_t first_closed, DType dtype) {
  with_storage(dtype, [&]<class Sample>(Sample) {
    using Value = ValueOf<Sample>;
    auto& tables = tables_.emplace<Tables<Value>>();
    tables.locator.flip = KeyCode<BitsOf<Sample>>::of(dtype).flip;
    std::visit(
        [&](const auto& values) {
          map_.first_bin = fill_thresholds(tables, values, first_closed, dtype);
          map_.bins = static_cast<std::uint32_t>(std::max<std::size_t>(values.size(), 1) - 1);
        },
        edges);
    map_.slots = static_cast<std::uint32_t>(tables.thresholds.size());
    Planner<Value>(tables).plan();
  });
}

BinPlan::BinPlan(std::int64_t bins, DType dtype) {
  with_bits(size_of(dtype), [&]<class Sample>(Sample) {
    using Value = ValueOf<Sample>;
    Locator<Value>& locator = tables_.emplace<Tables<Value>>().locator;
    const Value zero = KeyCode<Sample>::of(dtype).flip;
    locator.flip = zero;
    locator.unit_steps = true;
    locator.key_low = zero == 0 ? 0 : zero - 1;
    locator.key_high = zero + std::min<Value>(bins, std::numeric_limits<Sample>::max() - zero);
    map_ = {static_cast<std::uint32_t>(locator.key_high - locator.key_low + 1),
            static_cast<std::uint32_t>(bins), zero == 0 ? 0 : -1};
  });
}

std::shared_ptr<void> BinPlan::copy_for(const void* context,
                                        const std::function<std::shared_ptr<void>()>& upload) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<void>& copy = copies_[context];
  if (!copy) copy = upload();
  return copy;
}

std::shared_ptr<const BinPlan> PlanCache::get(const Axis& axis, DType dtype) {
  auto& slot = plans_.at(static_cast<std::size_t>(dtype));
  const Plan* kept = slot.load();
  if (kept != nullptr) return *kept;
  auto made = std::make_unique<const Plan>(std::make_shared<const BinPlan>(axis, dtype));
  return slot.compare_exchange_strong(kept, made.get()) ? *made.release() : *kept;
}

}  // namespace ogive::detail
