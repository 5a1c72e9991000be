#include <algorithm>
#include <array>

#include "core/storage.hpp"
#include "kde/cpu/operations.hpp"
#include "operators/cpu/operations.hpp"

namespace ogive::cpu {
namespace {

/// Reads a row in blocks until it has met every key. A count, which vectorises, shows which blocks to search.
template <class Bits>
void find_in_row(const detail::FindSources& stage, std::int64_t row) {
  const detail::HistogramJob& cells = stage.samples.cells;
  const std::int64_t length = cells.batches.part_size;
  const auto code = detail::KeyCode<Bits>::of(stage.samples.values.dtype());
  std::array<Bits, 2048> gathered;
  bool is_done = false;
  for (std::int64_t first = 0; first < length && !is_done; first += std::ssize(gathered)) {
    const std::int64_t count = std::min<std::int64_t>(std::ssize(gathered), length - first);
    const Bits* block =
        detail::read_block(stage.samples.values.elements, row * length + first, count, gathered.data());
    const auto is_selected = [&](std::int64_t i) {
      return cells.masks.empty() ||
             *cells.masks[0].flags.elements.at(row * length + first + i) != std::byte{0};
    };
    is_done = true;
    for (std::int64_t target = 0; target < 2 * stage.quantiles; ++target) {
      const std::int64_t result = target / 2 * cells.batches.parts + row;
      std::uint64_t& found = stage.from_end[2 * result + target % 2];
      if (found != 0 || stage.neighbours[result].fraction < 0) continue;
      const Bits bits = code.bits(static_cast<Bits>(stage.neighbours[result].keys[target % 2]));
      const bool is_here = std::count(block, block + count, bits) > 0;
      for (std::int64_t i = 0; is_here && i < count && found == 0; ++i)
        found = block[i] == bits && is_selected(i) ? length - first - i : 0;
      is_done = is_done && found != 0;
    }
  }
}

void run_step(const detail::FindSources& stage, const Resources& resources) {
  const detail::HistogramJob& cells = stage.samples.cells;
  std::fill_n(stage.from_end, 2 * stage.quantiles * cells.batches.parts, 0);
  detail::with_bits(stage.samples.values.elements.width, [&]<class Bits>(Bits) {
    parallel_for(cells.batches.parts, resources.workers_for(cells.samples() * stage.quantiles),
                 [&](std::int64_t row, int) { find_in_row<Bits>(stage, row); });
  });
}

}  // namespace

void run(const detail::OperatorStage& stage, const Resources& resources) {
  std::visit(
      [&](const auto& step) {
        if constexpr (requires { step.tasks(); }) {
          run_tasks(step, resources);
        } else {
          run_step(step, resources);
        }
      },
      stage.step);
}

}  // namespace ogive::cpu
