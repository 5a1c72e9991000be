#include "bindings.hpp"
#include "difference/diff_mask.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using OptionalView = std::optional<ArrayView>;

void bind_call(nb::module_& module, const char* name,
               Event (*call)(const Queue&, const ArrayView&, const ArrayView&, const DiffOptions&)) {
  module.def(
      name,
      [call](const Queue& queue, const ArrayView& a, const ArrayView& out, std::int64_t n, int axis,
             const OptionalView& prepend, const OptionalView& append,
             const Events& after) { return call(queue, a, out, {n, axis, prepend, append, after}); },
      "queue"_a, "a"_a, "out"_a, "n"_a = 1, "axis"_a = -1, "prepend"_a = nb::none(), "append"_a = nb::none(),
      "after"_a = nb::tuple(), WithoutGil());
}

}  // namespace

void bind_diff(nb::module_& module) {
  module.def("diff_dtypes", &diff_dtypes);
  module.def(
      "diff_shape",
      [](const ArrayView& a, std::int64_t n, int axis, const OptionalView& prepend,
         const OptionalView& append) { return as_tuple(diff_shape(a, {n, axis, prepend, append})); },
      "a"_a, "n"_a = 1, "axis"_a = -1, "prepend"_a = nb::none(), "append"_a = nb::none());
  bind_call(module, "diff", &diff);
  bind_call(module, "diff_mask", &detail::diff_mask);
}

}  // namespace ogive::python
