#include "difference/gpu/subtract.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "core/storage.hpp"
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

/// Each term is one row of `size` elements, or has rows as long as those of every other such term.
template <class T, BinaryOp Operation>
void launch(Submission& submission, std::span<const Rows<T>> terms, Rows<T> out, std::int64_t size) {
  using Kernel = Subtract<T, Operation>;
  const std::int64_t row_packs = detail::ceil_div(out.length - 1, Kernel::width) + 1;
  const std::int64_t length = std::ranges::min(terms, {}, &Rows<T>::length).length;
  Kernel kernel{
      {}, {}, length, terms.size() > 2, size - Kernel::margin, out, row_packs, size / out.length * row_packs};
  for (std::size_t i = 0; i < terms.size(); ++i) {
    kernel.terms[i] = terms[i].data;
    kernel.pitches[i] = terms[i].length == size ? length : terms[i].pitch;
    if (kernel.pitches[i] < length || length < 2) kernel.words_end = 0;
  }
  submission.launch(submission.grid_over(kernel.packs), kernel);
}

template <class T, BinaryOp Operation>
void run(Submission& submission, const detail::SubtractJob& job) {
  const Operand out = submission.in_c_order(job.out);
  const std::int64_t size = out.elements.size;
  std::vector<Operand> operands;
  std::vector<Rows<T>> terms;
  for (const ArrayView& term : job.terms)
    terms.push_back(rows_of<T>(operands.emplace_back(submission.in_c_order(term)).elements));
  const std::int64_t shortest = std::ranges::min(terms, {}, &Rows<T>::length).length;
  if (is_rows(out) && std::ranges::all_of(operands, is_rows) &&
      std::ranges::all_of(
          terms, [&](const Rows<T>& rows) { return rows.length == shortest || rows.length == size; }))
    return launch<T, Operation>(submission, terms, rows_of<T>(out.elements), size);

  const std::int64_t length = std::min(size, submission.block_elements((terms.size() + 1) * sizeof(T)));
  const auto block_for = [&](const Operand& operand) {
    return operand.direct() ? nullptr : submission.scratch<T>(length);
  };
  std::vector<T*> blocks(operands.size());
  std::ranges::transform(operands, blocks.begin(), block_for);
  T* const out_block = block_for(out);
  for (std::int64_t first = 0; first < size; first += length) {
    const std::int64_t count = std::min(length, size - first);
    const auto row = [&](const Operand& operand, T* block) {
      return Rows<T>{block != nullptr ? block : reinterpret_cast<T*>(operand.elements.at(first)), count, 0};
    };
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (blocks[i] != nullptr) submission.read(operands[i], first, count, blocks[i]);
      terms[i] = row(operands[i], blocks[i]);
    }
    launch<T, Operation>(submission, terms, row(out, out_block), count);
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
