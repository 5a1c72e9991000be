// Selects ranks in short rows, and among collected keys, with a work-group for each row or segment, or a
// work-item for each very short row.

#include <algorithm>
#include <bit>

#include "histogram/gpu/cell_finder.hpp"
#include "quantile/gpu/group_selection.hpp"
#include "quantile/gpu/item_selection.hpp"
#include "quantile/gpu/operations.hpp"
#include "quantile/gpu/row_quantiles.hpp"

namespace ogive::gpu {

template <class Key>
struct SelectInSegments {
  static constexpr std::uint32_t max_group_size = 1024;

  detail::Segments segments;
  SelectionLayout layout;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for (std::uint32_t i = group.index(); i < segments.count; i += group.count()) {
      const Key* keys = static_cast<const Key*>(segments.keys) + segments.brackets[i].start;
      const std::uint32_t size = segments.brackets[i].size;
      const auto for_each = [&](auto visit) {
        constexpr int n = 8;  // loads in flight
        for (std::uint32_t first = group.item(); first < size; first += n * group.size()) {
          Key loaded[n];
          OGIVE_EACH_SAMPLE
          for (int k = 0; k < n; ++k) loaded[k] = keys[detail::lesser(first + k * group.size(), size - 1)];
          OGIVE_EACH_SAMPLE
          for (int k = 0; k < n; ++k) {
            if (first + k * group.size() < size) visit(loaded[k]);
          }
        }
      };
      GroupSelection<Key, Group, decltype(for_each)> selection(group, layout, 0, for_each);
      for (std::uint32_t k = segments.rank_starts[i]; k < segments.rank_starts[i + 1]; ++k) {
        const Key key = selection.key_at(segments.ranks[k]);
        if (group.item() == 0) segments.found[k] = key;
      }
    }
  }
};

template <class Key>
struct SelectInRows {
  static constexpr std::uint32_t max_group_size = 1024;
  static constexpr int n = 4;

  CellSource source;
  KeyReader<Key> reader;
  RowQuantiles wanted;
  SelectionLayout layout;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    for (std::uint32_t row = group.index(); row < wanted.rows; row += group.count()) {
      const auto for_each = [&](auto visit) {
        const Share share{row * wanted.length, (row + 1) * wanted.length, wanted.rows * wanted.length};
        for_each_tile<n>(group, share, [&](const Tile& tile) {
          Key keys[n];
          reader.read(tile, keys);
          std::uint32_t cells[n] = {};
          source.select(columns, tile, cells);
          OGIVE_EACH_SAMPLE
          for (int k = 0; k < n; ++k) {
            if (cells[k] == 0) visit(keys[k]);
          }
        });
      };
      GroupSelection<Key, Group, decltype(for_each)> selection(group, layout, reader.code.first_number,
                                                               for_each);
      wanted.find<Group>(selection, row, group.item() == 0);
    }
  }
};

/// A work-group copies as many rows as it has work-items to shared memory, and each then selects in one.
template <class Key>
struct SelectInShortRows {
  static constexpr std::uint32_t max_group_size = 64;
  static constexpr int n = 8;

  CellSource source;
  KeyReader<Key> reader;
  RowQuantiles wanted;
  Quotient row_of;

  /// An odd pitch puts the work-items' keys in different banks.
  OGIVE_PORTABLE static std::uint32_t pitch_for(std::uint32_t length) { return length | 1U; }
  /// Each key has a byte that says whether it is selected.
  static std::uint32_t bytes_per_row(std::uint32_t length) { return pitch_for(length) * (sizeof(Key) + 1); }

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    const Column* columns = source.prepare(group);
    const std::uint32_t length = wanted.length;
    const std::uint32_t pitch = pitch_for(length);
    Key* rows = shared_array<Key>(group);
    auto* selected = shared_array<bool>(group, group.size() * pitch * sizeof(Key));
    for (std::uint32_t first = group.index() * group.size(); first < wanted.rows;
         first += group.count() * group.size()) {
      const Share share{first * length, detail::lesser(first + group.size(), wanted.rows) * length,
                        wanted.rows * length};
      group.barrier();
      for_each_tile<n>(group, share, [&](const Tile& tile) {
        Key keys[n];
        reader.read(tile, keys);
        std::uint32_t cells[n] = {};
        source.select(columns, tile, cells);
        OGIVE_EACH_SAMPLE
        for (int k = 0; k < n; ++k) {
          const std::uint32_t index = tile.first + k * tile.step - share.begin;
          if (index >= share.end - share.begin) continue;
          const std::uint32_t place = index + row_of.of(index) * (pitch - length);
          rows[place] = keys[k];
          selected[place] = cells[k] == 0;
        }
      });
      group.barrier();
      if (first + group.item() >= wanted.rows) continue;
      ItemSelection<Key> selection(rows + group.item() * pitch, selected + group.item() * pitch, length,
                                   reader.code.first_number);
      wanted.find<Group>(selection, first + group.item(), true);
    }
  }
};

namespace {

/// Larger work-groups spend more of their time at barriers.
constexpr std::int64_t keys_per_item = 16;

/// The grid for `count` rows or segments of up to `length` keys.
std::pair<Grid, SelectionLayout> plan(const Submission& submission, std::int64_t count, std::int64_t length) {
  const detail::Tuning& tuning = submission.tuning();
  const auto wanted =
      static_cast<std::uint32_t>(std::clamp<std::int64_t>(length / keys_per_item, Tile::full_step, 1024));
  const std::uint32_t size = detail::group_size(tuning, tuning.limits.is_cpu ? 1 : wanted);
  const SelectionLayout layout = SelectionLayout::for_group(size);
  const std::int64_t resident =
      std::int64_t{tuning.limits.compute_units} * 1024 / std::max(size, Tile::full_step);
  return {{static_cast<std::uint32_t>(std::min(count, resident)), size, layout.bytes()}, layout};
}

/// With longer rows in shared memory, an H100 runs too few work-items at once to keep busy.
constexpr std::int64_t most_short_row_bytes = 1200;

template <class Key>
void select_in_rows(Submission& submission, CellFinder& finder, const RowQuantiles& wanted, DType dtype) {
  const KeyReader<Key> reader{finder.other(0), detail::WideKeyCode<Key>::of(dtype)};
  const std::uint32_t size = std::bit_floor(submission.group_limit<SelectInShortRows<Key>>());
  const std::int64_t row_bytes = SelectInShortRows<Key>::bytes_per_row(wanted.length);
  if (row_bytes <= most_short_row_bytes && row_bytes * size <= finder.tuning().limits.shared_bytes) {
    Grid grid = grid_for(wanted.rows, size, size);
    grid.shared_bytes = static_cast<std::uint32_t>(row_bytes * size);
    const CellSource source = finder.source({}, grid);
    return submission.launch(grid,
                             SelectInShortRows<Key>{source, reader, wanted, Quotient::by(wanted.length, 0)});
  }
  auto [grid, layout] = plan(submission, wanted.rows, wanted.length);
  const CellSource source = finder.source({}, grid);
  submission.launch(grid, SelectInRows<Key>{source, reader, wanted, layout});
}

}  // namespace

void select_keys(Submission& submission, const detail::SelectJob& job) {
  for (const auto& owner : job.memory) submission.hold(owner);
  const auto planned = plan(submission, job.segments.count, job.longest);
  detail::with_key(job.dtype, [&]<class Key>(Key) {
    submission.launch(planned.first, SelectInSegments<Key>{job.segments, planned.second});
  });
}

void row_quantiles(Submission& submission, const detail::RowQuantilesJob& job) {
  submission.require_float64("values");
  const detail::Batches& rows = job.samples.cells.batches;
  if (!detail::one_worker_takes_a_row(rows, submission.tuning())) return select_by_digits(submission, job);
  const DType dtype = job.samples.values.dtype();
  CellFinder finder(submission, {}, job.samples.cells.masks, {&job.samples.values, 1});
  const Output output(submission, job.results, false);
  const auto writer =
      detail::QuantileWriter::of(job.method, dtype, job.results.dtype(), output.data(), job.neighbours);
  const std::int64_t rows_at_once = finder.block() / rows.part_size;
  for (std::int64_t row = 0; row < rows.parts; row += rows_at_once) {
    const std::int64_t count = std::min(rows_at_once, rows.parts - row);
    finder.seek(row * rows.part_size, count * rows.part_size);
    for (std::int64_t done = 0; done < std::ssize(job.q); done += RowQuantiles::capacity) {
      const RowQuantiles wanted = RowQuantiles::of(job, writer, done, RowQuantiles::capacity, row, count);
      detail::with_key(dtype,
                       [&]<class Key>(Key) { select_in_rows<Key>(submission, finder, wanted, dtype); });
    }
  }
  output.commit();
}

}  // namespace ogive::gpu
