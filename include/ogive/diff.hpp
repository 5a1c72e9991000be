#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/event.hpp"
#include "ogive/queue.hpp"

namespace ogive {

struct DiffOptions {
  /// The order: how many times to take the difference. 0 copies `a`, ignoring prepend and append.
  std::int64_t n = 1;
  /// The axis along which to subtract. A negative axis counts from the last.
  int axis = -1;
  /// Values to put before and after `a` along the axis. Each has the dtype of `a`. It either has the shape of
  /// `a` in the other dimensions, or is 0-D and is broadcast to one element along the axis.
  std::optional<ArrayView> prepend{};
  std::optional<ArrayView> append{};
  Events after{};  ///< events to wait for before starting
};

/// NumPy's diff: out[i] = a[i + 1] - a[i] along the axis, repeated n times with rounding after each. Integers
/// wrap, NaN and NaT propagate, and bool uses "xor". `out` has the dtype of `a` and the shape from
/// diff_shape. Any strides work. Throws UnsupportedType if the dtypes differ, and InvalidArgument for a
/// negative n, a wrong axis, shape or device, or an `out` that is read-only or overlaps an input.
OGIVE_EXPORT Event diff(const Queue& queue, const ArrayView& a, const ArrayView& out,
                        const DiffOptions& options = {});

/// The same on the CPU, using every core. Blocks until the result is written.
OGIVE_EXPORT void diff(const ArrayView& a, const ArrayView& out, const DiffOptions& options = {});

/// The shape of diff's result: the axis grows by prepend and append, and shrinks by n but not below 0.
OGIVE_EXPORT Shape diff_shape(const ArrayView& a, const DiffOptions& options = {});

/// The dtypes that diff accepts.
OGIVE_EXPORT std::vector<DType> diff_dtypes();

}  // namespace ogive
