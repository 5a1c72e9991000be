#pragma once

// The sizes of a set of weights, from which follow the limbs that their exact sum needs.

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "histogram/job.hpp"
#include "numeric/keys.hpp"

namespace ogive::detail {

/// Bounds on the absolute values of the weights that are finite and not zero. Both are 0 if there are none.
struct Magnitudes {
  double least = 0;
  double greatest = 0;

  /// From the result of a RangeJob with `of_magnitudes`.
  static Magnitudes of(DType dtype, KeyRange keys) {
    if (keys.lowest > keys.highest) return {};
    // Integers may be summed in halves, and any byte other than 0 is a true bool.
    if (!is_floating(dtype)) return {1, static_cast<double>(keys.highest)};
    const auto value = [&](std::uint64_t bits) {
      return load_as<double>(bit_cast<std::array<std::byte, sizeof bits>>(bits).data(), dtype, false);
    };
    return {value(keys.lowest), value(keys.highest)};
  }

  /// The bounds for a power of the weights, whose centre must be 0.
  Magnitudes raised(const std::optional<Power>& power) const {
    if (!power || greatest == 0) return *this;
    const auto raise = [&](double x) {
      return std::clamp(std::abs(power->of_centred(x)), std::numeric_limits<double>::denorm_min(),
                        largest<double>);
    };
    return {raise(least), raise(greatest)};
  }

  /// The limbs of Limbs<Real> at which these weights' terms start.
  template <class Real>
  LimbSpan span() const {
    const auto term = [](double x) {
      return Limbs<Real>::split(bit_cast<BitsOf<Real>>(static_cast<Real>(x)), true);
    };
    return LimbSpan{} + term(least) + term(greatest);
  }
};

/// Finds the limbs at which the terms of a job's sums start. Neighbouring sums of one array share a pass over
/// it.
class TermSpans {
 public:
  /// `key_range` runs a RangeJob. Unless its `starts` are known, the centre of the sum's power must be 0.
  template <class Real, class FindRange>
  LimbSpan of(const HistogramJob& job, const Sum& sum, FindRange key_range) {
    if (sum.starts) return *sum.starts;
    const FlatArray& weights = sum.source.weights;
    if (weights.array != measured_ && job.samples() > 0) {
      sizes_ = Magnitudes::of(weights.dtype(), key_range(RangeJob{weights, job.masks, true}));
      measured_ = weights.array;
    }
    return sizes_.raised(sum.source.power).template span<Real>();
  }

 private:
  const ArrayView* measured_ = nullptr;
  Magnitudes sizes_;
};

/// Makes room in a job's kept sums for all its terms, which arrive in at most `additions` to any limb.
template <class FindRange>
void make_room_for_terms(const HistogramJob& job, std::int64_t additions, FindRange key_range) {
  TermSpans spans;
  for (const Sum& sum : job.sums)
    sum.kept->make_room({spans.of<double>(job, sum, key_range), static_cast<double>(job.samples())},
                        additions);
}

}  // namespace ogive::detail
