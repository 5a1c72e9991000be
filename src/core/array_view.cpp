#include "ogive/array_view.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "system/intrinsics.hpp"

namespace ogive {

using detail::describe;
using detail::refuse;

ArrayView::ArrayView(const void* data, DType dtype, Shape shape, ViewOptions options)
    : data_(static_cast<std::byte*>(const_cast<void*>(data))),
      dtype_(dtype),
      shape_(std::move(shape)),
      options_(std::move(options)) {
  Shape& strides = options_.strides;
  const bool c_order = strides.empty();
  if (c_order) strides.resize(shape_.size());
  if (strides.size() != shape_.size()) {
    refuse("strides", {"one for each dimension of shape ", describe(shape_)}, describe(strides));
  }
  std::int64_t bytes = size_of(dtype);
  std::int64_t reach = bytes;
  for (std::size_t i = shape_.size(); i-- > 0;) {
    if (shape_[i] < 0) refuse("shape", "no negative length", describe(shape_));
    if (c_order) strides[i] = bytes;
    const std::int64_t length = std::max<std::int64_t>(shape_[i], 1);
    std::int64_t step = 0;
    if (detail::multiply_overflows(bytes, length, bytes) ||
        detail::multiply_overflows(strides[i], strides[i] < 0 ? 1 - length : length - 1, step) ||
        detail::add_overflows(reach, step, reach)) {
      refuse("shape", "an array of fewer than 2^63 bytes", {describe(shape_), " of ", name(dtype)});
    }
    size_ *= shape_[i];
  }
  if (data == nullptr && size_ > 0) refuse("data", {"a pointer to ", size_, " elements"}, "null");
}

bool ArrayView::c_contiguous() const {
  std::int64_t stride = size_of(dtype_);
  for (std::size_t i = shape_.size(); size_ > 0 && i-- > 0;) {
    if (shape_[i] != 1 && strides()[i] != stride) return false;
    stride *= shape_[i];
  }
  return true;
}

ArrayView ArrayView::rows(std::int64_t first, std::int64_t count) const {
  if (shape_.empty() || first < 0 || count < 0 || count > shape_[0] - first) {
    refuse("rows", {"rows within shape ", describe(shape_)}, {count, " from row ", first});
  }
  Shape shape = shape_;
  shape[0] = count;
  return {data_ + first * strides()[0], dtype_, std::move(shape), options_};
}

ArrayView ArrayView::restrided(Shape shape, Shape strides, std::int64_t offset) const {
  return {data_ + offset,
          dtype_,
          std::move(shape),
          {std::move(strides), device(), writable(), swapped(), owner()}};
}

ArrayView ArrayView::retyped(DType dtype, std::int64_t offset) const {
  return {data_ + offset, dtype, shape_, options_};
}

}  // namespace ogive
