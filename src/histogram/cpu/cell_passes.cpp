// Goes through the cells of an accumulator on the CPU, to round them or to add them to others.

#include <atomic>
#include <cstring>

#include "core/data_error.hpp"
#include "core/storage.hpp"
#include "histogram/cpu/cells.hpp"
#include "histogram/cpu/output.hpp"

namespace ogive::cpu {
namespace {

/// The work for one limb of one cell, in the units of Tuning::thread_grain.
constexpr std::int64_t limb_work = 32;

int workers_for(const detail::LimbArray& sums, const Resources& resources) {
  return resources.workers_for(limb_work * sums.limb_count * sums.cells);
}

}  // namespace

void add_cells(const detail::AddCellsJob& job, const Resources& resources) {
  if (job.clear) {
    const std::size_t bytes = job.target.size() * sizeof(std::uint64_t);
    detail::prefer_huge_pages(job.target.data(), bytes);
    std::memset(job.target.data(), 0, bytes);
  }
  if (job.source == nullptr) return;
  const detail::AddCells& cells = job.cells;
  // Threads would race if several cells went to one.
  const int workers = cells.lookup.rank == 0 ? workers_for(cells.from, resources) : 1;
  for_each_piece(0, cells.from.cells, workers, [&](std::int64_t begin, std::int64_t end, int) {
    for (std::int64_t cell = begin; cell < end; ++cell) cells.add<Unshared>(static_cast<std::uint32_t>(cell));
  });
}

void round_cells(const detail::RoundJob& job, const Resources& resources) {
  detail::with_total(job.totals.dtype(), [&]<class Total>(Total) {
    Output<Total> output(detail::in_c_order(job.totals), std::is_integral_v<Total>, resources.memory);
    Total* totals = output.data();
    std::atomic<bool> fits = true;
    for_each_piece(0, job.sums.cells, workers_for(job.sums, resources),
                   [&](std::int64_t begin, std::int64_t end, int) {
                     for (std::int64_t cell = begin; cell < end; ++cell) {
                       if (!job.sums.round(cell, detail::Limbs<double>::unit, false, totals[cell]))
                         fits = false;
                     }
                   });
    if (!fits) detail::throw_data_errors(detail::sum_overflow);
    output.commit();
  });
}

}  // namespace ogive::cpu
