#include "support/densities.hpp"

#include <cmath>
#include <limits>

namespace ogive::test {
namespace {

std::vector<long double> values_of(const Column& column) {
  std::vector<long double> values(column.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = column.value(i);
  return values;
}

}  // namespace

void evaluate_into(const Queue& queue, const KdeProblem& problem, const Placed& out, bool log) {
  KdeOptions options{.bandwidth = problem.bandwidth, .log = log, .tolerance = problem.tolerance};
  if (problem.weights) options.weights = Placed(queue, *problem.weights, problem.placement).view();
  kde(queue, Placed(queue, problem.samples, problem.placement).rows_of(problem.d),
      Placed(queue, problem.queries, problem.placement).rows_of(problem.d), out.view(), options)
      .wait();
}

Column evaluate(const Queue& queue, const KdeProblem& problem, bool log) {
  const DType result = kde_result_dtype(problem.samples.dtype, problem.queries.dtype);
  const Placed out(queue, poison(result, problem.queries.size() / problem.d), problem.placement);
  evaluate_into(queue, problem, out, log);
  return out.read();
}

testing::AssertionResult within_bound(const Queue& queue, const KdeProblem& problem, bool log) {
  const Column found = evaluate(queue, problem, log);
  const bool single = found.dtype == DType::float32;
  const long double t = single ? 1e-5L : 1e-12L;
  const long double eps =
      single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  const std::vector<long double> samples = values_of(problem.samples);
  const std::vector<long double> queries = values_of(problem.queries);
  const std::vector<long double> weights = values_of(problem.weights.value_or(Column{}));
  for (std::int64_t q = 0; q < found.size(); ++q) {
    const auto [expected, s] =
        log_density_by_definition(samples, &queries[q * problem.d], problem.d, weights, problem.bandwidth);
    const long double error = std::abs((log ? found.value(q) : std::log(found.value(q))) - expected);
    const long double bound = t * (1 + s) + 4 * eps * std::abs(expected) + problem.tolerance;
    if (error <= bound) continue;
    return testing::AssertionFailure()
           << "query " << q << " of " << found.size() << " is off by " << error << ", bound " << bound << " ("
           << samples.size() / problem.d << " of " << name(problem.samples.dtype) << ", d = " << problem.d
           << ", bandwidth " << problem.bandwidth << ", " << describe(problem.placement) << ")";
  }
  return testing::AssertionSuccess();
}

}  // namespace ogive::test
