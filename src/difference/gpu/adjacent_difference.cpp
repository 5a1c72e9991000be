#include "difference/combine.hpp"
#include "difference/gpu/operations.hpp"
#include "ogive/gpu/difference.hpp"

namespace ogive::gpu {
namespace {

bool takes_wide_loads(const Operand& operand) {
  return operand.direct() && reinterpret_cast<std::uintptr_t>(operand.elements.data) % 16 == 0;
}

/// Launches the kernel on contiguous device arrays that are aligned to 16 bytes.
void run(Submission& submission, const detail::DifferenceJob& job, const void* x, void* out,
         std::int64_t size) {
  detail::with_combine(job.x.dtype(), job.op, [&]<class T>(T, auto op) {
    using Launches = DifferenceLaunches<T, 16 / sizeof(T)>;
    using Kernel = typename Launches::template Kernel<const T*, T*, decltype(op)>;
    const Launches launches(size, job.side == Side::left, submission.group_limit<Kernel>());
    launches.run(
        op,
        x == out ? submission.scratch<std::byte>(static_cast<std::int64_t>(launches.seam_bytes())) : nullptr,
        [&](Grid grid, auto make) {
          submission.launch(grid, make(static_cast<const T*>(x), static_cast<T*>(out)));
        });
  });
}

}  // namespace

void adjacent_difference(Submission& submission, const detail::DifferenceJob& job) {
  if (job.x.dtype() == DType::float64) submission.require_float64("x");
  const Operand x = submission.in_c_order(job.x);
  const Operand out = submission.in_c_order(job.out);
  const std::int64_t size = x.elements.size;
  if (size == 0) return;
  if (takes_wide_loads(x) && takes_wide_loads(out))
    return run(submission, job, x.elements.data, out.elements.data, size);

  // Go through staging blocks that overlap by one element, in an order that reads each before writing it.
  const int width = x.elements.width;
  const std::int64_t pairs = submission.block_elements(2 * width) - 1;
  const std::int64_t blocks = std::max<std::int64_t>(1, detail::ceil_div(size - 1, pairs));
  auto* block = submission.scratch<std::byte>(std::min(size, pairs + 1) * width);
  auto* results = submission.scratch<std::byte>(std::min(size, pairs + 1) * width);
  const bool left = job.side == Side::left;
  for (std::int64_t i = 0; i < blocks; ++i) {
    const std::int64_t first = (left ? blocks - 1 - i : i) * pairs;
    const std::int64_t count = std::min(pairs + 1, size - first);
    submission.read(x, first, count, block);
    run(submission, job, block, results, count);
    // A block's unpaired end element is written unchanged; the next block overwrites it with its result.
    submission.write(results, out, first, count);
  }
}

}  // namespace ogive::gpu
