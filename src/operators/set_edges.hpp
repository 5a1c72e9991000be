#pragma once

// Histograms and digitize where each set of samples has its own edges, which the host never sees. The host's
// kernels and the GPUs' share the rules here.

#include <cstdint>
#include <span>

#include "axis/linspace.hpp"
#include "histogram/call.hpp"
#include "numeric/thresholds.hpp"

namespace ogive::detail {

/// Where the edges of an axis come from. python/ogive/_operators/histogram.py has the same numbers.
enum class EdgeSource : std::uint8_t {
  range,      ///< even, between two numbers
  automatic,  ///< even, between the least and the greatest sample of the set
  given,
  given_even,  ///< given, and known to be about even
};

/// Which bin has a sample that is on an edge. python/ogive/_operators/digitize.py has the same numbers.
enum class EdgeSide : std::uint8_t {
  left,   ///< as in digitize: the bin above, where the edges may also decrease
  right,  ///< likewise, the bin below
  histogram,
};

/// The index of the first of `count` rising edges that is in the bin below it.
OGIVE_PORTABLE std::int64_t first_closed(EdgeSide side, std::int64_t count) {
  return side == EdgeSide::right ? 0 : side == EdgeSide::left ? count : count - 1;
}

struct SetAxis {
  ArrayView samples;
  ArrayView
      edges;  ///< a row for each set: an input if they are given, and otherwise a float32 or float64 result
  EdgeSource source;
  double lo = 0;
  double hi = 0;

  std::int64_t count() const { return edges.shape().back(); }
  std::int64_t sets() const { return product(std::span(edges.shape()).first(edges.ndim() - 1)); }
  /// Whether every set has the same edges.
  bool is_shared() const {
    for (int i = 0; i + 1 < edges.ndim(); ++i) {
      if (edges.shape()[i] > 1 && edges.strides()[i] != 0) return source == EdgeSource::range;
    }
    return true;
  }
  ArrayView first_edges() const { return edges.restrided({count()}, {edges.strides().back()}); }
};

/// Writes any edges that are not given, and the totals. A set with bad edges gets -1, or NaN for sums.
struct SetHistogramJob {
  std::span<const SetAxis> axes;
  const HistogramOptions& options;  ///< whose batch dimensions start with the sets'
  const ArrayView& totals;          ///< contiguous
};

/// Writes the number of edges that come before each sample, or -1 in a set with bad edges.
struct SetDigitizeJob {
  const SetAxis& axis;
  EdgeSide side;
  const ArrayView& indices;  ///< contiguous, and int32 or int64
};

/// The even edges of one set. They are numpy.histogram's, except that they may repeat.
class EvenSetEdges {
 public:
  /// What they depend on beside the samples.
  struct Rule {
    std::int64_t bins;
    bool is_automatic;
    bool in_float32;
    double lo;
    double hi;
    Format edge_format;
    Format sample_format;
    WideKeyCode<std::uint64_t> code;

    static Rule of(const SetAxis& axis) {
      const DType dtype = axis.samples.dtype();
      return {axis.count() - 1,
              axis.source == EdgeSource::automatic,
              axis.edges.dtype() == DType::float32,
              axis.lo,
              axis.hi,
              Format::of(axis.edges.dtype()),
              Format::of(dtype),
              WideKeyCode<std::uint64_t>::of(dtype)};
    }
  };

  /// `keys` is the range of the set's samples, for an automatic range. If one is not finite, the edges are
  /// NaN.
  OGIVE_PORTABLE EvenSetEdges(const Rule& rule, KeyRange keys)
      : bins_(rule.bins),
        in_float32_(rule.in_float32),
        limits_(limits_of(rule, keys)),
        spacing_(rule.bins, limits_.lo, limits_.hi, !is_finite(arithmetic(rule)(limits_.hi - limits_.lo)),
                 arithmetic(rule)) {}

  OGIVE_PORTABLE bool are_nan() const { return !is_finite(limits_.hi); }

  /// An edge, as the bits of a float32 or float64.
  OGIVE_PORTABLE std::uint64_t bits(std::int64_t i) const {
    const double edge = i < bins_ ? lesser(spacing_.at(static_cast<int>(i)), limits_.hi) : limits_.hi;
    return in_float32_ ? bit_cast<std::uint32_t>(static_cast<float>(edge)) : bit_cast<std::uint64_t>(edge);
  }

 private:
  struct Rounding {
    bool to_float32;
    OGIVE_PORTABLE double operator()(double x) const { return to_float32 ? static_cast<float>(x) : x; }
  };
  struct Limits {
    double lo;
    double hi;
  };

  /// NumPy computes in the type of the limits.
  static OGIVE_PORTABLE Rounding arithmetic(const Rule& rule) {
    return {rule.in_float32 && rule.is_automatic};
  }

  static OGIVE_PORTABLE Limits limits_of(const Rule& rule, KeyRange keys) {
    Limits limits{rule.lo, rule.hi};
    if (rule.is_automatic && keys.lowest > keys.highest) return {0, 1};
    if (rule.is_automatic) limits = {outward(rule, keys.lowest, true), outward(rule, keys.highest, false)};
    if (!is_finite(limits.lo) || !is_finite(limits.hi)) {
      const auto nan = bit_cast<double>(missing_bits(DType::float64));
      return {nan, nan};
    }
    if (limits.lo != limits.hi) return limits;
    return {arithmetic(rule)(limits.lo - 0.5), arithmetic(rule)(limits.hi + 0.5)};
  }

  /// The nearest edge at or below a sample, or at or above it.
  static OGIVE_PORTABLE double outward(const Rule& rule, std::uint64_t key, bool below) {
    const Format& format = rule.sample_format;
    const Binary value =
        format.bits == 1 ? Binary::of(false, key != 0 ? 1 : 0) : format.decode(rule.code.bits(key));
    if (value.nan || value.exponent == Binary::infinite_exponent) return infinity<double>;
    const std::uint64_t edge = threshold(rule.edge_format, value, below).key - (below ? 1 : 0);
    const double number = rule.in_float32
                              ? bit_cast<float>(float_code<float>().bits(static_cast<std::uint32_t>(edge)))
                              : bit_cast<double>(float_code<double>().bits(edge));
    return number == 0 ? 0 : number;  // the threshold of zero is -0
  }

  std::int64_t bins_;
  bool in_float32_;
  Limits limits_;
  Linspace<Rounding> spacing_;
};

/// The edges of one set in rising order.
struct RisingEdges {
  const Elements& all;
  Format format;
  std::int64_t first;
  std::int64_t count;
  bool falling = false;  ///< whether they are stored in the opposite order

  OGIVE_PORTABLE RisingEdges(const Elements& edges, Format edge_format, std::int64_t set, std::int64_t length,
                             EdgeSide side)
      : all(edges), format(edge_format), first(set * length), count(length) {
    falling = side != EdgeSide::histogram && count > 1 && (*this)(count - 1) < (*this)(0);
  }

  OGIVE_PORTABLE Binary operator()(std::int64_t i) const {
    return format.read(all.at(first + (falling ? count - 1 - i : i)), false);
  }
};

/// Whether edge i is NaN, or below the one before.
template <class EdgeAt>
OGIVE_PORTABLE bool is_bad_edge(const EdgeAt& edge, std::int64_t i) {
  return edge(i).nan || (i > 0 && edge(i) < edge(i - 1));
}

}  // namespace ogive::detail
