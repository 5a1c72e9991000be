#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ogive/ogive.hpp"

namespace ogive::test {

inline constexpr const char* capture_refusal = "expected a stream that is not being captured";

/// A call of each operation that runs on a queue, by name. Their arrays are allocated and filled already.
inline std::map<std::string, std::function<void()>> entry_points(const Queue& queue) {
  const auto host = std::make_shared<std::vector<float>>(std::vector<float>{0, 1, 2, 3});
  const ArrayView x = queue.allocate(DType::float32, {4});
  const ArrayView out = queue.allocate(DType::float32, {4});
  const ArrayView counts = queue.allocate(DType::int64, {4});
  const ArrayView labels = queue.allocate(DType::int64, {4});
  queue.copy(*host, x).wait();
  const std::vector<std::int64_t> zeros(4);
  queue.copy(zeros, labels).wait();
  const Axis axis = Axis::from_edges(std::vector{0.0, 0.5, 1.0, 3.0, 9.0});
  const auto cells = std::make_shared<Histogram>(std::vector{axis}, queue);
  cells->fill(x).wait();
  return {
      {"allocate", [=] { queue.allocate(DType::float32, {4}); }},
      {"copy", [=] { queue.copy(*host, x); }},
      {"histogram", [=] { histogram(queue, x, axis, counts); }},
      {"histogram of the host", [=] { histogram(queue, *host, axis, counts); }},
      {"weighted histogram", [=] { histogram(queue, x, axis, out, {.weights = x}); }},
      {"bincount", [=] { bincount(queue, labels, 4, counts); }},
      {"digitize", [=] { digitize(queue, x, *host, counts); }},
      {"sample_range", [=] { sample_range(queue, x); }},
      {"adjacent_difference", [=] { adjacent_difference(queue, x, out); }},
      {"diff", [=] { diff(queue, x, out, {.prepend = x.restrided({1}, {4})}); }},
      {"kde", [=] { kde(queue, x, x, out, {.bandwidth = 1}); }},
      {"kde by a rule", [=] { kde(queue, x, x, out); }},
      {"kde_grid", [=] { kde_grid(queue, x, {{4, 0, 3}}, out, {.bandwidth = 1}); }},
      {"a new Histogram's values", [=] { Histogram({axis}, queue).values(); }},
      {"Histogram::fill", [=] { cells->fill(x); }},
      {"Histogram::values", [=] { cells->values(); }},
  };
}

}  // namespace ogive::test
