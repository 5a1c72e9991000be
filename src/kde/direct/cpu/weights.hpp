#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/layout.hpp"
#include "kde/cpu/operations.hpp"
#include "kde/direct/cpu/simd_sum.hpp"

namespace ogive::cpu {

/// Weights as what each adds to an exponent, and the divisor of the sums in units of the largest weight.
template <class Real>
struct Weights {
  std::vector<Real> penalties;  ///< padded to a multiple of SampleBlock::count_step
  double total;
};

template <class Real>
Weights<Real> prepare_weights(const detail::KdeJob& job, double rate, PenaltyKernel to_penalties,
                              const Resources& resources) {
  const std::int64_t n = job.samples.shape()[0];
  if (!job.weights) return {{}, job.weight_unit.value_or(static_cast<double>(n))};
  const detail::Points weights = detail::points_of(*job.weights);
  constexpr std::int64_t block = 1024;
  const int workers = resources.workers_for(8 * n);
  std::vector<double> partials(detail::ceil_div(n, block));
  // Calls `reduce(values, first, count)` on each block, padded with zeros, and keeps what it returns.
  const auto for_each_weight_block = [&](auto reduce) {
    parallel_for(std::ssize(partials), workers, [&](std::int64_t index, int) {
      std::array<double, block> values{};
      const std::int64_t count = std::min(block, n - index * block);
      for (std::int64_t i = 0; i < count; ++i) values[i] = weights.read<double>(index * block + i, 0);
      partials[index] = reduce(values, index * block, count);
    });
  };

  const auto checked_largest = [&] {
    for_each_weight_block([](const auto& values, std::int64_t, std::int64_t) {
      double largest = 0;
      for (const double weight : values)
        largest = weight >= 0 ? std::max(largest, weight) : detail::infinity<double>;
      return largest;
    });
    const double largest = std::ranges::max(partials);
    detail::throw_data_errors((std::isinf(largest) ? detail::bad_weight : 0) |
                              (largest == 0 ? detail::no_weight : 0));
    return largest;
  };
  const double unit = job.weight_unit ? *job.weight_unit : checked_largest();

  Weights<Real> result{std::vector<Real>(detail::round_up(n, SampleBlock<Real>::count_step)), 1};
  for_each_weight_block([&](auto& values, std::int64_t first, std::int64_t count) {
    double sum = 0;
    for (const double weight : values) sum += weight / unit;
    to_penalties(values.data(), block, unit, rate);
    std::copy_n(values.begin(), count, &result.penalties[first]);
    return sum;
  });
  if (!job.weight_unit)
    result.total = static_cast<double>(std::reduce(partials.begin(), partials.end(), 0.0L));
  return result;
}

}  // namespace ogive::cpu
