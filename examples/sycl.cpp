// Computes the gaps between event times, then their histogram, with oneDPL-style iterators over a
// sycl::buffer and a std::vector.

#include <cstdio>
#include <ogive/generic/sycl.hpp>
#include <vector>

int main() try {
  namespace generic = ogive::generic;
  const sycl::queue queue;
  const std::vector<float> times{0.5, 1.0, 2.5, 2.75, 4.5, 5.0};
  const sycl::buffer<float> gaps(times.begin(), times.end());
  std::vector<int> counts(2);
  const sycl::event subtracted = generic::subtract_left(queue, generic::begin(gaps), generic::end(gaps));
  generic::histogram(queue, generic::begin(gaps), generic::end(gaps), 2, 0.0, 2.0, counts.begin(),
                     {subtracted})
      .wait();
  std::printf("%d short gaps and %d long\n", counts[0], counts[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
