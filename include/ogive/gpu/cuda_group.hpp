#pragma once

// The Group interface of work_group.hpp, and the kernel launch, for CUDA and HIP.

#include <cstddef>
#include <cstdint>

#include "ogive/gpu/runtime_names.hpp"
#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

struct CudaGroup {
  OGIVE_DEVICE std::uint32_t item() const { return threadIdx.x; }
  OGIVE_DEVICE std::uint32_t size() const { return blockDim.x; }
  OGIVE_DEVICE std::uint32_t index() const { return blockIdx.x; }
  OGIVE_DEVICE std::uint32_t count() const { return gridDim.x; }
  OGIVE_DEVICE void barrier() const { __syncthreads(); }
  OGIVE_DEVICE void reconverge() const {
#ifdef __CUDA_ARCH__
    __syncwarp();
#endif
  }

  OGIVE_DEVICE std::byte* shared() const {
    extern __shared__ uint4 ogive_shared_memory[];
    return reinterpret_cast<std::byte*>(ogive_shared_memory);
  }

  static OGIVE_DEVICE std::uint32_t add_shared(std::uint32_t* to, std::uint32_t n) {
    return atomicAdd(to, n);
  }
  static OGIVE_DEVICE std::uint32_t cas_shared(std::uint32_t* at, std::uint32_t expected,
                                               std::uint32_t value) {
    return atomicCAS(at, expected, value);
  }
  static OGIVE_DEVICE void add_global(std::uint64_t* to, std::uint64_t n) {
#ifdef __CUDA_ARCH__
    __builtin_assume(
        __isGlobal(to));  // or else a pointer that was read from memory gets a slower, generic atomic
#endif
    atomicAdd(reinterpret_cast<unsigned long long*>(to), static_cast<unsigned long long>(n));
  }
  static OGIVE_DEVICE std::uint32_t fetch_add_global(std::uint32_t* to, std::uint32_t n) {
    return atomicAdd(to, n);
  }
  static OGIVE_DEVICE void or_global(std::uint32_t* flags, std::uint32_t bits) { atomicOr(flags, bits); }

  static OGIVE_DEVICE void max_global(std::uint32_t* at, std::uint32_t value) { atomicMax(at, value); }
  static OGIVE_DEVICE void max_global(std::uint64_t* at, std::uint64_t value) {
    atomicMax(reinterpret_cast<unsigned long long*>(at), static_cast<unsigned long long>(value));
  }
  template <class Word>
  static OGIVE_DEVICE void max_shared(Word* at, Word value) {
    max_global(at, value);
  }

  static OGIVE_DEVICE float fma(float a, float b, float c) { return ::fmaf(a, b, c); }
  static OGIVE_DEVICE double fma(double a, double b, double c) { return ::fma(a, b, c); }
  static OGIVE_DEVICE float exp(float x) { return ::expf(x); }
  static OGIVE_DEVICE double exp(double x) { return ::exp(x); }
  static OGIVE_DEVICE float log(float x) { return ::logf(x); }
  static OGIVE_DEVICE double log(double x) { return ::log(x); }
  static OGIVE_DEVICE float sqrt(float x) { return ::sqrtf(x); }
  static OGIVE_DEVICE double sqrt(double x) { return ::sqrt(x); }
  static OGIVE_DEVICE double erfc(double x) { return ::erfc(x); }
  static OGIVE_DEVICE float floor(float x) { return ::floorf(x); }
  static OGIVE_DEVICE double floor(double x) { return ::floor(x); }

  static OGIVE_DEVICE float fast_exp2(float x) {
#ifdef __CUDA_ARCH__
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));  // exp2f spends three more instructions on denormals
    return x;
#else
    return ::exp2f(x);
#endif
  }
};

template <class Kernel>
__global__ void __launch_bounds__(Kernel::max_group_size, (groups_per_unit<Kernel, OGIVE_RT_ANY_OCCUPANCY>))
    run_kernel(const OGIVE_RT_CONSTANT_PARAMETER Kernel kernel) {
  kernel(CudaGroup{});
}

/// `shared_limit` is the device's maximum shared memory per block, required if the grid uses over 48 KiB.
template <class Kernel>
OGIVE_RT(Error_t)
launch(OGIVE_RT(Stream_t) stream, Grid grid, Kernel kernel, std::uint32_t shared_limit = 0) {
  const auto* entry = reinterpret_cast<const void*>(&run_kernel<Kernel>);
  if (grid.shared_bytes > 48 * 1024) {
    // Always set the maximum, so that host threads launching with different sizes do not race.
    const auto error = OGIVE_RT(FuncSetAttribute)(entry, OGIVE_RT(FuncAttributeMaxDynamicSharedMemorySize),
                                                  static_cast<int>(shared_limit));
    if (error != OGIVE_RT(Success)) return error;
  }
  void* arguments[] = {&kernel};
  return OGIVE_RT(LaunchKernel)(entry, dim3(grid.groups), dim3(grid.group_size), arguments, grid.shared_bytes,
                                stream);
}

}  // namespace ogive::gpu
