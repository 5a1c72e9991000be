#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <type_traits>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/device.hpp"
#include "ogive/dtype.hpp"

namespace ogive {

using Shape = std::vector<std::int64_t>;

struct ViewOptions {
  Shape strides{};  ///< in bytes, of any sign; empty means C order
  Device device{};
  bool writable = false;
  bool swapped = false;                 ///< the elements are not in native byte order
  std::shared_ptr<const void> owner{};  ///< kept alive until the work that uses the view has finished
};

/// A view of an array on the host or a device, with any strides and alignment. The constructors throw
/// InvalidArgument for a negative length, a wrong number of strides, 2^63 bytes or more, or missing data.
class OGIVE_EXPORT ArrayView {
 public:
  ArrayView(const void* data, DType dtype, Shape shape, ViewOptions options = {});

  /// Views a C-order array at a typed pointer. The view is writable unless T is const.
  template <class T>
  explicit ArrayView(T* data, Shape shape, Device device = {})
      : ArrayView(data, dtype_of<T>, std::move(shape), {.device = device, .writable = !std::is_const_v<T>}) {}

  /// Views a span, vector or array on the host. The view is writable unless the elements are const.
  template <std::ranges::contiguous_range Range>
  ArrayView(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): a view is no range
      : ArrayView(std::ranges::data(range), {static_cast<std::int64_t>(std::ranges::size(range))}) {}

  std::byte* data() const { return data_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const Shape& strides() const { return options_.strides; }
  Device device() const { return options_.device; }
  bool writable() const { return options_.writable; }
  bool swapped() const { return options_.swapped; }
  const std::shared_ptr<const void>& owner() const { return options_.owner; }

  int ndim() const { return static_cast<int>(shape_.size()); }
  std::int64_t size() const { return size_; }
  bool c_contiguous() const;

  /// The slice [first, first + count) of the first dimension. Throws InvalidArgument if it is out of bounds.
  ArrayView rows(std::int64_t first, std::int64_t count) const;
  /// The same memory with another shape and strides, starting `offset` bytes in. Bounds are not checked.
  ArrayView restrided(Shape shape, Shape strides, std::int64_t offset = 0) const;
  /// The same memory read as another dtype, starting `offset` bytes into each element.
  ArrayView retyped(DType dtype, std::int64_t offset = 0) const;

 private:
  std::byte* data_;
  DType dtype_;
  Shape shape_;
  ViewOptions options_;
  std::int64_t size_ = 1;
};

}  // namespace ogive
