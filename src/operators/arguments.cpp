#include "operators/arguments.hpp"

#include "core/text.hpp"

namespace ogive::detail {

OperatorArguments::OperatorArguments(const Queue& queue, const OperatorCall& call)
    : queue_(queue), call_(call) {
  require(!call.inputs.empty() && !call.outputs.empty());
  const std::int64_t added = call.inputs[0].ndim() - setting();
  require(added >= 0 && added <= call.outputs[0].ndim());
  sets_.assign(call.outputs[0].shape().begin(), call.outputs[0].shape().begin() + added);
}

void OperatorArguments::require(bool is_there) {
  if (!is_there) refuse("operator", "the arguments that its Python function gives it", "others");
}

Shape OperatorArguments::next_shape(std::size_t ahead) const {
  require(ahead < call_.inputs.size() && call_.inputs[ahead].ndim() >= set_dimensions());
  const Shape& shape = call_.inputs[ahead].shape();
  return {shape.begin() + set_dimensions(), shape.end()};
}

ArrayView OperatorArguments::input(const char* name, const Shape& shape) {
  const ArrayView& given = next(call_.inputs);
  Shape whole = sets_;
  whole.insert(whole.end(), shape.begin(), shape.end());
  require(given.ndim() == std::ssize(whole));
  if (given.shape() == whole) return given;
  Shape strides = given.strides();
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if (given.shape()[i] == whole[i]) continue;
    if (given.shape()[i] != 1)
      refuse(name, {"a shape that broadcasts to ", describe(whole)}, describe(given.shape()));
    strides[i] = 0;
  }
  return given.restrided(std::move(whole), std::move(strides));
}

ArrayView OperatorArguments::output(const Shape& shape) {
  const ArrayView& given = next(call_.outputs);
  const std::span<const std::int64_t> lengths = given.shape();
  require(lengths.size() == sets_.size() + shape.size() &&
          std::ranges::equal(lengths.first(sets_.size()), sets_) &&
          std::ranges::equal(lengths.last(shape.size()), shape) && given.c_contiguous());
  return given;
}

ArrayView OperatorArguments::real_output(const Shape& shape) {
  ArrayView given = output(shape);
  require(given.dtype() == DType::float32 || given.dtype() == DType::float64);
  return given;
}

ReducedSamples::ReducedSamples(OperatorArguments& arguments)
    : arguments_(arguments), shape_(arguments.next_shape()) {
  const std::int64_t reduced = arguments.setting();
  const int first = arguments.set_dimensions();
  for (int i = 0; i < first; ++i) order_.push_back(i);
  for (const std::int64_t bit : {0, 1}) {
    for (int i = 0; i < std::ssize(shape_); ++i) {
      if ((reduced >> std::min(i, 63) & 1) != bit) continue;
      order_.push_back(first + i);
      if (bit == 0) kept_.push_back(shape_[i]);
    }
  }
}

ArrayView ReducedSamples::reordered(const ArrayView& array) const {
  if (std::ranges::is_sorted(order_)) return array;
  Shape shape;
  Shape strides;
  for (const int i : order_) {
    shape.push_back(array.shape()[i]);
    strides.push_back(array.strides()[i]);
  }
  return array.restrided(std::move(shape), std::move(strides));
}

HistogramOptions ReducedSamples::options() const {
  HistogramOptions options{.batch_dimensions = arguments_.set_dimensions() + static_cast<int>(kept_.size())};
  if (arguments_.flag()) options.weights = input("weights");
  if (arguments_.flag()) options.selection.where = input("where");
  return options;
}

}  // namespace ogive::detail
