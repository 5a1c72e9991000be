// The host side of the direct sum on a GPU. It turns weights into penalties, launches KdeSum or the tensor
// cores' kernel on one batch of samples at a time, and then launches FinishDensity.

#include <bit>
#include <numbers>

#include "kde/direct/gpu/linear_kernels.hpp"
#include "kde/direct/gpu/strategy.hpp"
#include "kde/direct/gpu/sum.hpp"
#include "kde/direct/gpu/tensor_cores.hpp"
#include "kde/gpu/operations.hpp"

namespace ogive::gpu {
namespace {

using detail::Points;

/// With fewer samples, a launch would spend most of its time reading and writing the queries' sums.
constexpr std::int64_t min_launch_samples = 1024;
/// With this many queries, a pass to check the samples costs a small part of the sum.
constexpr std::int64_t many_queries_to_check = 4096;

/// Makes rows of an array readable by kernels, through buffers that are reused for each batch.
template <class Real>
class RowReader {
 public:
  RowReader(Submission& submission, const ArrayView& array) : submission_(submission), array_(array) {
    submission.hold(array.owner());
  }

  /// Whether kernels can read the array as Real with no copy.
  bool in_place() const { return array_.device() != Device{} && detail::points_of(array_).holds<Real>(); }

  /// The rows on the device, in their own dtype. No later call may ask for more rows than the first.
  Points on_device(std::int64_t first, std::int64_t count) {
    const ArrayView rows = array_.rows(first, count);
    if (rows.device() != Device{}) return detail::points_of(rows);
    if (uploaded_ == nullptr) uploaded_ = submission_.scratch<std::byte>(rows.size() * size_of(rows.dtype()));
    submission_.read({detail::in_c_order(rows), true}, 0, rows.size(), uploaded_);
    return detail::points_of(ArrayView(uploaded_, rows.dtype(), rows.shape()));
  }

  Matrix<Real> as_real(std::int64_t first, std::int64_t count, const Points& centre) {
    constexpr std::int64_t width = sizeof(Real);
    const Points points = on_device(first, count);
    if (points.holds<Real>() && centre.count == 0) {
      return {reinterpret_cast<const Real*>(points.data), count, points.row_stride / width,
              points.column_stride / width};
    }
    const std::int64_t size = count * points.dimensions;
    if (converted_ == nullptr) converted_ = submission_.scratch<Real>(size);
    submission_.launch(submission_.grid_over(size), ConvertPoints<Real>{points, centre, converted_});
    return {converted_, count, points.dimensions, 1};
  }

 private:
  Submission& submission_;
  const ArrayView& array_;
  std::byte* uploaded_ = nullptr;
  Real* converted_ = nullptr;
};

template <class Real>
struct DeviceWeights {
  const Real* penalties = nullptr;
  const Real* totals = nullptr;
  std::uint32_t total_count = 0;
};

template <class Weight, class Real>
DeviceWeights<Real> prepare_weights(Submission& submission, const ArrayView& given,
                                    std::optional<double> unit, bool are_logs, double rate) {
  constexpr std::uint32_t max_weight_groups = 1024;
  const Points weights = RowReader<Real>(submission, given).on_device(0, given.size());
  Grid grid = submission.grid_over(weights.count);
  grid.groups = std::min({grid.groups, max_weight_groups, 8 * grid.group_size});
  grid.shared_bytes = grid.group_size * sizeof(Weight);
  Weight* largest = unit ? nullptr : submission.scratch<Weight>(grid.groups);
  auto* penalties = submission.scratch<Real>(weights.count);
  auto* totals = submission.scratch<Real>(grid.groups);
  const auto penalty_per_log = static_cast<Weight>(-std::numbers::log2e / rate);
  if (!unit) submission.launch(grid, FindLargestWeight<Weight>{weights, largest, submission.errors()});
  submission.launch(
      grid, ComputePenalties<Weight, Real>{weights, largest, static_cast<Weight>(unit.value_or(0)), are_logs,
                                           penalty_per_log, penalties, totals, submission.errors()});
  return {penalties, totals, unit ? 0 : grid.groups};
}

template <class Real>
DeviceWeights<Real> prepare_weights(Submission& submission, const detail::KdeJob& job, double rate) {
  if (!job.weights) return {};
  if constexpr (std::is_same_v<Real, float>) {
    if (job.weights->dtype() != DType::float64)
      return prepare_weights<float, float>(submission, *job.weights, job.weight_unit, job.log_weights, rate);
    submission.require_float64("weights");
  }
  return prepare_weights<double, Real>(submission, *job.weights, job.weight_unit, job.log_weights, rate);
}

template <class Real, const detail::KdeStep& Step, int Dimensions>
using SumKernel = KdeSum<Real, Step.queries, Step.samples, Dimensions, Step == detail::general_step>;

template <class Real, const detail::KdeStep& Step, class Visit>
void with_step_kernel(bool chunked, Visit visit) {
  if (chunked) return visit(SumKernel<Real, Step, chunked_dimensions>{});
  visit(SumKernel<Real, Step, any_dimensions>{});
}

/// Calls `visit(kernel)` with the instance of KdeSum that a strategy needs. Its inputs are left empty.
template <class Real, class Visit>
void with_sum_kernel(const detail::KdeStrategy& strategy, std::uint32_t dimensions, Visit visit) {
  const bool chunked = strategy.tiling.chunk < dimensions;
  if (strategy.step == detail::general_step)
    return with_step_kernel<Real, detail::general_step>(chunked, visit);
  if (strategy.step == detail::few_queries_step)
    return with_step_kernel<Real, detail::few_queries_step>(chunked, visit);
  if (strategy.step == detail::many_queries_step)
    return with_step_kernel<Real, detail::many_queries_step>(chunked, visit);
  if constexpr (std::is_same_v<Real, float>) {
    static_assert(detail::max_fused_dimensions == 3);
    if (dimensions == 1) return visit(SumKernel<Real, detail::fused_step, 1>{});
    if (dimensions == 2) return visit(SumKernel<Real, detail::fused_step, 2>{});
    visit(SumKernel<Real, detail::fused_step, 3>{});
  }
}

/// Chooses again until the work-group size fits the kernel's limit: a smaller size may need another kernel.
template <class Real>
detail::KdeStrategy fitted_strategy(const Submission& submission, const detail::KdeProblem& problem) {
  for (detail::Tuning tuning = submission.tuning();;) {
    const detail::KdeStrategy strategy = detail::choose_kde(problem, tuning);
    with_sum_kernel<Real>(strategy, problem.dimensions, [&](auto kernel) {
      tuning.limits.group_size = submission.group_limit<decltype(kernel)>();
    });
    if (strategy.grid.group_size <= tuning.limits.group_size) return strategy;
  }
}

template <class Real>
void evaluate(Submission& submission, const detail::KdeJob& job) {
  const std::int64_t n = job.samples.shape()[0];
  const std::int64_t m = job.queries.shape()[0];
  const auto d = static_cast<std::uint32_t>(job.samples.shape()[1]);
  const detail::TermConstants<Real> constants(job);
  const DeviceWeights<Real> weights = prepare_weights<Real>(submission, job, constants.rate);
  const Points centre = job.centre ? RowReader<Real>(submission, job.samples).on_device(0, 1) : Points{};
  const Matrix<Real> queries = RowReader<Real>(submission, job.queries).as_real(0, m, centre);

  RowReader<Real> samples(submission, job.samples);
  const bool whole = samples.in_place() && !job.centre;
  const std::int64_t per_launch = submission.terms_per_launch(sizeof(Real) == 8) / (m + 1) / (d + 4);
  constexpr bool may_use_tensor = has_tensor_cores && std::is_same_v<Real, float>;
  bool tensor = false;
  if constexpr (may_use_tensor) tensor = TensorCores::suit(submission, job);
  const std::int64_t block = submission.block_elements(static_cast<int>(d * sizeof(Real)));
  const std::int64_t most = std::min({std::max(per_launch, min_launch_samples), whole ? n : block,
                                      tensor ? TensorCores::most_elements / d : n});
  const std::int64_t batch = detail::ceil_div(n, detail::ceil_div(n, most));
  const bool general = job.kernel != Kernel::gaussian || job.excluded != nullptr || job.stretches;
  const detail::KdeStrategy strategy =
      fitted_strategy<Real>(submission, {batch, m, d, sizeof(Real), general});
  const std::uint32_t parts = strategy.tiling.parts + (tensor ? 1 : 0);
  auto* sums = submission.scratch<ScaledSum<Real>>(parts * m);
  const Real* stretches =
      job.stretches ? RowReader<Real>(submission, *job.stretches).as_real(0, n, {}).data : nullptr;
  const Output output(submission, detail::flat(job.density), true);
  // Each launch checks its own samples, but that would find a bad one in the last batch only after a long
  // sum.
  for (std::int64_t first = 0; m >= many_queries_to_check && per_launch < n && first < n; first += block) {
    if (first > 0) submission.allow_interrupt();
    const Points points = samples.on_device(first, std::min(block, n - first));
    submission.launch(submission.grid_over(points.count * d), CheckFinite<Real>{points, submission.errors()});
  }
  [[maybe_unused]] std::optional<TensorCores> tensor_cores;
  for (std::int64_t first = 0; first < n; first += batch) {
    if (first > 0) submission.allow_interrupt();
    KdeInputs<Real> inputs{samples.as_real(first, std::min(batch, n - first), centre),
                           queries,
                           job.weights ? weights.penalties + first : nullptr,
                           d,
                           static_cast<Real>(constants.prescale),
                           static_cast<Real>(constants.rate),
                           strategy.tiling,
                           sums,
                           first > 0 || tensor,
                           submission.errors(),
                           nullptr,
                           job.kernel,
                           static_cast<Real>(constants.stretch),
                           job.excluded,
                           stretches != nullptr ? stretches + first : nullptr,
                           first};
    if constexpr (may_use_tensor) {
      if (tensor && first == 0) tensor_cores.emplace(submission, inputs);
      if (tensor_cores) inputs.needed = tensor_cores->add(inputs);
    }
    with_sum_kernel<Real>(strategy, d, [&](auto kernel) {
      kernel.in = inputs;
      submission.launch(strategy.grid, kernel);
    });
  }

  const double divisor = job.weights ? 1 : job.weight_unit.value_or(static_cast<double>(n));
  // Several work-items merge each query's parts, about 8 parts each.
  const std::uint32_t size = submission.group_limit<FinishDensity<Real>>();
  const std::uint32_t items = std::max(1U, size / std::bit_ceil(detail::ceil_div(parts, 8)));
  Grid grid = grid_for(m, items, size);
  grid.shared_bytes = size * sizeof(ScaledSum<Real>);
  submission.launch(
      grid, FinishDensity<Real>{sums, m, parts, items, weights.totals, weights.total_count,
                                static_cast<Real>(divisor), static_cast<Real>(job.log_norm), job.log,
                                job.density.dtype() == DType::float32, output.data(), submission.errors()});
  output.commit();
}

}  // namespace

void kde(Submission& submission, const detail::KdeJob& job) {
  if (!job.in_float64) return evaluate<float>(submission, job);
  submission.require_float64("samples");
  evaluate<double>(submission, job);
}

}  // namespace ogive::gpu
