#pragma once

// The stages of the KDE operator and its gradients, for many sets at once and with bandwidths on the device.
//
// A pass gives each "owner" its sums over all the "others". Queries own the sums for the log density and for
// the gradients by queries and bandwidth, and samples those for the gradients by samples and weights. A term
// is 2^(shift - exponent), where a query's shift is its least exponent, as in log-sum-exp. Both passes
// compute the same bits for an exponent, so a query's terms add up to 1 however far it is from the samples.
//
// Arrays of Real are float32 or float64, by `width`. Each has a row for each set and field, padded to
// `pitch`.

#include <cstdint>

#include "kde/profiles.hpp"
#include "numeric/elements.hpp"

namespace ogive::detail {

/// How many others a task takes at a time. No SIMD vector has more lanes.
inline constexpr int pair_batch = 16;

/// An input with a matrix for each set.
struct SetMatrices {
  Elements starts;  ///< of each set
  DType dtype;
  std::int64_t row_stride;
  std::int64_t column_stride;

  OGIVE_PORTABLE double read(std::int64_t set, std::int64_t row, std::int64_t column) const {
    return load_as<double>(starts.at(set) + row * row_stride + column * column_stride, dtype, false);
  }
};

/// Rows of Real for each set, or once for them all.
struct SetRows {
  std::byte* data;
  int width;
  std::int64_t sets;
  std::int64_t fields;
  std::int64_t count;
  std::int64_t pitch;

  OGIVE_PORTABLE std::int64_t index(std::int64_t set, std::int64_t field, std::int64_t i) const {
    return ((sets > 1 ? set : 0) * fields + field) * pitch + i;
  }
  template <class Real>
  OGIVE_PORTABLE Real* row(std::int64_t set, std::int64_t field) const {
    return reinterpret_cast<Real*>(data) + index(set, field, 0);
  }
  OGIVE_PORTABLE double get(std::int64_t set, std::int64_t field, std::int64_t i) const {
    return width == 4 ? row<float>(set, field)[i] : row<double>(set, field)[i];
  }
  OGIVE_PORTABLE void put(std::int64_t set, std::int64_t field, std::int64_t i, double value) const {
    store_real(data, index(set, field, i), width, value);
  }
  OGIVE_PORTABLE double most() const { return width == 4 ? largest<float> : largest<double>; }
};

/// The logarithm of the factor that makes each set's sums densities, or NaN for a set with bad data.
struct LogNorms {
  double* values;
  std::int64_t sets;

  /// Marks one set, or all of them if they share `rows`.
  OGIVE_PORTABLE void spoil(const SetRows& rows, std::int64_t set) const {
    for (std::int64_t i = set; i < (rows.sets > 1 ? set + 1 : sets); ++i) values[i] = infinity<double> * 0;
  }
};

/// Starts the LogNorms, and finds the scales that turn differences into r.
struct ScaleSets {
  SetMatrices bandwidths;
  double bandwidth;  ///< if positive, it is used instead
  double kernel_width;
  double log_height;
  SetRows scales;
  LogNorms norms;

  OGIVE_PORTABLE std::int64_t tasks() const { return norms.sets; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t set) const {
    double log_norm = log_height;
    for (std::int64_t j = 0; j < scales.count; ++j) {
      const double h = bandwidth > 0 ? bandwidth : bandwidths.read(set, 0, j);
      const double scale = 1 / (h * kernel_width);
      scales.put(set, 0, j, scale);
      log_norm -= scale > 0 && scale <= scales.most() ? Math::log(h) : infinity<double> * 0;
    }
    norms.values[set] = log_norm;
  }
};

/// Copies points to a row for each dimension. A last row has 0, or for a point that is not finite, what its
/// log density is. Such a point is moved to the origin.
struct TransposePoints {
  SetMatrices points;
  SetRows rows;
  LogNorms spoiled;  ///< for samples. Queries have no sets here.

  OGIVE_PORTABLE std::int64_t tasks() const { return rows.sets * rows.pitch; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t set = task / rows.pitch;
    const std::int64_t i = task % rows.pitch;
    double fault = 0;
    for (std::int64_t j = 0; j + 1 < rows.fields; ++j) {
      const double x = i < rows.count ? points.read(set, i, j) : 0;
      if (!is_finite(x)) fault -= x * x;
      rows.put(set, j, i, is_finite(x) ? x : 0);
    }
    rows.put(set, rows.fields - 1, i, fault);
    if (fault != 0 && spoiled.sets > 0) spoiled.spoil(rows, set);
  }
};

/// A weight enters the exponent as the penalty -log2(weight).
struct FindPenalties {
  SetMatrices weights;
  bool is_weighted;
  SetRows penalties;
  LogNorms spoiled;

  OGIVE_PORTABLE std::int64_t tasks() const { return penalties.sets * penalties.pitch; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t set = task / penalties.pitch;
    const std::int64_t i = task % penalties.pitch;
    const double weight = i >= penalties.count ? 0 : is_weighted ? weights.read(set, 0, i) : 1;
    const bool is_good = weight >= 0 && is_finite(weight);
    penalties.put(set, 0, i, is_good && weight > 0 ? -Math::log(weight) / ln2<double> : infinity<double>);
    if (!is_good) spoiled.spoil(penalties, set);
  }
};

/// The fields of an owner's sums. With u = (other - owner) * scale and s = a term's -f'(r) / r, the moments
/// are the sums of s u for each dimension, and then those of s u^2.
struct PairField {
  static constexpr int shift = 0;
  static constexpr int sum = 1;
  static constexpr int moments = 2;
};

/// Sums some chunks of the others. pair_sums-inl.hpp has the kernel.
struct SumPairs {
  SetRows owners;
  SetRows others;
  SetRows scales;
  SetRows penalties;
  /// If the samples are the owners, a query's shift and the factor of its terms. Otherwise null.
  SetRows query_terms;
  Kernel kernel;
  bool leave_one_out;
  std::int64_t sets;
  std::int64_t first = 0;  ///< of the others
  std::int64_t chunk_length = 0;
  std::int64_t chunks = 0;
  SetRows partial{};  ///< which has a "set" for each set and chunk

  OGIVE_PORTABLE std::int64_t dimensions() const { return scales.count; }
};

/// Adds the chunks of SumPairs to float64 totals, in order.
struct MergeChunks {
  SetRows partial;
  std::int64_t chunks;
  SetRows totals;  ///< with the same fields
  SetRows
      shifts_before;  ///< null at first. A task cannot read these from `totals`, where another writes them.
  SetRows shifts_after;

  OGIVE_PORTABLE std::int64_t tasks() const { return totals.sets * (totals.fields - 1) * totals.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t i = task % totals.count;
    const std::int64_t field = task / totals.count % (totals.fields - 1) + 1;
    const std::int64_t set = task / totals.count / (totals.fields - 1);
    const bool resumes = shifts_before.data != nullptr;
    const double before = resumes ? shifts_before.get(set, 0, i) : partial.most();
    double shift = before;
    for (std::int64_t k = 0; k < chunks; ++k)
      shift = lesser(shift, partial.get(set * chunks + k, PairField::shift, i));
    const auto rescaled = [&](double sum, double own) {
      return own == shift ? sum : sum * Math::exp((shift - own) * ln2<double>);
    };
    double total = resumes ? rescaled(totals.get(set, field, i), before) : 0;
    for (std::int64_t k = set * chunks; k < (set + 1) * chunks; ++k)
      total += rescaled(partial.get(k, field, i), partial.get(k, PairField::shift, i));
    totals.put(set, field, i, total);
    if (field != PairField::sum) return;
    shifts_after.put(set, 0, i, shift);
    totals.put(set, PairField::shift, i, shift);
  }
};

/// A contiguous result of float32 or float64, or null if it is not wanted.
struct RealOutput {
  std::byte* data = nullptr;
  int width = 0;

  OGIVE_PORTABLE void put(std::int64_t index, double value) const {
    if (data != nullptr) store_real(data, index, width, value);
  }
};

struct WriteLogDensities {
  SetRows totals;
  SetRows queries;
  const double* log_norms;
  RealOutput results;

  OGIVE_PORTABLE std::int64_t tasks() const { return totals.sets * totals.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t set = task / totals.count;
    const std::int64_t i = task % totals.count;
    const double log_sum =
        Math::log(totals.get(set, PairField::sum, i)) - totals.get(set, PairField::shift, i) * ln2<double>;
    results.put(task, log_norms[set] + log_sum + queries.get(set, queries.fields - 1, i));
  }
};

/// A query where the density is zero has no gradient, and gives none to the samples.
struct WriteQueryGradients {
  SetRows totals;
  SetRows queries;
  SetRows scales;
  const double* log_norms;
  double kernel_width;
  SetMatrices incoming;  ///< the gradient by each log density
  RealOutput by_queries;
  RealOutput by_bandwidths;  ///< each query's part
  SetRows query_terms;       ///< for SumPairs

  OGIVE_PORTABLE std::int64_t tasks() const { return totals.sets * totals.pitch; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t set = task / totals.pitch;
    const std::int64_t i = task % totals.pitch;
    const double fault = queries.get(set, queries.fields - 1, i) + log_norms[set] * 0;
    const double sum = i < totals.count && fault == 0 ? totals.get(set, PairField::sum, i) : 0;
    const double factor = !(fault <= 0) ? fault : sum > 0 ? incoming.read(set, 0, i) / sum : 0;
    query_terms.put(set, 0, i, sum > 0 ? totals.get(set, PairField::shift, i) : -query_terms.most());
    query_terms.put(set, 1, i, factor);
    const std::int64_t d = scales.count;
    for (std::int64_t j = 0; i < totals.count && j < d; ++j) {
      const double scale = scales.get(set, 0, j);
      const std::int64_t index = (set * totals.count + i) * d + j;
      by_queries.put(index, factor * totals.get(set, PairField::moments + j, i) * scale);
      by_bandwidths.put(
          index, factor * (totals.get(set, PairField::moments + d + j, i) - sum) * scale * kernel_width);
    }
  }
};

/// The terms of a sample with no weight were summed as if that were 1.
struct WriteSampleGradients {
  SetRows totals;
  SetRows penalties;
  SetRows scales;
  RealOutput by_samples;
  RealOutput by_weights;

  OGIVE_PORTABLE std::int64_t tasks() const { return totals.sets * totals.count; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    const std::int64_t set = task / totals.count;
    const std::int64_t i = task % totals.count;
    const double penalty = penalties.get(set, 0, i);
    const bool has_weight = is_finite(penalty);
    by_weights.put(task,
                   totals.get(set, PairField::sum, i) * (has_weight ? Math::exp(penalty * ln2<double>) : 1));
    for (std::int64_t j = 0; j < scales.count; ++j) {
      by_samples.put(task * scales.count + j,
                     has_weight ? totals.get(set, PairField::moments + j, i) * scales.get(set, 0, j) : 0);
    }
  }
};

}  // namespace ogive::detail
