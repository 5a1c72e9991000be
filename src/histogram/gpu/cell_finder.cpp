#include "histogram/gpu/cell_finder.hpp"

#include <algorithm>
#include <cstring>

#include "core/storage.hpp"
#include "core/text.hpp"
#include "histogram/gpu/device_plan.hpp"

namespace ogive::gpu {

/// Writes descriptors to global memory. Unlike a copy from the host, a launch never waits for earlier work.
struct StoreDescriptors {
  static constexpr std::uint32_t max_group_size = 256;

  DescriptorWords from;
  std::uint32_t count;
  std::uint64_t* to;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, count, [&](std::int64_t i) { to[i] = from.words[i]; });
  }
};

/// Brings a block of a circular axis's samples into its range. Doing that in the kernels that find cells
/// would cost them registers on every other axis.
template <class Wrap>
struct WrapSamples {
  static constexpr std::uint32_t max_group_size = 256;

  detail::Elements samples;
  std::int64_t first;
  std::int64_t count;
  Wrap wrap;
  std::uint64_t* wrapped;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    for_each_index(group, count, [&](std::int64_t i) {
      wrapped[i] = wrap.template bits_of<Group>(samples.at(first + i), samples.swapped);
    });
  }
};

namespace {

/// A guide table is cached only if a work-group reads each entry this often, on average.
constexpr std::int64_t min_reads_per_cached_entry = 4;

bool needs_jump_for_stride(const detail::Elements& elements) {
  return elements.strides[0] < 0 || elements.strides[0] > UINT32_MAX;
}

detail::Elements contiguous(void* data, int width, std::int64_t count) {
  return {.data = static_cast<std::byte*>(data), .width = width, .extents = {count}, .strides = {width}};
}

}  // namespace

bool is_read_in_place(const Operand& operand) {
  const detail::Elements& elements = operand.elements;
  return !operand.on_host && elements.aligned && !elements.swapped &&
         elements.rank - 1 + (needs_jump_for_stride(elements) ? 1 : 0) <= ArrayReader::max_jumps;
}

ArrayReader reader_of(const detail::Elements& elements, DType dtype, std::int64_t first) {
  ArrayReader reader{
      .data = elements.at(first),
      .stride = needs_jump_for_stride(elements) ? 0 : static_cast<std::uint32_t>(elements.strides[0]),
      .dtype = dtype,
      .width = static_cast<std::uint8_t>(elements.width),
      .jump_count = 0,
      .contiguous = elements.dense(),
      .jumps = {}};
  std::int64_t row = 1;                    // the elements in one step of dimension i
  std::int64_t row_bytes = reader.stride;  // how far the dimensions inside it move in that step
  for (int i = 0; i < elements.rank; ++i) {
    if (elements.strides[i] != row_bytes)
      reader.jumps[reader.jump_count++] = {elements.strides[i] - row_bytes, Quotient::by(row, first)};
    row *= elements.extents[i];
    row_bytes = elements.extents[i] * elements.strides[i];
  }
  return reader;
}

CellOrigin Passes::origin(std::int64_t first) const {
  const std::uint32_t part_cells = parts > 1 ? batches.channels * channel_cells : 0;
  return {cells,
          channel_cells,
          TileDivider::by(batches.channels, first),
          part_cells,
          parts > 1 ? static_cast<std::uint32_t>(first / batches.part_size) * part_cells : 0,
          TileDivider::by(batches.part_size, first)};
}

CellFinder::CellFinder(Submission& submission, std::span<const detail::Binning> axes,
                       std::span<const detail::Mask> masks, std::span<const detail::FlatArray> others,
                       std::size_t other_bytes)
    : submission_(submission),
      block_(std::min(max_launch_samples, submission.samples_per_launch())),
      inputs_(submission.host_memory()),
      columns_(submission.host_memory()),
      guide_sizes_(submission.host_memory()),
      masks_(masks),
      descriptor_words_(static_cast<std::uint32_t>(
          (axes.size() * sizeof(Column) + masks.size() * sizeof(MaskColumn) + other_bytes) /
          sizeof(std::uint64_t))),
      words_(descriptor_words_, submission.host_memory()) {
  if (const std::uint32_t room = submission.tuning().limits.shared_bytes / 2; descriptor_bytes() > room) {
    detail::refuse("samples",
                   {"at most about ", room / sizeof(Column), " coordinates and masks on this device"},
                   axes.size() + masks.size());
  }
  inputs_.reserve(axes.size() + masks.size() + others.size());
  columns_.reserve(axes.size());
  for (const detail::Binning& binning : axes) {
    add_input(binning.samples);
    inputs_.back().wrap = binning.wrap();
    detail::with_storage(binning.located_dtype(), [&]<class Sample>(Sample) {
      const auto plan = device_plan<Sample>(submission, binning);
      Column& column = columns_.emplace_back(Column{{},
                                                    binning.rule(plan.map),
                                                    {},
                                                    plan.locator.guide,
                                                    plan.recoding,
                                                    reinterpret_cast<const std::uint64_t*>(plan.fitted),
                                                    {},
                                                    sizeof plan.locator / sizeof(std::uint64_t)});
      std::memcpy(column.locator, &plan.locator, sizeof plan.locator);
      guide_sizes_.push_back(plan.guide_size);
    });
  }
  for (const detail::Mask& mask : masks) add_input(mask.flags);
  for (const detail::FlatArray& array : others) add_input(array);

  for (const Input& input : inputs_) {
    const detail::Elements& elements = input.operand.elements;
    block_ = std::min(block_, std::max<std::int64_t>(elements.size, 1));
    if (!is_read_in_place(input.operand))
      block_ = std::min(block_, submission.block_elements(elements.width));
    if (input.wrap != nullptr) block_ = std::min(block_, submission.block_elements(sizeof *input.wrapped));
  }
  for (Input& input : inputs_) {
    if (input.wrap != nullptr) input.wrapped = submission.scratch<std::uint64_t>(block_);
    if (is_read_in_place(input.operand)) continue;
    const Input& earliest = *std::ranges::find(inputs_, input.array, &Input::array);
    input.is_repeat = &earliest != &input;
    input.staged = input.is_repeat ? earliest.staged
                                   : submission.scratch<std::byte>(block_ * input.operand.elements.width);
  }
  if (descriptor_words_ > DescriptorWords::capacity)
    stored_ = submission.scratch<std::uint64_t>(descriptor_words_);
}

void CellFinder::add_input(const detail::FlatArray& array) {
  inputs_.push_back({submission_.operand(array), array.array, nullptr, false, {}});
}

detail::Tuning CellFinder::tuning() const {
  detail::Tuning tuning = submission_.tuning();
  tuning.limits.shared_bytes -= descriptor_bytes() + alignof(Column);
  return tuning;
}

Grid CellFinder::grid_over(std::int64_t count, std::uint32_t samples_per_item) const {
  const detail::Tuning& tuning = submission_.tuning();
  const std::uint32_t size = detail::group_size(tuning, tuning.limits.is_cpu ? 1 : tuning.count_group_size);
  Grid grid = grid_for(count, std::int64_t{std::max(size, 64U)} * samples_per_item, size);
  grid.groups = std::min(grid.groups, tuning.limits.compute_units);
  return grid;
}

void CellFinder::seek(std::int64_t first, std::int64_t count) {
  submission_.start_block(count);
  first_ = first;
  count_ = count;
  for (Input& input : inputs_) {
    const DType dtype = input.array->dtype();
    if (input.staged != nullptr && !input.is_repeat)
      submission_.read(input.operand, first, count, input.staged);
    const detail::Elements& own = input.operand.elements;
    const detail::Elements elements =
        input.staged != nullptr ? contiguous(input.staged, own.width, count) : own;
    const std::int64_t start = input.staged != nullptr ? 0 : first;
    if (input.wrap == nullptr) {
      input.reader = reader_of(elements, dtype, start);
      continue;
    }
    const auto launch = [&]<class Wrap>(const Wrap& wrap) {
      submission_.launch(submission_.grid_over(count),
                         WrapSamples<Wrap>{elements, start, count, wrap, input.wrapped});
    };
    std::visit(launch, *input.wrap);
    input.reader = reader_of(contiguous(input.wrapped, sizeof *input.wrapped, count),
                             detail::wrapped_dtype(*input.wrap, dtype), 0);
  }
}

CellSource CellFinder::source(const Passes& passes, Grid& grid,
                              std::span<const std::byte> other_descriptors) {
  const detail::Tuning& tuning = submission_.tuning();
  CellSource source{.origin = passes.origin(first_),
                    .column_count = static_cast<std::uint32_t>(columns_.size()),
                    .mask_count = static_cast<std::uint32_t>(masks_.size()),
                    .cached = {},
                    .stored = stored_,
                    .passed = {}};
  const auto reserve = [&](std::uint32_t count, std::uint32_t width) {
    const SharedCopy copy{detail::round_up(grid.shared_bytes, alignof(Column)), count};
    grid.shared_bytes = copy.offset + count * width;
    return copy;
  };
  source.cached = reserve(descriptor_words_, sizeof(std::uint64_t));

  auto* next = reinterpret_cast<std::byte*>(words_.data());
  const auto append = [&](std::span<const std::byte> bytes) { next = std::ranges::copy(bytes, next).out; };
  // Smaller work-groups share a compute unit's memory.
  const std::uint32_t largest =
      detail::group_size(tuning, tuning.limits.is_cpu ? 1 : tuning.count_group_size);
  const std::int64_t room = tuning.limits.shared_bytes / std::max(1U, largest / grid.group_size);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Column column = columns_[i];
    column.samples = inputs_[i].reader;
    const std::int64_t entries = guide_sizes_[i];
    if (entries > 0 && grid.shared_bytes + 4 * entries + std::int64_t{alignof(Column)} <= room &&
        count_ / grid.groups >= min_reads_per_cached_entry * entries)
      column.cached_guide = reserve(guide_sizes_[i], sizeof(std::uint32_t));
    append(std::as_bytes(std::span(&column, 1)));
  }
  for (std::size_t i = 0; i < masks_.size(); ++i) {
    const MaskColumn mask{inputs_[columns_.size() + i].reader, masks_[i].keeps};
    append(std::as_bytes(std::span(&mask, 1)));
  }
  append(other_descriptors);

  for (std::uint32_t done = 0; done < descriptor_words_; done += DescriptorWords::capacity) {
    const std::uint32_t count = std::min(descriptor_words_ - done, std::uint32_t{DescriptorWords::capacity});
    std::copy_n(&words_[done], count, source.passed.words);
    if (stored_ != nullptr)
      submission_.launch(submission_.grid_over(count),
                         StoreDescriptors{source.passed, count, stored_ + done});
  }
  return source;
}

}  // namespace ogive::gpu
