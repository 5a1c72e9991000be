// Unweighted 1-D histograms, beside CUB and a plain read.

#include <cmath>
#include <cub/device/device_histogram.cuh>

#include "samples.cuh"

namespace bench {
namespace {

template <class T>
__global__ void count_by_search(const T* samples, std::int64_t n, const double* edges, int bins,
                                std::int64_t* counts) {
  for (std::int64_t i = first_index(); i < n; i += grid_size()) {
    if (const int bin = search(samples[i], edges, bins); bin >= 0) count_one(counts, bin);
  }
}

/// CUB's scratch holds a copy of every bin for each thread block, so it is huge for millions of bins.
constexpr std::size_t max_cub_scratch_bytes = std::size_t{4} << 30U;

/// CUB's speed in GB/s, or NaN if it would need more than max_cub_scratch_bytes.
template <class T>
double cub_speed(const Run& run, const Buffer<T>& samples, const std::vector<double>& edges, bool even) {
  using Level = std::conditional_t<std::is_integral_v<T>, int, T>;
  const Buffer<Level> levels(run, std::vector<Level>(edges.begin(), edges.end()));
  const auto count = static_cast<int>(edges.size());
  const Buffer<unsigned> counts(run, count);
  const auto n = static_cast<int>(samples.view.size());
  std::size_t bytes = 0;
  const auto call = [&](void* scratch) {
    check(even ? cub::DeviceHistogram::HistogramEven(scratch, bytes, samples.data(), counts.data(), count,
                                                     static_cast<Level>(edges.front()),
                                                     static_cast<Level>(edges.back()), n)
               : cub::DeviceHistogram::HistogramRange(scratch, bytes, samples.data(), counts.data(), count,
                                                      levels.data(), n));
  };
  call(nullptr);
  if (bytes > max_cub_scratch_bytes) return NAN;
  const Buffer<std::uint8_t> scratch(run, static_cast<std::int64_t>(bytes));
  return speed(median_seconds([&] { call(scratch.data()); }, 5));
}

template <class T>
void row(const Run& run, bool even, int bins, double lo, double hi) {
  const std::string name = std::string(ogive::name(ogive::dtype_of<T>)) +
                           (even ? ", even, " : ", log edges, ") + std::to_string(bins);
  if (!run.wants(name)) return;
  std::vector<double> edges;
  for (int i = 0; i <= bins; ++i)
    edges.push_back(even ? lo + (hi - lo) * i / bins : lo * std::pow(hi / lo, 1.0 * i / bins));
  const ogive::Axis axis = ogive::Axis::from_edges(edges);
  const Buffer<double> device_edges(run, edges);
  const Buffer<T> samples(run, input_bytes / sizeof(T));
  const Buffer<std::int64_t> counts(run, bins);
  const Buffer<std::int64_t> expected(run, bins);
  double ours[data_kinds];
  double theirs[2];
  double limit = 0;
  for (int data = 0; data < data_kinds; ++data) {
    generate<<<blocks, threads>>>(samples.data(), samples.view.size(), static_cast<Data>(data),
                                  device_edges.data(), bins);
    check(cudaMemset(expected.data(), 0, bins * sizeof(std::int64_t)));
    count_by_search<<<blocks, threads>>>(samples.data(), samples.view.size(), device_edges.data(), bins,
                                         expected.data());
    const auto count = [&] { ogive::histogram(run.queue, samples.view, axis, counts.view); };
    count();
    if (counts.download() != expected.download()) throw std::runtime_error(name + ": wrong counts");
    ours[data] = speed(median_seconds(count));
    if (data <= normal_data) theirs[data] = cub_speed(run, samples, edges, even);
    if (data == uniform_data) limit = ceiling(run, samples);
  }
  std::printf("| %s | %.0f / %.0f | %.0f / %.0f / %.0f | %.0f / %.0f | %.0f | %.0f%% | %.1fx |\n",
              name.c_str(), ours[0], ours[1], ours[2], ours[3], ours[4], theirs[0], theirs[1], limit,
              100 * std::min(ours[0], ours[1]) / limit, std::min(ours[0] / theirs[0], ours[1] / theirs[1]));
}

void chart_row(const Run& run, const Buffer<float>& samples, int bins, double limit) {
  std::vector<double> edges;
  for (int i = 0; i <= bins; ++i) edges.push_back(-3 + 7.0 * i / bins);
  const ogive::Axis axis = ogive::Axis::from_edges(edges);
  const Buffer<double> device_edges(run, edges);
  const Buffer<std::int64_t> counts(run, bins);
  const Buffer<std::int64_t> expected(run, bins);
  check(cudaMemset(expected.data(), 0, bins * sizeof(std::int64_t)));
  count_by_search<<<blocks, threads>>>(samples.data(), samples.view.size(), device_edges.data(), bins,
                                       expected.data());
  const double ours =
      speed(median_seconds([&] { ogive::histogram(run.queue, samples.view, axis, counts.view); }));
  if (counts.download() != expected.download())
    throw std::runtime_error(std::to_string(bins) + " bins: wrong counts");
  double theirs = NAN;
  try {
    theirs = cub_speed(run, samples, edges, true);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "CUB, %d bins: %s\n", bins, error.what());
    static_cast<void>(cudaGetLastError());
  }
  std::printf("%d,%.1f,%.1f,%.1f\n", bins, ours, theirs, limit);
}

}  // namespace

void chart_rows(const Run& run) {
  const Buffer<float> samples(run, input_bytes / sizeof(float));
  const Buffer<double> range(run, std::vector<double>{-3, 4});
  generate<<<blocks, threads>>>(samples.data(), samples.view.size(), uniform_data, range.data(), 1);
  const double limit = ceiling(run, samples);
  std::printf("bins,Ogive,CUB,ceiling\n");
  for (const int power : {1, 3, 6, 8, 9, 10, 12, 14, 16, 17, 18, 20, 22, 24})
    chart_row(run, samples, 1 << power, limit);
}

void histogram_rows(const Run& run) {
  std::printf(
      "\n| Samples, axis, bins (GB/s) | Ogive, uniform / normal | Constant / sorted / on edges | CUB | "
      "Ceiling | Of ceiling | To CUB |\n"
      "|---|---|---|---|---|---|---|\n");
  for (const int bins : {8, 256, 1000, 4096, 16384}) row<float>(run, true, bins, -3, 4);
  row<double>(run, true, 4096, -3, 4);
  row<std::int32_t>(run, true, 1000, 0, 1000);
  for (const int bins : {256, 4096, 16384}) row<float>(run, false, bins, 1e-3, 1e3);
  row<std::uint8_t>(run, true, 256, 0, 256);
  row<float>(run, true, 65536, -3, 4);
  row<std::uint16_t>(run, true, 65536, 0, 65536);
  for (const int bins : {1 << 20, 1 << 22, 1 << 24}) row<float>(run, true, bins, -3, 4);
}

}  // namespace bench
