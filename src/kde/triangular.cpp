#include "kde/triangular.hpp"

#include <algorithm>
#include <cmath>

namespace ogive::detail {
namespace {

/// Earlier rows are subtracted this many at a time, which saves loading and storing the row.
constexpr std::int64_t step = 4;

/// Subtracts factor(k) times row k from columns [begin, end) of `row`, for k from `first` to before `last`.
template <class Factor>
void subtract_rows(double* __restrict row, std::int64_t begin, std::int64_t end,
                   const double* __restrict rows, std::int64_t d, std::int64_t first, std::int64_t last,
                   Factor factor) {
  if (last - first < step) {
    for (std::int64_t k = first; k < last; ++k) {
      for (std::int64_t j = begin; j < end; ++j) row[j] -= factor(k) * rows[k * d + j];
    }
    return;
  }
  const double f[step] = {factor(first), factor(first + 1), factor(first + 2), factor(first + 3)};
  rows += first * d;
  for (std::int64_t j = begin; j < end; ++j)
    row[j] -= (f[0] * rows[j] + f[1] * rows[d + j]) + (f[2] * rows[2 * d + j] + f[3] * rows[3 * d + j]);
}

}  // namespace

std::vector<double> cholesky_factor(std::vector<double> matrix, std::int64_t d) {
  std::vector<double> lower(matrix.size());
  for (std::int64_t i = 0; i < d; ++i) {
    double* row = &matrix[i * d];  // becomes row i of the transposed factor
    for (std::int64_t k = 0; k < i; k += step) {
      subtract_rows(row, i, d, matrix.data(), d, k, std::min(k + step, i),
                    [&](std::int64_t earlier) { return lower[i * d + earlier]; });
    }
    if (!(row[i] > 0)) break;
    const double root = std::sqrt(row[i]);
    for (std::int64_t j = i; j < d; ++j) lower[j * d + i] = row[j] /= root;
  }
  return lower;
}

std::vector<double> inverse_of_lower(const std::vector<double>& lower, std::int64_t d) {
  std::vector<double> inverse(lower.size());
  for (std::int64_t i = 0; i < d; ++i) {
    double* row = &inverse[i * d];
    row[i] = 1;
    for (std::int64_t k = 0; k < i; k += step) {
      const std::int64_t last = std::min(k + step, i);
      subtract_rows(row, 0, last, inverse.data(), d, k, last,
                    [&](std::int64_t earlier) { return lower[i * d + earlier]; });
    }
    for (std::int64_t j = 0; j <= i; ++j) row[j] /= lower[i * d + i];
  }
  return inverse;
}

}  // namespace ogive::detail
