// SumPairs on the CPU, with an owner in each SIMD lane.

#include "kde/cpu/operations.hpp"
#include "operators/cpu/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "operators/cpu/simd_pair_sums.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "kde/cpu/simd_profiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {

template <class D>
struct OwnerLanes : VectorOps<D> {
  using Real = hn::TFromD<D>;
  using V = hn::Vec<D>;

  HWY_INLINE std::int64_t lanes() const { return static_cast<std::int64_t>(hn::Lanes(D())); }
  HWY_INLINE V load(const Real* from) const { return hn::LoadU(D(), from); }
  HWY_INLINE void store(V values, Real* to) const { hn::StoreU(values, D(), to); }
  HWY_INLINE V iota(Real first) const { return hn::Iota(D(), first); }
};

#undef OGIVE_PAIR_LAMBDA
#define OGIVE_PAIR_LAMBDA HWY_ATTR
#include "operators/pair_sums-inl.hpp"

template <class Real>
void sum_batch_as(const detail::SumPairs& stage, std::int64_t set, std::int64_t chunk, std::int64_t first) {
  using Ops = OwnerLanes<hn::CappedTag<Real, detail::pair_batch>>;
  for (std::int64_t owner = first; owner < std::min(first + detail::pair_batch, stage.owners.count);
       owner += Ops().lanes()) {
    if (stage.kernel == Kernel::gaussian) {
      PairTask<true, Ops>(stage, set, chunk, owner).run();
    } else {
      PairTask<false, Ops>(stage, set, chunk, owner).run();
    }
  }
}

/// Sums a chunk for pair_batch owners.
void sum_batch(const detail::SumPairs& stage, std::int64_t set, std::int64_t chunk, std::int64_t first) {
  (stage.owners.width == 4 ? sum_batch_as<float> : sum_batch_as<double>)(stage, set, chunk, first);
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(sum_batch);

void run_step(const detail::SumPairs& stage, const Resources& resources) {
  const std::int64_t batches = stage.owners.pitch / detail::pair_batch;
  const std::int64_t tasks = stage.sets * stage.chunks * batches;
  const std::int64_t work = tasks * detail::pair_batch * stage.chunk_length * (stage.dimensions() + 4);
  const auto sum = HWY_DYNAMIC_DISPATCH(sum_batch);
  for_each_polled(tasks, 1, resources.workers_for(work), [&](std::int64_t task, std::int64_t, int) {
    sum(stage, task / batches / stage.chunks, task / batches % stage.chunks,
        task % batches * detail::pair_batch);
  });
}

}  // namespace ogive::cpu
#endif
