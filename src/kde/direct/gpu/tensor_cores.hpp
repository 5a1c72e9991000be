#pragma once

// The host side of the float32 Gaussian sum on NVIDIA's tensor cores. It is an addition beside KdeSum, which
// takes over on the device, with no wait, if the data does not suit the product form.

#include <cstdint>

#include "kde/direct/gpu/tiles.hpp"
#include "kde/direct/job.hpp"
#include "runtime/gpu/submission.hpp"

namespace ogive::gpu {

/// Only a back end that is built for NVIDIA's GPUs defines the members of TensorCores.
#if defined(__NVCC__) || defined(OGIVE_SYCL_FOR_NVIDIA)
inline constexpr bool has_tensor_cores = true;
#else
inline constexpr bool has_tensor_cores = false;
#endif

/// Points as TensorSum reads them (tensor_sum.hpp).
struct SplitPoints {
  Pack<std::uint32_t, 4>* fragments;
  Pack<float, 4>* numbers;
};

class TensorCores {
 public:
  /// The most coordinates in a batch of samples, which bounds the scratch.
  static constexpr std::int64_t most_elements = std::int64_t{1} << 26;

  static bool suit(const Submission& submission, const detail::KdeJob& job);

  /// Takes the inputs of the first and longest batch. Clears their sums, which have one more part than KdeSum
  /// needs.
  TensorCores(Submission& submission, const KdeInputs<float>& first);

  /// Adds a batch to that last part. Returns KdeInputs::needed.
  const std::uint32_t* add(const KdeInputs<float>& batch);

 private:
  Submission& submission_;
  float* centre_ = nullptr;
  std::uint32_t* given_up_ = nullptr;
  SplitPoints queries_{};
  SplitPoints samples_{};
  std::uint32_t parts_ = 0;
  ScaledSum<float>* part_sums_ = nullptr;
};

}  // namespace ogive::gpu
