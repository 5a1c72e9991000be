// Whole C++ calls on one GPU through two back ends, timed until the result is ready.
// Usage: ogive_bench_back_ends DEVICE REFERENCE, such as sycl:1 cuda:0.

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "ogive/ogive.hpp"

namespace {

using namespace ogive;  // NOLINT(google-build-using-namespace)

constexpr std::int64_t size = std::int64_t{1} << 28;

/// 1 GiB of normal float32 on one queue, and the calls on it.
class Calls {
 public:
  Calls(const Queue& queue, const std::vector<float>& values)
      : queue_(queue), all_(queue.allocate(DType::float32, {size})) {
    queue.copy(values, all_).wait();
  }

  struct Call {
    std::string name;
    ArrayView result;
    std::function<Event(const ArrayView& result)> run;
  };

  std::vector<Call> list() const {
    const ArrayView first = all_.rows(0, size / 2);
    const ArrayView second = all_.rows(size / 2, size / 2);
    std::vector<Call> calls;
    const auto add = [&](std::string name, DType dtype, std::int64_t count, auto run) {
      calls.push_back({std::move(name), queue_.allocate(dtype, {count}), run});
    };
    const auto count = [&](std::string name, const ArrayView& x, std::int64_t bins,
                           HistogramOptions options = {}) {
      add(std::move(name), options.weights ? DType::float32 : DType::int64,
          bins * (options.batch_dimensions > 0 ? x.shape()[0] : 1),
          [=, this, axis = Axis::even(bins, -4, 4)](const ArrayView& to) {
            return histogram(queue_, x, axis, to, options);
          });
    };
    for (const std::int64_t bins : {256, 4096, 65536, 1000000})
      count("Counts, " + std::to_string(bins) + " bins", all_, bins);
    count("Counts of bytes", all_.retyped(DType::uint8).restrided({4 * size}, {}), 256);
    count("Counts, rows of 256", all_.restrided({size / 256, 256}, {}), 16, {.batch_dimensions = 1});
    add("Counts, two columns", DType::int64, 10000,
        [=, this, axis = Axis::even(100, -4, 4)](const ArrayView& to) {
          return histogramdd(queue_, {{first, axis}, {second, axis}}, to);
        });
    for (const std::int64_t bins : {256, 4096, 100000})
      count("Weights, " + std::to_string(bins) + " bins", first, bins, {.weights = second});
    add("Mean and spread, 256 bins", DType::float64, 512,
        [=, this, axis = Axis::even(256, -4, 4)](const ArrayView& to) {
          return summarize(queue_, {{first, axis}}, second,
                           {{Statistic::mean, to.rows(0, 256)}, {Statistic::deviation, to.rows(256, 256)}});
        });
    add("Three quantiles", DType::float32, 3,
        [this](const ArrayView& to) { return quantile(queue_, all_, {0.1, 0.5, 0.9}, to); });
    add("Medians, rows of 1,024", DType::float32, size / 1024, [this](const ArrayView& to) {
      return quantile(queue_, all_.restrided({size / 1024, 1024}, {}), {0.5}, to, {.batch_dimensions = 1});
    });
    add("diff", DType::float32, size - 1, [this](const ArrayView& to) { return diff(queue_, all_, to); });
    const auto estimate = [&](std::string name, std::int64_t n, std::int64_t m, std::int64_t d,
                              double tolerance) {
      add(std::move(name), DType::float32, m, [=, this](const ArrayView& to) {
        return kde(queue_, first.restrided({n, d}, {}), second.restrided({m, d}, {}), to,
                   {.bandwidth = 0.1 * static_cast<double>(d), .tolerance = tolerance});
      });
    };
    for (const std::int64_t d : {2, 10, 64})
      estimate("KDE, d = " + std::to_string(d), 1 << 19, 1 << 14, d, 0);
    estimate("KDE with a tolerance, d = 3", 1000000, 1000000, 3, 1e-3);
    count("Small: 10,000 counts", all_.rows(0, 10000), 256);
    count("Small: 10,000 weights", first.rows(0, 10000), 256, {.weights = second.rows(0, 10000)});
    estimate("Small: KDE of 1,000 at 1,000", 1000, 1000, 2, 0);
    return calls;
  }

  /// The start of a result, as numbers.
  std::vector<double> head(const ArrayView& result) const {
    const auto read = [&]<class T>(T) {
      std::vector<T> values(std::min<std::int64_t>(result.size(), 1 << 16));
      queue_.copy(result.rows(0, std::ssize(values)), values).wait();
      return std::vector<double>(values.begin(), values.end());
    };
    return result.dtype() == DType::int64     ? read(std::int64_t{})
           : result.dtype() == DType::float32 ? read(0.0F)
                                              : read(0.0);
  }

 private:
  Queue queue_;
  ArrayView all_;
};

double median_microseconds(const Calls::Call& call) {
  std::array<double, 11> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    call.run(call.result).wait();
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw std::runtime_error("usage: ogive_bench_back_ends DEVICE REFERENCE");
  std::vector<float> values(size);
  std::mt19937 random(0);
  std::normal_distribution<float> bell;
  std::ranges::generate(values, [&] { return bell(random); });
  const Calls ours(open_queue(parse_device(arguments[1])), values);
  const Calls theirs(open_queue(parse_device(arguments[2])), values);
  std::printf("| Call (microseconds) | %s | %s | Ratio |\n|---|---|---|---|\n", arguments[1], arguments[2]);
  const auto references = theirs.list();
  auto reference = references.begin();
  for (const Calls::Call& call : ours.list()) {
    const double own = median_microseconds(call);
    const double other = median_microseconds(*reference);
    // Only a density may differ between devices.
    const double allowed = call.name.find("KDE") != std::string::npos ? 1e-3 : 0;
    const auto agree = [&](double a, double b) {
      return a == b || std::abs(a - b) <= allowed * (std::abs(b) + 0.01);
    };
    if (!std::ranges::equal(ours.head(call.result), theirs.head(reference++->result), agree))
      throw std::runtime_error(call.name + ": the results differ");
    std::printf("| %s | %.0f | %.0f | %.2f |\n", call.name.c_str(), own, other, own / other);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
