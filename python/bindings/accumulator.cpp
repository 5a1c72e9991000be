// Binds the accumulator, and the digits in which unrounded sums are saved. Unlike a Histogram, an accumulator
// has no lock, so one thread must use it at a time.

#include "histogram/class/cells.hpp"
#include "samples.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using detail::Accumulator;
using detail::Digits;
using detail::Reduction;

std::vector<Reduction> reductions_for(bool complex) {
  return complex ? std::vector{Reduction::sum, Reduction::imaginary_sum} : std::vector{Reduction::sum};
}

Event add(Accumulator& self, const HistogramArguments& arguments, const std::vector<Axis>& axes) {
  return self.add(detail::planned(arguments.samples.on(axes), false), arguments.samples.options);
}

Event round_into(Accumulator& self, const ArrayView& totals) {
  if (!detail::is_complex(totals.dtype())) return self.round(0, totals);
  self.round(0, detail::part_of(totals, 0));
  return self.round(1, detail::part_of(totals, 1));
}

}  // namespace

void bind_accumulator(nb::module_& module) {
  nb::class_<Digits>(module, "Digits",
                     "Unrounded sums: int32 rows of digits from `first_limb` up, then flags.")
      .def(nb::init<int, ArrayView>(), "first_limb"_a, "rows"_a)
      .def_ro("first_limb", &Digits::first_limb)
      .def_ro("rows", &Digits::rows);
  module.def("digits_of", &detail::HistogramAccess::digits, "histogram"_a, WithoutGil());
  module.def(
      "refine",
      [](Histogram& histogram, const std::vector<Digits>& digits) {
        return detail::HistogramAccess::refine(histogram, digits);
      },
      "histogram"_a, "digits"_a, WithoutGil());

  nb::class_<Accumulator>(module, "Accumulator",
                          "The unrounded sums of real or complex weights in each cell.")
      .def(
          "__init__",
          [](Accumulator* self, const Queue& queue, const Shape& shape, bool complex) {
            new (self) Accumulator(queue, shape, reductions_for(complex));
          },
          "queue"_a, "shape"_a, "complex"_a)
      .def_static(
          "of_digits",
          [](const Queue& queue, const Shape& shape, const std::vector<Digits>& digits) {
            return Accumulator::of_digits(queue, shape, digits, reductions_for(digits.size() == 2));
          },
          "queue"_a, "shape"_a, "digits"_a, WithoutGil())
      .def("add", &add, "arguments"_a, "axes"_a, UntilInterrupted())
      .def("merge", &Accumulator::merge, "other"_a, WithoutGil())
      .def("round", &round_into, "totals"_a, WithoutGil())
      .def(
          "digits",
          [](Accumulator& self) {
            std::vector<Digits> all;
            all.reserve(self.reductions().size());
            for (std::size_t i = 0; i < self.reductions().size(); ++i) all.push_back(self.digits(i));
            return all;
          },
          WithoutGil());
}

}  // namespace ogive::python
