// The KDE's entry points. An isotropic kernel with no other option goes to the back end as one job (direct/).
// Any other call fits the samples (fitted_kde.hpp) and then chooses among direct/, grid/ and tree/
// (log_sums.hpp). Each method has its kernels in cpu/ and gpu/. docs/kde.md explains the methods.

#include "ogive/kde.hpp"

#include <algorithm>

#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "kde/log_sums.hpp"
#include "ogive/dispatch.hpp"

namespace ogive {

using detail::describe;
using detail::refuse;

namespace {

/// The narrowest type in which a KDE of each input type is computed.
const DispatchTable<DType>& precisions() {
  using enum DType;
  static const DispatchTable<DType> table{
      {{boolean, int8, int16, uint8, uint16, float8_e4m3fn, float8_e5m2, float16, bfloat16, float32},
       float32},
      {{int32, uint32, float64, int64, uint64, time64}, float64},
  };
  return table;
}

bool same_view(const ArrayView& a, const ArrayView& b) {
  return a.data() == b.data() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         a.strides() == b.strides() && a.swapped() == b.swapped();
}

/// One data set of a batch, or the array itself if it has only `own_dimensions` and so serves them all.
ArrayView of_set(const ArrayView& array, int own_dimensions, std::int64_t set) {
  if (array.ndim() <= own_dimensions) return array;
  return array.restrided({array.shape().begin() + 1, array.shape().end()},
                         {array.strides().begin() + 1, array.strides().end()}, set * array.strides()[0]);
}

Event kde_of_batch(const Queue& queue, const ArrayView& samples, const ArrayView& queries,
                   const ArrayView& density, const KdeOptions& options) {
  const std::int64_t sets = samples.shape()[0];
  const check::Arguments inputs{
      {"samples", samples}, {"queries", queries}, {"weights", options.weights}, {"factors", options.factors}};
  for (const auto& [name, array] : inputs) {
    const int own = name == "weights" || name == "factors" ? 1 : 2;
    check::max_ndim({name, *array}, own + 1);
    if (array->ndim() > own && array->shape()[0] != sets)
      refuse(name, {"a first dimension of ", sets, ", one for each data set"},
             {"shape ", describe(array->shape())});
  }
  const std::int64_t m = detail::as_points("queries", of_set(queries, 2, 0)).shape()[0];
  detail::check_result(queue, inputs, {"density", density},
                       kde_result_dtype(samples.dtype(), queries.dtype()), sets * m);
  if (sets == 0) return detail::join_events(queue, options.after, {});
  // So that a fault in the last set is not found only after the sums of the others.
  detail::finite_range(queue, samples, options.after);
  if (options.factors) detail::check_factor_values(queue, *options.factors, {});
  if (options.weights) detail::check_weight_values(queue, *options.weights);

  const ArrayView results = queue.allocate(density.dtype(), {sets, m});
  Events ends;
  for (std::int64_t set = 0; set < sets; ++set) {
    detail::check_interrupt();
    KdeOptions own = options;
    own.after = {};
    if (own.weights) own.weights = of_set(*own.weights, 1, set);
    if (own.factors) own.factors = of_set(*own.factors, 1, set);
    try {
      ends.push_back(
          kde(queue, of_set(samples, 2, set), of_set(queries, 2, set), of_set(results, 1, set), own));
    } catch (const UnsupportedType&) {
      throw;
    } catch (const InvalidArgument& error) {
      if (error.refusal() == nullptr) throw;
      Refusal refusal = *error.refusal();
      refusal.reason += detail::concat(" (in data set ", set, ")");
      throw InvalidArgument(refusal);
    }
  }
  for (const Event& end : ends) end.wait();
  queue.copy(results, density).wait();
  return detail::join_events(queue, {}, {});
}

}  // namespace

std::vector<DType> kde_dtypes() {
  return precisions().supported();
}

DType kde_result_dtype(DType samples, DType queries) {
  return std::max(precisions().at(samples, "samples"), precisions().at(queries, "queries"));
}

Event kde(const Queue& queue, const ArrayView& samples, const ArrayView& queries, const ArrayView& density,
          const KdeOptions& options) {
  const detail::IeeeMode ieee;
  const DType result = kde_result_dtype(samples.dtype(), queries.dtype());
  if (samples.ndim() == 3) return kde_of_batch(queue, samples, queries, density, options);
  const ArrayView sample_points = detail::check_samples(queue, samples, options.weights);
  const ArrayView query_points = detail::check_queries(sample_points, queries);
  const std::int64_t n = sample_points.shape()[0];
  const std::int64_t m = query_points.shape()[0];
  if (options.leave_one_out && m != n)
    refuse("queries", {"the ", n, " samples themselves with leave_one_out"}, {m, " points"});
  detail::check_options(queue, sample_points, options);
  detail::check_result(queue,
                       {{"samples", samples},
                        {"queries", queries},
                        {"weights", options.weights},
                        {"factors", options.factors}},
                       {"density", density}, result, m);
  if (const auto job = detail::job_in_place(sample_points, query_points, density, options);
      job && !detail::tolerance_may_pay(queue, *job, options.tolerance))
    return detail::backend_of(queue).kde(*job, options.after);

  const detail::Workspace workspace(queue, options.after);
  const ArrayView there = workspace.on_device(sample_points);
  const KdeOptions chosen = detail::resolved(workspace, there, options);
  const auto job = detail::job_in_place(there, query_points, density, chosen);
  if (job && !detail::tolerance_may_pay(queue, *job, options.tolerance)) {
    detail::backend_of(queue).kde(*job, {}).wait();
  } else {
    const auto needs =
        detail::WhiteningNeeds::of(chosen.bandwidth, samples.dtype(), queries.dtype(), options.tolerance);
    const bool at_samples = same_view(sample_points, query_points);
    detail::write_densities(
        detail::FittedKde(workspace, there, chosen, needs),
        at_samples ? there : workspace.on_device(query_points), at_samples, density,
        {result == DType::float32, options.log, options.leave_one_out, options.tolerance, job});
  }
  return detail::join_events(queue, {}, {});
}

std::vector<double> kde(const ArrayView& samples, const ArrayView& queries, const KdeOptions& options) {
  const auto evaluate = [&]<class Real>(Real) {
    const std::int64_t m = queries.ndim() == 0 ? 1 : queries.shape()[queries.ndim() == 3 ? 1 : 0];
    std::vector<Real> density(samples.ndim() == 3 ? samples.shape()[0] * m : m);
    kde(cpu_queue(), samples, queries, density, options);
    return std::vector<double>(density.begin(), density.end());
  };
  return kde_result_dtype(samples.dtype(), queries.dtype()) == DType::float32 ? evaluate(0.0F)
                                                                              : evaluate(0.0);
}

}  // namespace ogive
