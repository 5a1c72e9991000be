// Weighted, 2-D, per-row and per-channel histograms.

#include <cmath>
#include <optional>

#include "samples.cuh"

namespace bench {
namespace {

struct Case {
  const char* name;
  int bins;
  bool weighted = false;
  bool two_axes = false;
  std::int64_t row_length = 0;
  std::int64_t channels = 0;
};

/// Normal values, each scaled by a random power of two from 2^0 to 2^`spread`.
template <class W>
__global__ void generate_weights(W* weights, std::int64_t n, int spread) {
  for (std::int64_t i = first_index(); i < n; i += grid_size()) {
    const auto value = static_cast<W>(normcdfinv(uniform(i + 7 * n)));
    weights[i] = ldexp(static_cast<double>(value), static_cast<int>(mix(i + 9 * n) % (spread + 1)));
  }
}

/// The reference histogram, by binary search. Its float64 atomic sums are not exact, so it also sums the
/// weights' magnitudes, which set the tolerance in sums_agree.
template <class T, class W>
__global__ void by_search(const T* x, const T* y, const W* weights, std::int64_t n, const double* edges,
                          Case how, std::int64_t* counts, double* sums) {
  for (std::int64_t i = first_index(); i < n; i += grid_size()) {
    const int bin = search(x[i], edges, how.bins);
    const std::int64_t outer = how.two_axes         ? search(y[i], edges, how.bins)
                               : how.row_length > 0 ? i / how.row_length
                               : how.channels > 0   ? i % how.channels
                                                    : 0;
    if (bin < 0 || outer < 0) continue;
    if (!how.weighted) {
      count_one(counts, outer * how.bins + bin);
      continue;
    }
    double* mine = sums + 2 * (bin + how.bins * threadIdx.x);
    atomicAdd(mine, weights[i]);
    atomicAdd(mine + 1, fabs(static_cast<double>(weights[i])));
  }
}

template <class W>
bool sums_agree(const std::vector<W>& found, const std::vector<double>& copies) {
  for (std::size_t bin = 0; bin < found.size(); ++bin) {
    double sum = 0;
    double size = 0;
    for (std::size_t at = 2 * bin; at < copies.size(); at += 2 * found.size()) {
      sum += copies[at];
      size += copies[at + 1];
    }
    if (!(std::abs(found[bin] - sum) <= 1e-12 * size + std::numeric_limits<W>::epsilon() * std::abs(sum)))
      return false;
  }
  return true;
}

template <class T, class W = float>
void row(const Run& run, const Case& how) {
  if (!run.wants(how.name)) return;
  const std::int64_t group = std::max({how.row_length, how.channels, std::int64_t{1}});
  const std::int64_t n = input_bytes / std::int64_t{sizeof(T)} / group * group;
  const ogive::Axis axis =
      std::is_integral_v<T> ? ogive::Axis::even(how.bins, 0, 256) : ogive::Axis::even(how.bins, -3, 4);
  const Buffer<double> edges(run, std::get<std::vector<double>>(axis.edges()));
  const Buffer<T> x(run, input_bytes / sizeof(T));
  const Buffer<T> y(run, how.two_axes ? n : 1);
  const Buffer<W> weights(run, how.weighted ? n : 1);
  const std::int64_t outer = how.two_axes ? how.bins : how.row_length > 0 ? n / group : group;
  const Buffer<std::int64_t> counts(run, outer * how.bins);
  const Buffer<std::int64_t> expected(run, outer * how.bins);
  const Buffer<W> sums(run, how.bins);
  const Buffer<double> rough(run, how.weighted ? 2 * how.bins * threads : 1);

  constexpr std::int64_t width = sizeof(T);
  std::vector<ogive::Coordinate> coordinates{
      {how.row_length > 0 ? x.view.restrided({outer, group}, {group * width, width})
       : how.channels > 0 ? x.view.restrided({group, n / group}, {width, group * width})
                          : x.view,
       axis}};
  if (how.two_axes) coordinates.insert(coordinates.begin(), {y.view, axis});
  ogive::HistogramOptions options{.batch_dimensions = group > 1 ? 1 : 0};
  if (how.weighted) options.weights = weights.view;
  const double inputs = 1 + (how.two_axes ? 1.0 : 0) + (how.weighted ? 1.0 * sizeof(W) / sizeof(T) : 0);

  const auto measure = [&](Data data, int spread) {
    generate<<<blocks, threads>>>(x.data(), n, data, edges.data(), how.bins);
    generate<<<blocks, threads>>>(y.data(), y.view.size(), data, edges.data(), how.bins, n);
    generate_weights<<<blocks, threads>>>(weights.data(), weights.view.size(), spread);
    check(cudaMemset(expected.data(), 0, expected.view.size() * sizeof(std::int64_t)));
    check(cudaMemset(rough.data(), 0, rough.view.size() * sizeof(double)));
    by_search<<<blocks, threads>>>(x.data(), y.data(), weights.data(), n, edges.data(), how, expected.data(),
                                   rough.data());
    const auto call = [&] {
      ogive::histogramdd(run.queue, coordinates, how.weighted ? sums.view : counts.view, options);
    };
    call();
    if (!(how.weighted ? sums_agree(sums.download(), rough.download())
                       : counts.download() == expected.download()))
      throw std::runtime_error(std::string(how.name) + ": wrong totals");
    return inputs * speed(median_seconds(call, 9));
  };
  double ours[data_kinds];
  for (int data = 0; data < data_kinds; ++data) ours[data] = measure(static_cast<Data>(data), 0);
  const std::string spread = how.weighted ? std::to_string(std::lround(measure(uniform_data, 60))) : "";
  const double limit = ceiling(run, x);
  std::printf("| %s | %.0f / %.0f | %.0f / %.0f / %.0f | %s | %.0f | %.0f%% |\n", how.name, ours[0], ours[1],
              ours[2], ours[3], ours[4], spread.c_str(), limit, 100 * std::min(ours[0], ours[1]) / limit);
}

}  // namespace

void cell_rows(const Run& run) {
  std::printf(
      "\n| Case (GB/s of input) | Ogive, uniform / normal | Constant / sorted / on edges | "
      "Weights over 2^60 | Ceiling | Of ceiling |\n|---|---|---|---|---|---|\n");
  row<float>(run, {"float32 weighted, 256 bins", 256, true});
  row<float>(run, {"float32 weighted, 4,096 bins", 4096, true});
  row<double, double>(run, {"float64 weighted, 256 bins", 256, true});
  row<float, double>(run, {"float32 weighted by float64, 256 bins", 256, true});
  row<float>(run, {.name = "float32 2-D, 128 x 128", .bins = 128, .two_axes = true});
  row<std::int32_t>(run, {.name = "int32 2-D, 128 x 128", .bins = 128, .two_axes = true});
  row<float>(run, {.name = "float32 rows of 1,000, 64 bins", .bins = 64, .row_length = 1000});
  row<std::uint8_t>(run, {.name = "uint8 RGB image, 256 bins", .bins = 256, .channels = 3});
}

}  // namespace bench
