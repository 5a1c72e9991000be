// Combines two arrays element by element. Limited by memory. The loop is compiled for each of Highway's
// targets and vectorised there by the compiler, so that every operation and type has the one definition in
// Combine that the GPU kernels use too.

#include "cpu/simd.hpp"
#include "difference_dispatch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd_combine.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {

template <class T, class Op>
HWY_NOINLINE void combine_all(const T* HWY_RESTRICT a, const T* HWY_RESTRICT b, T* HWY_RESTRICT out,
                              std::size_t count, Op op) {
  for (std::size_t i = 0; i < count; ++i) out[i] = op(a[i], b[i]);
}

void combine(DType dtype, BinaryOp op, const void* a, const void* b, void* out, std::size_t count) {
  detail::with_combine(dtype, op, [&]<class T>(T, auto functor) {
    combine_all(static_cast<const T*>(a), static_cast<const T*>(b), static_cast<T*>(out), count, functor);
  });
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(combine);

void simd_combine(DType dtype, BinaryOp op, const void* a, const void* b, void* out, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(combine)(dtype, op, a, b, out, count);
}

}  // namespace ogive::cpu
#endif
