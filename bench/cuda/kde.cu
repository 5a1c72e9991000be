// The direct Gaussian KDE, with its error as a share of the bound in docs/contract.md.

#include <cmath>
#include <limits>
#include <numbers>

#include "bench.cuh"

namespace bench {
namespace {

template <class T>
__global__ void generate(T* x, std::int64_t n, std::uint64_t seed) {
  for (std::int64_t i = first_index(); i < n; i += grid_size())
    x[i] = static_cast<T>(normcdfinv(uniform(seed + i)));
}

/// The error of the log density `found` against a direct sum in long double, as a share of the error bound.
template <class T>
double share_of_bound(const std::vector<T>& samples, const std::vector<T>& query, double h, double found) {
  const std::size_t d = query.size();
  std::vector<double> exponents(samples.size() / d);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double z = (double{samples[i]} - query[i % d]) / h;
    exponents[i / d] += z * z / 2;
  }
  const double s = std::ranges::min(exponents);
  long double sum = 0;
  for (const double exponent : exponents) sum += std::exp(s - exponent);
  const double expected =
      std::log(sum / exponents.size()) - s - d * std::log(h * std::sqrt(2 * std::numbers::pi));
  return std::abs(found - expected) / ((sizeof(T) == 4 ? 1e-5 : 1e-12) * (1 + s) +
                                       4 * std::numeric_limits<T>::epsilon() * std::abs(expected));
}

template <class T>
void row(const Run& run, int d, std::int64_t m = 16384, std::int64_t n = 1 << 20) {
  const std::string name = "KDE, " + std::string(ogive::name(ogive::dtype_of<T>)) +
                           ", d = " + std::to_string(d) + ", " + std::to_string(m) + " x " +
                           std::to_string(n);
  if (!run.wants(name)) return;
  const Buffer<T> samples(run, n * d);
  const Buffer<T> queries(run, m * d);
  const Buffer<T> density(run, m);
  generate<<<blocks, threads>>>(samples.data(), n * d, 0);
  generate<<<blocks, threads>>>(queries.data(), m * d, std::uint64_t{1} << 40U);
  const double scott = std::pow(n, -1.0 / (d + 4));
  const auto evaluate = [&] {
    return ogive::kde(run.queue, ogive::ArrayView(samples.data(), {n, d}, run.queue.device()),
                      ogive::ArrayView(queries.data(), {m, d}, run.queue.device()), density.view,
                      {.bandwidth = scott, .log = true});
  };
  evaluate().wait();
  std::vector<T> query = queries.download();
  query.resize(d);
  const double error = share_of_bound(samples.download(), query, scott, density.download()[0]);
  if (!(error <= 1)) throw std::runtime_error(name + ": outside the error bound");
  std::printf("| %s | %.0f | %.1f%% |\n", name.c_str(),
              static_cast<double>(m * n) / median_seconds(evaluate, 7) * 1e-9, 100 * error);
}

}  // namespace

void kde_rows(const Run& run) {
  std::printf(
      "\n| Case, queries x samples | Billion pairs a second | Error, of its bound |\n|---|---|---|\n");
  for (const int d : {1, 3, 8, 16, 64}) row<float>(run, d);
  row<float>(run, 300, 4096, 1 << 17);
  row<double>(run, 3);
  for (const int m : {1, 16}) row<float>(run, 1, m, 100'000'000);
}

}  // namespace bench
