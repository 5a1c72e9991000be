#include "difference/gpu/subtract.hpp"

#include "core/storage.hpp"
#include "difference/combine.hpp"
#include "difference/gpu/operations.hpp"

namespace ogive::gpu {
namespace {

/// Whether the array can be described as Rows, so that the kernel can use it in place.
bool is_rows(const Operand& operand) {
  const detail::Elements& elements = operand.elements;
  return !operand.on_host && elements.aligned && !elements.swapped &&
         elements.rank <= (elements.strides[0] == elements.width ? 2 : 1);
}

template <class T>
Rows<T> rows_of(const detail::Elements& elements) {
  auto* data = reinterpret_cast<T*>(elements.data);
  if (elements.strides[0] != elements.width) return {data, 1, elements.strides[0] / elements.width};
  return {data, elements.extents[0], elements.strides[1] / elements.width};
}

template <class T, class Op>
void launch(Submission& submission, Rows<T> later, Rows<T> earlier, Rows<T> out, std::int64_t size) {
  using Kernel = Subtract<T, Op>;
  const std::int64_t row_packs = detail::ceil_div(out.length - 1, Kernel::width) + 1;
  const std::int64_t packs = size / out.length * row_packs;
  submission.launch(submission.grid_over(packs), Kernel{later, earlier, out, Op{}, row_packs, packs});
}

template <class T, BinaryOp Operation>
void run(Submission& submission, const detail::SubtractJob& job) {
  using Op = detail::Combine<T, Operation>;
  const Operand later = submission.in_c_order(job.later);
  const Operand earlier = submission.in_c_order(job.earlier);
  const Operand out = submission.in_c_order(job.out);
  const std::int64_t size = out.elements.size;
  if (is_rows(later) && is_rows(earlier) && is_rows(out)) {
    return launch<T, Op>(submission, rows_of<T>(later.elements), rows_of<T>(earlier.elements),
                         rows_of<T>(out.elements), size);
  }

  const std::int64_t length = std::min(size, submission.block_elements(3 * sizeof(T)));
  const auto block_for = [&](const Operand& operand) {
    return operand.direct() ? nullptr : submission.scratch<T>(length);
  };
  T* const later_block = block_for(later);
  T* const earlier_block = block_for(earlier);
  T* const out_block = block_for(out);
  for (std::int64_t first = 0; first < size; first += length) {
    const std::int64_t count = std::min(length, size - first);
    const auto row = [&](const Operand& operand, T* block) {
      return Rows<T>{block != nullptr ? block : reinterpret_cast<T*>(operand.elements.at(first)), count, 0};
    };
    if (later_block != nullptr) submission.read(later, first, count, later_block);
    if (earlier_block != nullptr) submission.read(earlier, first, count, earlier_block);
    launch<T, Op>(submission, row(later, later_block), row(earlier, earlier_block), row(out, out_block),
                  count);
    if (out_block != nullptr) submission.write(out_block, out, first, count);
  }
}

}  // namespace

void subtract(Submission& submission, const detail::SubtractJob& job) {
  const DType dtype = job.out.dtype();
  if (dtype == DType::float64) submission.require_float64("a");
  if (job.op == BinaryOp::bitwise_xor) return run<std::uint8_t, BinaryOp::bitwise_xor>(submission, job);
  if (job.op == BinaryOp::maximum) return run<std::uint8_t, BinaryOp::maximum>(submission, job);
  if (dtype == DType::time64) return run<Time64, BinaryOp::subtract>(submission, job);
  detail::with_storage(dtype, [&]<class T>(T) { run<T, BinaryOp::subtract>(submission, job); });
}

}  // namespace ogive::gpu
