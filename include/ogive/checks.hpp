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

/// Argument checks for the entry point of a kernel. Each takes one array, `{"out", out}`, or a list,
/// `{{"x", x}, {"weights", weights}}`, in which an absent optional array passes. Each throws InvalidArgument
/// (UnsupportedType for a dtype) that names the argument, what was expected and what was found.
namespace ogive::check {

/// An array and the name it has in messages. It refers to both, so it should not outlive the call.
struct Argument {
  Argument(std::string_view label, const ArrayView& view) : name(label), array(&view) {}
  template <std::same_as<ArrayView> View>
  Argument(std::string_view label, const std::optional<View>& view)
      : name(label), array(view ? &*view : nullptr) {}

  std::string_view name;
  const ArrayView* array;
};

/// The arguments of a list that are present.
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

/// Writable, and with no two elements that may share a byte.
OGIVE_EXPORT void writable(const Arguments& arrays);
OGIVE_EXPORT void c_contiguous(const Arguments& arrays);
OGIVE_EXPORT void on_device(const Queue& queue, const Arguments& arrays);
/// On the queue's device, or on the host, from where Ogive's own operations stream it.
OGIVE_EXPORT void on_device_or_host(const Queue& queue, const Arguments& arrays);
OGIVE_EXPORT void ndim(const Arguments& arrays, int dimensions);
OGIVE_EXPORT void max_ndim(const Arguments& arrays, int dimensions);
OGIVE_EXPORT void min_size(const Arguments& arrays, std::int64_t elements);
OGIVE_EXPORT void size(const Arguments& arrays, std::int64_t elements);
OGIVE_EXPORT void dtype(const Arguments& arrays, DType expected);
OGIVE_EXPORT void same_dtype(const Arguments& arrays);
OGIVE_EXPORT void same_size(const Arguments& arrays);

/// Whether two views may share a byte. Exact when each is one strided run, as every 1-D or contiguous
/// view is; otherwise true whenever their address ranges meet.
OGIVE_EXPORT bool may_overlap(const ArrayView& a, const ArrayView& b);

/// No output overlaps an input or another output.
OGIVE_EXPORT void no_overlap(const Arguments& inputs, const Arguments& outputs);

/// All are on the queue's device, C-contiguous, aligned and in native byte order; outputs are writable and
/// overlap nothing.
OGIVE_EXPORT void common(const Queue& queue, const Arguments& inputs, const Arguments& outputs);

}  // namespace ogive::check
