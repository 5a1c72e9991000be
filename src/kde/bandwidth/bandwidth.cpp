// The Bandwidth class: checks each form of a kernel's covariance, and converts between the forms.

#include "ogive/bandwidth.hpp"

#include <algorithm>
#include <cmath>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/bandwidth/spread.hpp"

namespace ogive {

using detail::Exact;
using detail::refuse;

namespace {

void check_deviation(double deviation) {
  const detail::IeeeMode ieee;
  if (deviation > 0 && std::isfinite(deviation)) return;
  refuse("bandwidth", "a positive finite number", deviation,
         "give the kernel's standard deviation, or a rule");
}

std::size_t checked_side(const std::vector<double>& matrix) {
  const auto d = static_cast<std::size_t>(std::lround(std::sqrt(matrix.size())));
  if (d == 0 || d * d != matrix.size()) refuse("bandwidth", "a square matrix", {matrix.size(), " elements"});
  for (const double entry : matrix) {
    if (!std::isfinite(entry)) refuse("bandwidth", "a finite matrix", entry);
  }
  return d;
}

Exact dot(const auto* a, const auto* b, std::size_t count) {
  Exact sum = 0;
  for (std::size_t k = 0; k < count; ++k) sum += Exact{a[k]} * b[k];
  return sum;
}

}  // namespace

Bandwidth::Bandwidth(double deviation) : any_dimensions_(true), deviations_{deviation} {
  check_deviation(deviation);
}

Bandwidth Bandwidth::per_axis(std::vector<double> deviations) {
  if (deviations.empty()) refuse("bandwidth", "a number for each axis", "none");
  std::ranges::for_each(deviations, check_deviation);
  Bandwidth bandwidth;
  bandwidth.rule_.reset();
  bandwidth.deviations_ = std::move(deviations);
  return bandwidth;
}

Bandwidth Bandwidth::from_covariance(const std::vector<double>& covariance) {
  const detail::IeeeMode ieee;
  const std::size_t d = checked_side(covariance);
  std::vector<Exact> factor(d * d);
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const Exact entry = covariance[i * d + j];
      const Exact mirrored = covariance[j * d + i];
      // A covariance that was computed in float32 is symmetric only to that precision.
      if (abs(entry - mirrored) > 1e-6 * sqrt(abs(Exact{covariance[i * d + i]} * covariance[j * d + j]))) {
        refuse("bandwidth", "a symmetric covariance matrix",
               {entry, " at (", i, ", ", j, ") and ", mirrored, " at (", j, ", ", i, ")"});
      }
      const Exact remainder = (entry + mirrored) / 2 - dot(&factor[i * d], &factor[j * d], j);
      if (i == j && !(remainder > 1e-15 * abs(entry))) {
        refuse("bandwidth", "a positive definite covariance matrix", {"no variance left for axis ", i},
               "add to its diagonal, or give a number for each axis");
      }
      factor[i * d + j] = i == j ? sqrt(remainder) : remainder / factor[j * d + j];
    }
  }
  return from_factor(std::vector<double>(factor.begin(), factor.end()));
}

Bandwidth Bandwidth::from_factor(std::vector<double> factor) {
  const detail::IeeeMode ieee;
  const std::size_t d = checked_side(factor);
  std::vector<double> deviations;
  bool correlated = false;
  for (std::size_t i = 0; i < d; ++i) {
    check_deviation(factor[i * d + i]);
    for (std::size_t j = 0; j < d; ++j) {
      if (j == i || factor[i * d + j] == 0) continue;
      if (j > i) refuse("bandwidth", "a lower triangular factor", {"an element at (", i, ", ", j, ")"});
      correlated = true;
    }
    deviations.push_back(static_cast<double>(sqrt(dot(&factor[i * d], &factor[i * d], d))));
  }
  Bandwidth bandwidth = per_axis(std::move(deviations));
  if (correlated) bandwidth.factor_ = std::move(factor);
  return bandwidth;
}

std::vector<double> Bandwidth::deviations(std::int64_t d) const {
  if (rule_) refuse("bandwidth", "numbers", "a rule", "choose_bandwidth applies one");
  if (any_dimensions_) return std::vector(d, deviations_[0]);
  if (std::ssize(deviations_) != d) {
    refuse("bandwidth", {"one for ", d, " dimensions, as the samples have"}, {"one for ", deviations_.size()},
           "samples are rows, so they may need transposing");
  }
  return deviations_;
}

std::vector<double> Bandwidth::factor(std::int64_t d) const {
  const std::vector<double> along_axes = deviations(d);
  if (!diagonal()) return factor_;
  std::vector<double> matrix(d * d);
  for (std::int64_t i = 0; i < d; ++i) matrix[i * d + i] = along_axes[i];
  return matrix;
}

std::vector<double> Bandwidth::covariance(std::int64_t d) const {
  const detail::IeeeMode ieee;
  const std::vector<double> lower = factor(d);
  std::vector<double> matrix(d * d);
  for (std::int64_t i = 0; i < d; ++i) {
    // Only variances are checked: the other entries are no larger, and need accuracy only relative to them.
    if (const Exact variance = dot(&lower[i * d], &lower[i * d], i + 1); !detail::fits_float64(variance)) {
      refuse("bandwidth", "a covariance within the range of float64",
             {"that the variance of axis ", i, ", ", variance, variance > 1 ? ", overflows" : ", underflows"},
             "rescale the data. Densities can still be computed, as they need only its square root");
    }
    for (std::int64_t j = 0; j <= i; ++j)
      matrix[i * d + j] = matrix[j * d + i] = static_cast<double>(dot(&lower[i * d], &lower[j * d], j + 1));
  }
  return matrix;
}

}  // namespace ogive
