#pragma once

// The Group interface of work_group.hpp, and the kernel launch, for SYCL 2020.

#include <sycl/sycl.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

class SyclGroup {
 public:
  SyclGroup(sycl::nd_item<1> item, std::byte* shared) : item_(item), shared_(shared) {}

  std::uint32_t item() const { return static_cast<std::uint32_t>(item_.get_local_id(0)); }
  std::uint32_t size() const { return static_cast<std::uint32_t>(item_.get_local_range(0)); }
  std::uint32_t index() const { return static_cast<std::uint32_t>(item_.get_group(0)); }
  std::uint32_t count() const { return static_cast<std::uint32_t>(item_.get_group_range(0)); }
  void barrier() const { sycl::group_barrier(item_.get_group()); }
  void reconverge() const {
#ifdef OGIVE_PTX
    asm volatile("bar.warp.sync 0xffffffff;");
#endif
  }
  std::byte* shared() const { return shared_; }

  static std::uint32_t add_shared(std::uint32_t* to, std::uint32_t n) { return SharedWord(*to).fetch_add(n); }

  static std::uint32_t cas_shared(std::uint32_t* at, std::uint32_t expected, std::uint32_t value) {
    SharedWord(*at).compare_exchange_strong(expected, value);
    return expected;
  }

  /// In SPIR-V, adds to the two 32-bit halves with a carry, since not every device has 64-bit atomics.
  static void add_global(std::uint64_t* to, std::uint64_t n) {
#if defined(__NVPTX__) || defined(__AMDGCN__)
    GlobalAtomic<std::uint64_t>(*to).fetch_add(n);
#else
    auto* halves = reinterpret_cast<std::uint32_t*>(to);
    const auto low = static_cast<std::uint32_t>(n);
    const std::uint32_t carry = GlobalWord(halves[0]).fetch_add(low) > ~low ? 1 : 0;
    const std::uint32_t high = static_cast<std::uint32_t>(n >> 32U) + carry;
    if (high != 0) GlobalWord(halves[1]).fetch_add(high);
#endif
  }

  static std::uint32_t fetch_add_global(std::uint32_t* to, std::uint32_t n) {
    return GlobalWord(*to).fetch_add(n);
  }
  static void or_global(std::uint32_t* flags, std::uint32_t bits) { GlobalWord(*flags).fetch_or(bits); }

  template <class Word>
  static void max_shared(Word* at, Word value) {
    SharedAtomic<Word>(*at).fetch_max(value);
  }
  template <class Word>
  static void max_global(Word* at, Word value) {
    GlobalAtomic<Word>(*at).fetch_max(value);
  }

  template <class Real>
  static Real fma(Real a, Real b, Real c) {
    return sycl::fma(a, b, c);
  }
  template <class Real>
  static Real exp(Real x) {
    return sycl::exp(x);
  }
  template <class Real>
  static Real log(Real x) {
    return sycl::log(x);
  }
  template <class Real>
  static Real floor(Real x) {
    return sycl::floor(x);
  }
  template <class Real>
  static Real sqrt(Real x) {
    return sycl::sqrt(x);
  }
  static double erfc(double x) { return sycl::erfc(x); }
  static float fast_exp2(float x) {
#ifdef OGIVE_PTX
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));  // sycl::exp2 spends three more instructions on denormals
    return x;
#else
    return sycl::exp2(x);
#endif
  }

 private:
  template <class Word>
  using SharedAtomic = sycl::atomic_ref<Word, sycl::memory_order::relaxed, sycl::memory_scope::work_group,
                                        sycl::access::address_space::local_space>;
  template <class Word>
  using GlobalAtomic = sycl::atomic_ref<Word, sycl::memory_order::relaxed, sycl::memory_scope::device,
                                        sycl::access::address_space::global_space>;
  using SharedWord = SharedAtomic<std::uint32_t>;
  using GlobalWord = GlobalAtomic<std::uint32_t>;

  sycl::nd_item<1> item_;
  std::byte* shared_;
};

// Shared memory comes from a local accessor, as in SYCL 2020. But DPC++ builds a kernel object that holds an
// accessor on each work-item's stack, which on an NVIDIA GPU takes longer than many kernels' own work.
// Ogive's build for those GPUs defines OGIVE_SYCL_FOR_NVIDIA, to use DPC++'s extension for scratch memory
// instead.
#ifdef OGIVE_SYCL_FOR_NVIDIA

struct ScratchMemory {
  ScratchMemory(sycl::handler& /*handler*/, std::uint32_t /*bytes*/) {}
  static void* address() { return sycl::ext::oneapi::experimental::get_work_group_scratch_memory(); }
};
using SharedMemory = ScratchMemory;

#else

struct AccessorMemory {
  AccessorMemory(sycl::handler& handler, std::uint32_t bytes) : words(detail::ceil_div(bytes, 16), handler) {}
  void* address() const { return &words[0]; }

  sycl::local_accessor<Pack<std::uint32_t, 4>> words;
};
using SharedMemory = AccessorMemory;

#endif

/// Adapts a kernel to SYCL's calling convention. This type is also the kernel's name in the SYCL runtime.
template <class Kernel, class Shared = SharedMemory>
struct SyclKernel {
  Kernel kernel;
  Shared shared;

  // CUDA's launch bounds. Without them the compiler takes registers that leave room for only a small
  // work-group.
#ifdef OGIVE_PTX
  [[intel::max_work_group_size(1, 1, Kernel::max_group_size),
    intel::min_work_groups_per_cu(groups_per_unit<Kernel, 1>)]]
#endif
  void operator()(sycl::nd_item<1> item) const {
    kernel(SyclGroup(item, static_cast<std::byte*>(shared.address())));
  }
};

/// The largest work-group (see work_group.hpp) with which the queue's device can run this kernel. That
/// depends on the kernel's register use, so the first call for each device compiles the kernel.
template <class Kernel>
std::uint32_t group_limit(const sycl::queue& queue) {
  static std::mutex mutex;
  // Never destroyed, since the SYCL runtime may shut down first.
  static auto* const limits = new std::unordered_map<sycl::device, std::uint32_t>;
  const sycl::device device = queue.get_device();
  const std::scoped_lock lock(mutex);
  if (const auto known = limits->find(device); known != limits->end()) return known->second;
  const sycl::kernel_id id = sycl::get_kernel_id<SyclKernel<Kernel>>();
  const sycl::kernel compiled =
      sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context(), {device}, {id})
          .get_kernel(id);
  const std::size_t limit = compiled.get_info<sycl::info::kernel_device_specific::work_group_size>(device);
  return (*limits)[device] = limit >= Kernel::max_group_size ? Kernel::max_group_size : std::bit_floor(limit);
}

template <class Kernel>
void launch(sycl::handler& handler, Grid grid, const Kernel& kernel) {
  const std::uint32_t bytes = detail::greater(grid.shared_bytes, 1U);
  const sycl::nd_range<1> range(std::size_t{grid.groups} * grid.group_size, grid.group_size);
  const SyclKernel<Kernel> adapted{kernel, {handler, bytes}};
#ifdef OGIVE_SYCL_FOR_NVIDIA
  namespace oneapi = sycl::ext::oneapi::experimental;
  const oneapi::properties scratch{oneapi::work_group_scratch_size(bytes)};
  oneapi::nd_launch(handler, oneapi::launch_config(range, scratch), adapted);
#else
  handler.parallel_for(range, adapted);
#endif
}

}  // namespace ogive::gpu
