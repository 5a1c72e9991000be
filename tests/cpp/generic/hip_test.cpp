// Every template under hipcc. It has no GoogleTest, whose headers crash HIP 5.2's compiler in C++20.

#include <cstdio>
#include <stdexcept>

#include "generic/fixtures.hpp"
#include "ogive/device_adjacent_difference.hpp"
#include "ogive/generic/cuda.hpp"
#include "public_names/stream.hpp"

namespace ogive::test {
namespace {

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("wrong: ") + what);
}

template <class T, class Op>
void try_differences(const Queue& queue, hipStream_t stream, Op op) {
  constexpr int size = 40001;
  const std::vector<T> values = numbered<T>(size);
  const OnDevice x(queue, values);
  const OnDevice out(queue, values);
  expect(out.read(generic::subtract_right_copy(stream, x.begin(), x.end(), out.begin(), op)) ==
             expected_differences(values, op, false),
         "subtract_right_copy");
  std::size_t bytes = 0;
  expect(DeviceAdjacentDifference::SubtractLeft(nullptr, bytes, x.begin(), size, op) == hipSuccess,
         "the size query");
  const OnDevice temp(queue, std::vector<char>(bytes));
  expect(DeviceAdjacentDifference::SubtractLeft(temp.begin(), bytes, x.begin(), size, op, stream, true) ==
             hipSuccess,
         "the launch");
  expect(x.read() == expected_differences(values, op, true), "SubtractLeft");
}

void try_histograms(const Queue& queue, hipStream_t stream) {
  const Generated<Sawtooth> first{0};
  const Generated<Sawtooth> last{100};
  const OnDevice counts(queue, std::vector<short>(2));
  expect(counts.read(generic::histogram(stream, first, last, 2, 0.0, 3.0, counts.begin())) ==
             std::vector<short>{30, 30},
         "even bins");
  expect(counts.read(generic::histogram(stream, first, last, Generated<Square>{0}, Generated<Square>{3},
                                        counts.begin())) == std::vector<short>{20, 60},
         "given edges");
}

}  // namespace
}  // namespace ogive::test

int main() try {
  const ogive::Queue queue = ogive::hip_queue();
  ogive::test::try_differences<std::uint8_t>(queue, nullptr, ogive::Minus{});
  ogive::test::try_differences<ogive::test::Reading>(queue, nullptr, ogive::test::Change{});
  ogive::test::try_histograms(queue, nullptr);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
