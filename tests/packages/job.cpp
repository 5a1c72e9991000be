// The main job of a C++ user. Prints the gaps between events, their counts and their density, as JSON.

#include <cinttypes>
#include <cstdio>
#include <ogive/ogive.hpp>
#include <vector>

int main() try {
  std::vector<double> gaps{0.5, 1.0, 2.5, 2.75, 4.5, 5.0};
  ogive::adjacent_difference(gaps, gaps);
  const auto counts = ogive::histogram(gaps, ogive::Axis::even(2, 0.0, 2.0));
  const auto density = ogive::kde(gaps, std::vector{0.5}, {.bandwidth = 0.25});
  std::printf("[[%g, %g, %g, %g, %g, %g], [%" PRId64 ", %" PRId64 "], %.17g]\n", gaps[0], gaps[1], gaps[2],
              gaps[3], gaps[4], gaps[5], counts[0], counts[1], density[0]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
