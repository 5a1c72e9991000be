// A prepared evaluation makes every choice that log_sums.cpp makes from the queries for the worst of them
// instead. A run lists its steps for the addresses that it is given.

#include <utility>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/density_state.hpp"
#include "kde/log_sums.hpp"
#include "kde/sequence.hpp"
#include "ogive/kde/density.hpp"

namespace ogive {

using detail::PointStage;
using detail::refuse;
using detail::ScratchLayout;

namespace {

/// Cuts arrays from the front of a run's scratch.
class Arena {
 public:
  explicit Arena(std::byte* start) : start_(reinterpret_cast<std::uintptr_t>(start)) {}

  template <class T>
  T* take(std::int64_t count) {
    const std::size_t offset =
        std::exchange(used_, used_ + detail::round_up(count * sizeof(T), ScratchLayout::alignment));
    // While measuring, no memory is there.
    return reinterpret_cast<T*>(start_ + offset);  // NOLINT(performance-no-int-to-ptr)
  }
  std::size_t used() const { return used_; }

 private:
  std::uintptr_t start_;
  std::size_t used_ = 0;
};

}  // namespace

struct PreparedDensity::State {
  State(std::shared_ptr<const detail::DensityState> fitted, const ArrayView& points, bool log)
      : density(std::move(fitted)),
        fit(density->fit(points.dtype(), 0)),
        example(points.data(), points.dtype(), points.shape(),
                {.strides = points.strides(), .device = points.device(), .swapped = points.swapped()}),
        evaluation{kde_result_dtype(density->samples.dtype(), points.dtype()) == DType::float32, log} {
    const detail::Workspace& workspace = density->workspace;
    const detail::Images images = fit.images(detail::infinity<double>);
    for (std::int64_t image = 0; image < images.count(); ++image)
      maps.push_back(workspace.upload(images.at(image)));
    if (evaluation.float32) {
      // A query that matters is near a sample, so the samples decide whether float32 can hold the points.
      const auto farthest = std::get<double>(
          detail::finite_range(workspace.queue(), fit.rounded_samples().squares.view()).highest);
      in_float32 = farthest <= fit.float32_radius() * fit.float32_radius();
    }
    if (points.size() == 0) return;
    Arena arena(points.data());
    const detail::Interruptible ignoring(nullptr);
    const detail::KdeSequence sequence = steps(points.data(), points.data(), arena);
    own_bytes = arena.used();
    backend_bytes = detail::backend_of(workspace.queue()).prepare(sequence).bytes;
  }

  detail::KdeSequence steps(const void* address, void* result, Arena& arena) const {
    const Device device = example.device();
    const ArrayView queries(address, example.dtype(), example.shape(),
                            {.strides = example.strides(), .device = device, .swapped = example.swapped()});
    const auto [m, d] = std::pair(queries.shape()[0], queries.shape()[1]);
    auto* points = arena.take<double>(m * d);
    auto* log_sums = arena.take<double>(m);
    auto* added = arena.take<double>(m);
    auto* faults = arena.take<detail::PointFault>(m);
    auto* rounded = arena.take<float>(in_float32 ? m * d : 0);
    const detail::WhitenedPoints whitened{points, m, d, fit.whitener().scale()};

    detail::KdeSequence sequence;
    const auto add = [&](auto stage) { sequence.steps.emplace_back(PointStage{stage}); };
    add(detail::Fill{log_sums, m, -detail::infinity<double>});
    // Image 0 comes last, so that the faults are those of the queries themselves.
    for (std::size_t image = maps.size(); image-- > 0;) {
      const detail::Whitening whitening = fit.whitener().whitening(queries, maps[image].data(), points);
      add(whitening);
      add(fit.whitener().checking(whitening, faults));
      if (in_float32)
        add(detail::RoundToFloat32{whitened, fit.rounded_samples().centre.data(), rounded, nullptr});
      const detail::KdeJob job = in_float32 ? fit.float32_job(rounded, m, reinterpret_cast<float*>(added))
                                            : whitened_job(fit.workspace(), fit.samples(), whitened,
                                                           fit.kernel(), ArrayView(added, {m}, device));
      sequence.steps.emplace_back(job);
      add(detail::AddLogSums{detail::points_of(job.density), log_sums});
    }
    add(finishing(fit, log_sums, faults, m, evaluation, result));
    return sequence;
  }

  std::shared_ptr<const detail::DensityState> density;
  const detail::FittedKde& fit;
  ArrayView example;  ///< has no owner
  detail::Evaluation evaluation;
  std::vector<detail::Scratch<detail::AxisMap>> maps;  ///< of each image
  bool in_float32 = false;
  std::size_t own_bytes = 0;
  std::size_t backend_bytes = 0;
};

PreparedDensity::PreparedDensity(const Density& density, const ArrayView& queries, bool log) {
  const detail::IeeeMode ieee;
  kde_result_dtype(density.samples().dtype(), queries.dtype());
  check::on_device(density.queue(), {"queries", queries});
  state_ =
      std::make_shared<const State>(density.state_, detail::check_queries(density.samples(), queries), log);
}

std::size_t PreparedDensity::scratch_bytes() const {
  return state_->own_bytes + state_->backend_bytes;
}

void PreparedDensity::run(const Queue& queue, const void* queries, void* result,
                          std::span<std::byte> scratch) const {
  detail::check_prepared_run(queue, state_->example.device(), scratch, scratch_bytes());
  if (state_->example.size() == 0) return;
  if (queries == nullptr || result == nullptr)
    refuse(queries == nullptr ? "queries" : "result", "an address", "null");
  const detail::IeeeMode ieee;
  const detail::Interruptible ignoring(nullptr);
  Arena arena(scratch.data());
  detail::backend_of(queue).run_prepared(state_->steps(queries, result, arena),
                                         scratch.subspan(state_->own_bytes));
}

}  // namespace ogive
