// Selects ranks in short rows, and among collected keys, with a work-group for each row or segment.

#include <algorithm>
#include <bit>

#include "histogram/gpu/cell_finder.hpp"
#include "quantile/gpu/group_selection.hpp"
#include "quantile/gpu/operations.hpp"
#include "quantile/interpolation.hpp"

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

/// Some of the quantiles of some of the rows.
struct RowQuantiles {
  static constexpr std::uint32_t capacity = 32;

  double q[capacity];
  std::uint32_t count;
  std::uint32_t rows;
  std::uint32_t length;
  bool skip_nan;
  std::int64_t first_result;
  std::int64_t result_stride;
  detail::QuantileWriter writer;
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
      const bool is_missing = selection.count() == 0 || (selection.has_nan() && !wanted.skip_nan);
      for (std::uint32_t i = 0; i < wanted.count; ++i) {
        const std::int64_t index = wanted.first_result + i * wanted.result_stride + row;
        if (is_missing) {
          if (group.item() == 0) wanted.writer.write_missing(index);
          continue;
        }
        const auto position =
            detail::position_of<Group>(wanted.writer.method, selection.count(), wanted.q[i]);
        Key lower = 0;
        Key upper = 0;
        OGIVE_NO_UNROLL
        for (std::int64_t rank = position.lower; rank <= position.upper(); ++rank) {
          upper = selection.key_at(static_cast<std::uint32_t>(rank));
          lower = rank == position.lower ? upper : lower;
        }
        if (group.item() == 0) wanted.writer.write<Group>(index, lower, upper, position.fraction);
      }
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
  const DType dtype = job.samples.values.dtype();
  CellFinder finder(submission, {}, job.samples.cells.masks, {&job.samples.values, 1});
  const Output output(submission, job.results, false);
  const std::int64_t rows_at_once = finder.block() / rows.part_size;
  for (std::int64_t row = 0; row < rows.parts; row += rows_at_once) {
    const std::int64_t count = std::min(rows_at_once, rows.parts - row);
    finder.seek(row * rows.part_size, count * rows.part_size);
    auto planned = plan(submission, count, rows.part_size);
    const CellSource source = finder.source({}, planned.first);
    for (std::int64_t done = 0; done < std::ssize(job.q); done += RowQuantiles::capacity) {
      RowQuantiles wanted{{},
                          static_cast<std::uint32_t>(
                              std::min<std::int64_t>(RowQuantiles::capacity, std::ssize(job.q) - done)),
                          static_cast<std::uint32_t>(count),
                          static_cast<std::uint32_t>(rows.part_size),
                          job.skip_nan,
                          done * rows.parts + row,
                          rows.parts,
                          detail::QuantileWriter::of(job.method, dtype, job.results.dtype(), output.data())};
      std::copy_n(&job.q[done], wanted.count, wanted.q);
      detail::with_key(dtype, [&]<class Key>(Key) {
        submission.launch(
            planned.first,
            SelectInRows<Key>{
                source, {finder.other(0), detail::WideKeyCode<Key>::of(dtype)}, wanted, planned.second});
      });
    }
  }
  output.commit();
}

}  // namespace ogive::gpu
