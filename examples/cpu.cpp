// Computes the gaps between event times, then their histogram and their density, on every CPU core.

#include <cinttypes>
#include <cstdio>
#include <ogive/ogive.hpp>
#include <vector>

int main() try {
  std::vector<double> times{0.5, 1.0, 2.5, 2.75, 4.5, 5.0};
  ogive::adjacent_difference(times, times);
  const auto counts = ogive::histogram(times, ogive::Axis::even(2, 0.0, 2.0));
  const auto density = ogive::kde(times, std::vector{0.5}, {.bandwidth = 0.25});
  std::printf("%" PRId64 " short gaps and %" PRId64 " long; the density at 0.5 is %.3f\n", counts[0],
              counts[1], density[0]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
