#pragma once

// How a kernel reads weights whose dtype, and the power that is summed, are known only at run time.

#include <cstdint>

#include "histogram/gpu/array_reader.hpp"
#include "histogram/job.hpp"
#include "histogram/limb_array.hpp"

namespace ogive::gpu {

/// The descriptor of one of a job's sums: its weights, and the global limbs that they go to.
struct WeightColumn {
  ArrayReader weights;
  detail::LimbArray totals;
  /// A Power, as words: a kernel that names double cannot run on every device.
  std::uint64_t power[sizeof(detail::Power) / sizeof(std::uint64_t)];
  bool has_power;
  bool only_squares;  ///< whether the power is the square of a float, with no centre or scale

  static WeightColumn of(const detail::WeightSource& source) {
    const detail::Power stored = source.power.value_or(detail::Power{});
    WeightColumn column{{},
                        {},
                        {},
                        source.power.has_value(),
                        is_floating(source.weights.dtype()) && stored.exponent == 2 && stored.centre == 0 &&
                            stored.scale == 1};
    detail::copy_bytes(column.power, &stored, sizeof stored);
    return column;
  }

  OGIVE_PORTABLE ArrayReader& array(int /*number*/) { return weights; }

  /// Loads a work-item's weights, or their powers, as the bits of Weight: float, double or uint64_t.
  template <class Weight, class Group, int N>
  OGIVE_DEVICE void read(const Tile& tile, detail::BitsOf<Weight> (&bits)[N]) const {
    convert<Weight, Group>([&](int, auto& loaded) { weights.read<N>(tile, 0, loaded); }, bits);
  }

  /// The same from elsewhere. `load(number, loaded)` fills uint64_t or uint32_t from one of this column's
  /// arrays, as ArrayReader::read would.
  template <class Weight, class Group, int N, class Load>
  OGIVE_DEVICE void convert(Load load, detail::BitsOf<Weight> (&bits)[N]) const {
    if constexpr (std::is_same_v<Weight, float>) {
      load(0, bits);
      weights.widen_halves(bits);
    } else {
      load_wide<Weight>(weights, [&](auto& loaded) { load(0, loaded); }, bits);
      if constexpr (std::is_same_v<Weight, double>) {
        if (only_squares) {
          OGIVE_EACH_SAMPLE
          for (std::uint64_t& word : bits)
            word = detail::bit_cast<std::uint64_t>(
                detail::Power{.exponent = 2}.of_centred(detail::bit_cast<double>(word)));
        } else if (has_power) {
          raise(bits);
        }
      }
    }
  }

  /// Loads integers extended to 64 bits, or floats as float64.
  template <class Weight, int N, class Load>
  static OGIVE_DEVICE void load_wide(const ArrayReader& from, Load load, std::uint64_t (&bits)[N]) {
    if (from.width == 8) return load(bits);
    std::uint32_t words[N];
    load(words);
    if constexpr (std::is_same_v<Weight, double>) {
      if (detail::is_float8(from.dtype)) {
        OGIVE_EACH_SAMPLE
        for (std::uint32_t& word : words)
          word = detail::bit_cast<std::uint32_t>(detail::widen_float8(word, from.dtype));
      }
      if (from.holds_floats() || detail::is_float8(from.dtype)) {
        from.widen_halves(words);
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < N; ++k)
          bits[k] = detail::bit_cast<std::uint64_t>(double{detail::bit_cast<float>(words[k])});
        return;
      }
    }
    const std::uint32_t most = from.dtype == DType::boolean ? 1 : ~0U;
    const std::uint32_t sign = from.dtype <= DType::int64 ? 1U << (8U * from.width - 1) : 0;
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) bits[k] = std::uint64_t{detail::lesser(words[k], most) ^ sign} - sign;
  }

  /// Replaces float64 values, or integers of 64 bits, with their powers. The steps are those of load_as.
  template <int N>
  OGIVE_DEVICE void raise(std::uint64_t (&bits)[N]) const {
    const auto function = detail::bit_cast<detail::Power>(power);
    double centred[N];
    const auto centre_all = [&](auto convert) {
      OGIVE_EACH_SAMPLE
      for (int k = 0; k < N; ++k) centred[k] = convert(bits[k]);
    };
    if (weights.holds_floats() || detail::is_float8(weights.dtype)) {
      centre_all([&](std::uint64_t x) { return detail::bit_cast<double>(x) - function.centre; });
    } else if (weights.width < 8) {
      centre_all([&](std::int64_t x) { return static_cast<double>(x) - function.centre; });
    } else if (weights.dtype == DType::uint64) {
      centre_all([&](std::uint64_t x) { return detail::centred(x, function.centre); });
    } else {
      centre_all([&](std::int64_t x) { return detail::centred(x, function.centre); });
    }
    OGIVE_EACH_SAMPLE
    for (int k = 0; k < N; ++k) bits[k] = detail::bit_cast<std::uint64_t>(function.of_centred(centred[k]));
  }

  OGIVE_DEVICE bool is_signed() const { return weights.dtype != DType::uint64; }
};

}  // namespace ogive::gpu
