// Combines two arrays element by element. Limited by memory bandwidth. The loop is plain C++ that the
// compiler vectorises for each Highway target, so the CPU and the GPUs share the functors in combine.hpp.

#include <array>

#include "difference/combine.hpp"
#include "difference/cpu/simd_combine.hpp"
#include "runtime/cpu/simd.hpp"
#include "system/intrinsics.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "difference/cpu/simd_combine.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must be included before these.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Bytes computed between non-temporal stores: few enough that reads and writes overlap. Tuned on Zen 3.
constexpr std::size_t run_bytes = 512;
constexpr std::size_t prefetch_bytes = 2048;

template <class T, class Op>
HWY_NOINLINE void combine_all(const T* HWY_RESTRICT a, const T* HWY_RESTRICT b, T* HWY_RESTRICT out,
                              std::size_t count, Op op) {
  for (std::size_t i = 0; i < count; ++i) out[i] = op(a[i], b[i]);
}

HWY_NOINLINE void combine(DType dtype, BinaryOp op, const void* a, const void* b, void* out,
                          std::size_t count) {
  detail::with_combine(dtype, op, [&]<class T>(T, auto functor) {
    combine_all(static_cast<const T*>(a), static_cast<const T*>(b), static_cast<T*>(out), count, functor);
  });
}

void combine_streaming(DType dtype, BinaryOp op, const void* a, const void* b, void* out, std::size_t count) {
  const hn::CappedTag<std::uint64_t, cache_line_bytes / 8> d;
  const auto* first = static_cast<const std::byte*>(a);
  const auto* second = static_cast<const std::byte*>(b);
  auto* to = static_cast<std::byte*>(out);
  const std::size_t width = size_of(dtype);
  const std::size_t bytes = count * width;
  const std::size_t run = run_bytes / width;
  std::size_t done =
      detail::lesser<std::size_t>((0 - reinterpret_cast<std::uintptr_t>(out)) % cache_line_bytes, bytes);
  if (done % width != 0) return combine(dtype, op, a, b, out, count);
  combine(dtype, op, a, b, out, done / width);
  for (; done + run_bytes <= bytes; done += run_bytes) {
    alignas(cache_line_bytes) std::array<std::uint64_t, run_bytes / 8> results;
    for (std::size_t at = 0; at < run_bytes; at += cache_line_bytes)
      detail::prefetch(first + done + prefetch_bytes + at);
    combine(dtype, op, first + done, second + done, results.data(), run);
    for (std::size_t i = 0; i < results.size(); i += hn::Lanes(d))
      hn::Stream(hn::Load(d, &results[i]), d, reinterpret_cast<std::uint64_t*>(to + done) + i);
  }
  hwy::FlushStream();
  combine(dtype, op, first + done, second + done, to + done, (bytes - done) / width);
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(combine);
HWY_EXPORT(combine_streaming);

void simd_combine(DType dtype, BinaryOp op, const void* a, const void* b, void* out, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(combine)(dtype, op, a, b, out, count);
}

void simd_combine_streaming(DType dtype, BinaryOp op, const void* a, const void* b, void* out,
                            std::size_t count) {
  HWY_DYNAMIC_DISPATCH(combine_streaming)(dtype, op, a, b, out, count);
}

}  // namespace ogive::cpu
#endif
