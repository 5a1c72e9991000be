#pragma once

#include <optional>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"

namespace ogive {

struct KdeOptions {
  double bandwidth = 0;                ///< the kernel's standard deviation in the samples' units; required
  std::optional<ArrayView> weights{};  ///< one per sample: finite, none negative, not all zero
  bool log = false;                    ///< give the log density, which stays finite in far tails
  Events after{};
};

/// The Gaussian kernel density estimate of `samples`, shaped (n) or (n, d), at `queries`, shaped (m) or
/// (m, d), by direct summation. `density` has m elements of kde_result_dtype. A sample that is not finite or
/// a bad weight leaves it unchanged and is an error: thrown here on the CPU, at Event::wait on a GPU.
Event kde(const Queue& queue, const ArrayView& samples, const ArrayView& queries, const ArrayView& density,
          const KdeOptions& options);

/// The same on every core of the CPU.
std::vector<double> kde(const ArrayView& samples, const ArrayView& queries, const KdeOptions& options);

/// float32 if that holds every value of both types, else float64.
DType kde_result_dtype(DType samples, DType queries);

/// The types of samples and queries. Weights may be any of them but time64.
std::vector<DType> kde_dtypes();

}  // namespace ogive
