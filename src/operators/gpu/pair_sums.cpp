// SumPairs on a GPU, with an owner for each work-item.

#include "operators/gpu/operations.hpp"

namespace ogive::detail {

template <class Group, class Real>
struct OneOwner : ScalarOps<Group, Real> {
  OGIVE_DEVICE std::int64_t lanes() const { return 1; }
  OGIVE_DEVICE Real load(const Real* from) const { return *from; }
  OGIVE_DEVICE void store(Real value, Real* to) const { *to = value; }
  OGIVE_DEVICE Real iota(Real first) const { return first; }
};

#define OGIVE_PAIR_LAMBDA
#include "operators/pair_sums-inl.hpp"

}  // namespace ogive::detail

namespace ogive::gpu {

template <class Real, bool Gaussian>
struct SumOwnPairs {
  static constexpr std::uint32_t max_group_size = 256;

  detail::SumPairs stage;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const std::int64_t owners = stage.owners.count;
    for_each_index(group, stage.sets * stage.chunks * owners, [&](std::int64_t task) {
      const std::int64_t part = task / owners;
      detail::PairTask<Gaussian, detail::OneOwner<Group, Real>>(stage, part / stage.chunks,
                                                                part % stage.chunks, task % owners)
          .run();
    });
  }
};

void run_step(Submission& submission, const detail::SumPairs& stage) {
  const Grid grid = submission.grid_over(stage.sets * stage.chunks * stage.owners.count);
  const auto launch = [&]<class Real>(Real) {
    if (stage.kernel == Kernel::gaussian) return submission.launch(grid, SumOwnPairs<Real, true>{stage});
    submission.launch(grid, SumOwnPairs<Real, false>{stage});
  };
  stage.owners.width == 4 ? launch(0.0F) : launch(0.0);
}

}  // namespace ogive::gpu
