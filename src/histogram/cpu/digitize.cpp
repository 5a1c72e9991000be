#include "histogram/cpu/cells.hpp"

namespace ogive::cpu {

void digitize(const detail::DigitizeJob& job, const Resources& resources) {
  const detail::Binning& binning = job.binning;
  const detail::IndexRule rule = binning.rule(binning.plan->map());
  const detail::Elements output = detail::in_c_order(job.indices);
  const bool falling = job.falling;
  for_each_piece(
      0, output.size, resources.workers_for(8 * output.size), [&](std::int64_t begin, std::int64_t end, int) {
        for_each_block(begin, end, block_samples, [&](std::int64_t first, std::int64_t count) {
          Block<std::uint32_t> slots;
          Block<std::int64_t> staged;
          find_slots(binning, binning.samples.elements, first, count, slots.data());
          auto* indices =
              output.dense() ? reinterpret_cast<std::int64_t*>(output.data) + first : staged.data();
          for (std::int64_t i = 0; i < count; ++i) indices[i] = rule.index(slots[i], falling);
          if (!output.dense()) detail::scatter(indices, output, first, count);
          poll_after_block(first, block_samples);
        });
      });
}

}  // namespace ogive::cpu
