#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "ogive/array_view.hpp"
#include "ogive/detail/export.hpp"
#include "ogive/queue.hpp"

/// Argument checks for functions that launch kernels. Each takes one named array, `{"out", out}`, or a list,
/// `{{"x", x}, {"weights", weights}}`, and skips empty optionals. A failed check throws InvalidArgument
/// (UnsupportedType for a dtype) that names the argument, what was expected and what was found.
namespace ogive::check {

/// An array and its name in error messages. Holds references to both, so it must not outlive the call.
struct Argument {
  Argument(std::string_view label, const ArrayView& view) : name(label), array(&view) {}
  template <std::same_as<ArrayView> View>
  Argument(std::string_view label, const std::optional<View>& view)
      : name(label), array(view ? &*view : nullptr) {}

  std::string_view name;
  const ArrayView* array;
};

/// A list of named arrays, without the empty optionals.
class Arguments {
 public:
  Arguments() = default;
  Arguments(std::string_view label, const ArrayView& view) : present_{{label, view}} {}
  template <std::same_as<ArrayView> View>
  Arguments(std::string_view label, const std::optional<View>& view) {
    add({label, view});
  }
  Arguments(std::initializer_list<Argument> list) {
    for (const Argument& argument : list) add(argument);
  }

  void add(const Argument& argument) {
    if (argument.array != nullptr) present_.push_back(argument);
  }
  auto begin() const { return present_.begin(); }
  auto end() const { return present_.end(); }

 private:
  std::vector<Argument> present_;
};

/// Each array is writable, and its strides show that no two of its elements share a byte.
OGIVE_EXPORT void writable(const Arguments& arrays);
OGIVE_EXPORT void c_contiguous(const Arguments& arrays);
OGIVE_EXPORT void on_device(const Queue& queue, const Arguments& arrays);
/// Each array is on the queue's device or on the host. Ogive's operations copy host arrays in blocks.
OGIVE_EXPORT void on_device_or_host(const Queue& queue, const Arguments& arrays);
OGIVE_EXPORT void ndim(const Arguments& arrays, int dimensions);
OGIVE_EXPORT void max_ndim(const Arguments& arrays, int dimensions);
OGIVE_EXPORT void min_size(const Arguments& arrays, std::int64_t elements);
OGIVE_EXPORT void size(const Arguments& arrays, std::int64_t elements);
OGIVE_EXPORT void dtype(const Arguments& arrays, DType expected);
OGIVE_EXPORT void same_dtype(const Arguments& arrays);
OGIVE_EXPORT void same_size(const Arguments& arrays);

/// Whether two views may share a byte. The answer is exact if each has a single stride, as every 1-D or
/// contiguous view does. Any other view is treated as covering its whole address range.
OGIVE_EXPORT bool may_overlap(const ArrayView& a, const ArrayView& b);

/// No output overlaps an input or another output.
OGIVE_EXPORT void no_overlap(const Arguments& inputs, const Arguments& outputs);

/// The checks that a simple kernel needs: every array is on the queue's device, C-contiguous, aligned and in
/// native byte order, and the outputs are writable and overlap no other array.
OGIVE_EXPORT void common(const Queue& queue, const Arguments& inputs, const Arguments& outputs);

}  // namespace ogive::check
