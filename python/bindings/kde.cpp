#include "bindings.hpp"

namespace ogive::python {

using namespace nb::literals;

void bind_kde(nb::module_& module) {
  module.def("kde_dtypes", &kde_dtypes);
  module.def("kde_result_dtype", &kde_result_dtype, "samples"_a, "queries"_a);
  module.def(
      "kde",
      [](const Queue& queue, const ArrayView& samples, const ArrayView& queries, const ArrayView& density,
         double bandwidth, const std::optional<ArrayView>& weights, bool log, const Events& after) {
        return kde(queue, samples, queries, density,
                   {.bandwidth = bandwidth, .weights = weights, .log = log, .after = after});
      },
      "queue"_a, "samples"_a, "queries"_a, "density"_a, "bandwidth"_a, "weights"_a = nb::none(),
      "log"_a = false, "after"_a = nb::tuple(), WithoutGil());
}

}  // namespace ogive::python
