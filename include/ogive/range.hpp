#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>

#include "ogive/array_view.hpp"
#include "ogive/axis.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"
#include "ogive/selection.hpp"

namespace ogive {

/// A sample's exact value.
using Number = std::variant<double, std::int64_t, std::uint64_t>;

#if !defined(_WIN32) && !defined(__APPLE__)

/// A real number that can be any float64 or any 64-bit integer, such as a timestamp.
using WideReal = long double;

#else

/// The same for Windows and macOS, where a long double may be only a double. It converts from any number and
/// to a long double, which may round it. Its exact value is nearest + rest.
struct WideReal {
  double nearest = 0;
  double rest = 0;

  constexpr WideReal() = default;

  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  constexpr WideReal(T value) : nearest(static_cast<double>(value)) {
    if constexpr (std::is_integral_v<T>) {
      const auto last_digits = value % (std::int64_t{1} << 32);
      rest = (static_cast<double>(value - last_digits) - nearest) + static_cast<double>(last_digits);
    } else if (nearest - nearest == 0) {  // it is finite
      rest = static_cast<double>(value - nearest);
    }
  }

  constexpr operator long double() const { return static_cast<long double>(nearest) + rest; }
};

#endif

struct SampleRange {
  Number lowest;
  Number highest;
};

struct RangeOptions {
  Selection selection{};
  Events after{};
};

/// The least and greatest selected sample, or nothing if there are none. NaN is an error. Blocks.
OGIVE_EXPORT std::optional<SampleRange> sample_range(const Queue& queue, const ArrayView& samples,
                                                     const RangeOptions& options = {});

/// Even bins over the range of the samples, rounded outward to float64 so that every sample is counted.
/// As in NumPy, the range is [0, 1] if there are no samples, and is widened by 0.5 each way if they are all
/// equal. Blocks.
OGIVE_EXPORT Axis covering_axis(const Queue& queue, const ArrayView& samples, std::int64_t bins,
                                const RangeOptions& options = {});

}  // namespace ogive
