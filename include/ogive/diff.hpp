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
  /// How many times the difference is taken. 0 copies `a` alone.
  std::int64_t n = 1;
  /// A negative axis counts from the last.
  int axis = -1;
  /// Elements that come before and after `a` along the axis. Each has the dtype of `a`, and either its shape
  /// off the axis, or no dimensions, which stands for one element at every position.
  std::optional<ArrayView> prepend{};
  std::optional<ArrayView> append{};
  Events after{};
};

/// NumPy's diff: out[i] = a[i + 1] - a[i] along the axis, rounded after each of the n times. Integers wrap,
/// NaN and NaT spread, and on bool it is "differs". `out` has the dtype of `a` and the shape diff_shape, and
/// is apart from the inputs. All may have any strides.
OGIVE_EXPORT Event diff(const Queue& queue, const ArrayView& a, const ArrayView& out,
                        const DiffOptions& options = {});

/// The same on every core of the CPU.
OGIVE_EXPORT void diff(const ArrayView& a, const ArrayView& out, const DiffOptions& options = {});

/// The shape of `a`, with the axis longer by what is prepended and appended, and shorter by n, down to 0.
OGIVE_EXPORT Shape diff_shape(const ArrayView& a, const DiffOptions& options = {});

OGIVE_EXPORT std::vector<DType> diff_dtypes();

}  // namespace ogive
