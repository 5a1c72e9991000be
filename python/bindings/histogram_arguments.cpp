// Binds HistogramArguments, with the methods that run a call of a histogram function or bincount.

#include <nanobind/typing.h>

#include <algorithm>
#include <array>
#include <string>

#include "core/text.hpp"
#include "samples.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

/// The module's functions that list these dtypes.
nb::handle weight_dtypes_function;
nb::handle mask_dtypes_function;

/// Cells that are on a GPU join a fill's operands, so that its Call uploads host arrays and refuses another
/// GPU's.
void include_cells(std::vector<const Operand*>& operands, const Operand& cells) {
  const auto lead =
      std::ranges::find_if(operands, [](const Operand* each) { return each->view.device() != Device{}; });
  if (cells.view.device() != Device{} &&
      (lead == operands.end() || (*lead)->view.device() != cells.view.device()))
    operands.insert(operands.begin(), &cells);
}

HistogramArguments arguments_of(const nb::list& columns, nb::handle weights, nb::handle axis,
                                nb::handle where, const Operand* out, nb::handle device, nb::handle threads,
                                const Operand* cells, const Operand* values) {
  static const nb::handle weights_name = interned("weights");
  static const nb::handle where_name = interned("where");
  std::vector<const Operand*> operands;
  operands.reserve(columns.size() + 4);
  for (const nb::handle column : columns) operands.push_back(nb::cast<const Operand*>(column));
  if (operands.empty()) throw nb::index_error();
  const auto add = [&](std::optional<Operand>& operand, nb::handle name, nb::handle array,
                       nb::handle dtypes) {
    if (array.is_none()) return static_cast<const Operand*>(nullptr);
    if (nb::isinstance<Operand>(array)) return operands.emplace_back(nb::cast<const Operand*>(array));
    return operands.emplace_back(
        &operand.emplace(operand_of(nb::borrow<nb::str>(name), array, dtypes, true)));
  };
  std::array<std::optional<Operand>, 2> others;
  const Operand* factors = add(others[0], weights_name, weights, weight_dtypes_function);
  const Operand* condition = add(others[1], where_name, where, mask_dtypes_function);
  Samples samples = samples_of(std::span(operands).first(columns.size()), values, factors, condition, axis,
                               cells != nullptr);
  if (values != nullptr) operands.push_back(values);
  if (out != nullptr) operands.push_back(out);
  if (cells != nullptr) include_cells(operands, *cells);
  return {columns, out != nullptr ? std::optional(*out) : std::nullopt, std::move(samples),
          Call(operands, device, threads)};
}

Shape result_shape(const HistogramArguments& self, const Shape& bins) {
  const Shape& shape = self.samples.columns[0].shape();
  return histogram_shape({shape.begin(), shape.begin() + self.samples.options.batch_dimensions}, bins);
}

/// `wide_counts` makes counts float64, and `wide_sums` makes float sums 64-bit.
DType result_dtype(const HistogramArguments& self, bool wide_counts, bool wide_sums) {
  const std::optional<ArrayView>& weights = self.samples.options.weights;
  if (!weights) return wide_counts ? DType::float64 : DType::int64;
  const DType sums = sum_dtype(weights->dtype());
  if (wide_sums && sums == DType::float32) return DType::float64;
  return wide_sums && sums == DType::complex64 ? DType::complex128 : sums;
}

nb::handle in_numpy(DType dtype) {
  static std::array<nb::handle, detail::dtype_count> known;
  nb::handle& found = known.at(static_cast<std::size_t>(dtype));
  if (!found.is_valid()) found = nb::module_::import_("numpy").attr("dtype")(name(dtype)).release();
  return found;
}

/// Calls `operation(queue, totals, options)` on `out` or a new result, and returns that array.
template <class Operation>
nb::any run(HistogramArguments& self, const Shape& shape, DType dtype, Operation operation) {
  if (self.out && self.out->view.shape() != shape)
    detail::refuse("out", {"shape ", detail::describe(shape)}, detail::describe(self.out->view.shape()));
  if (self.out) self.out->library.attr("mark_written")(self.out->array);
  const auto [totals, view] = self.out ? std::pair(self.out->array, self.out->view)
                                       : self.call.empty(as_tuple(shape), in_numpy(dtype));
  const auto& queue = nb::cast<const Queue&>(self.call.queue());
  HistogramOptions& options = self.samples.options;
  options.accumulate = self.out.has_value();
  Event done;
  {
    const GilReleased unlocked;
    {
      const PollingSignals polling;
      done = operation(queue, view, options);
    }
    // The device detects the overflow of an integer sum, and waiting raises it.
    if (options.weights && (view.dtype() == DType::int64 || view.dtype() == DType::uint64)) done.wait();
  }
  self.call.finish(done);
  return nb::borrow<nb::any>(totals);
}

nb::any run_histogram(HistogramArguments& self, const std::vector<Axis>& axes, bool wide) {
  Shape bins(axes.size());
  std::ranges::transform(axes, bins.begin(), &Axis::bins);
  return run(self, result_shape(self, bins), result_dtype(self, wide, wide),
             [&](const Queue& queue, const ArrayView& totals, const HistogramOptions& options) {
               return histogramdd(queue, self.samples.on(axes), totals, options);
             });
}

std::int64_t needed_length(const HistogramArguments& self) {
  const auto& queue = nb::cast<const Queue&>(self.call.queue());
  const GilReleased unlocked;
  const PollingSignals polling;
  return bincount_length(queue, self.samples.columns[0], {self.samples.options.selection});
}

nb::any run_bincount(HistogramArguments& self, std::int64_t length) {
  const ArrayView& x = self.samples.columns[0];
  if (const std::optional<Shape>& own = self.samples.unbroadcast_weights)
    detail::refuse(
        "weights",
        {"the same shape as x, ", detail::describe(nb::cast<const Operand&>(self.columns[0]).view.shape())},
        detail::describe(*own));
  length = std::max(length, needed_length(self));
  if (self.out && self.out->view.ndim() > 0) length = std::max(length, self.out->view.shape().back());
  Shape shape = result_shape(self, {std::max<std::int64_t>(length, 1)});
  shape.back() = length;
  return run(self, shape, result_dtype(self, false, true),
             [&](const Queue& queue, const ArrayView& totals, const HistogramOptions& options) {
               return bincount(queue, x, length, totals, options);
             });
}

nb::bytes dtype_codes(const HistogramArguments& self) {
  std::string codes;
  for (const ArrayView& column : self.samples.columns) codes += static_cast<char>(column.dtype());
  return nb::bytes(codes.data(), codes.size());
}

}  // namespace

void bind_histogram_arguments(nb::module_& module) {
  module.def("mask_dtypes", [] { return std::vector{DType::boolean, DType::uint8}; });
  weight_dtypes_function = nb::object(module.attr("weight_dtypes")).release();
  mask_dtypes_function = nb::object(module.attr("mask_dtypes")).release();
  nb::class_<HistogramArguments>(module, "HistogramArguments",
                                 "The arrays of one call of a histogram function or `bincount`, with methods "
                                 "that run the call. A fill gives "
                                 "`cells`, an array that lies where the histogram's cells do.")
      .def(
          "__init__",
          [](HistogramArguments* self, const nb::typed<nb::list, Operand>& columns, nb::handle weights,
             nb::handle axis, nb::handle where, const Operand* out, nb::handle device, nb::handle threads,
             const Operand* cells, const Operand* values) {
            new (self) HistogramArguments(
                arguments_of(columns, weights, axis, where, out, device, threads, cells, values));
          },
          "columns"_a, "weights"_a.none(), "axis"_a.none(), "where"_a.none(), "out"_a.none(),
          "device"_a.none(), "threads"_a.none(), "cells"_a.none() = nb::none(),
          "values"_a.none() = nb::none())
      .def_prop_ro(
          "columns",
          [](const HistogramArguments& self) { return nb::typed<nb::list, Operand>(self.columns); },
          "The samples for each axis, as they were given.")
      .def_prop_ro(
          "views", [](const HistogramArguments& self) { return self.samples.columns; },
          "A view of each column, with the dimensions that `axis=` does not reduce first.")
      .def_prop_ro(
          "selection", [](const HistogramArguments& self) { return self.samples.options.selection; },
          "The samples where `where` is true and no argument is masked.")
      .def_prop_ro("weighted",
                   [](const HistogramArguments& self) { return self.samples.options.weights.has_value(); })
      .def_prop_ro("weight_dtype",
                   [](const HistogramArguments& self) {
                     const std::optional<ArrayView>& weights = self.samples.options.weights;
                     return weights ? std::optional(weights->dtype()) : std::nullopt;
                   })
      .def_prop_ro("dtypes", &dtype_codes, "The value of each column's DType.")
      .def_ro("call", &HistogramArguments::call)
      .def_prop_ro(
          "queue", [](const HistogramArguments& self) { return self.call.queue(); },
          nb::sig("def queue(self, /) -> Queue"))
      .def(
          "result_shape",
          [](const HistogramArguments& self, const Shape& bins) {
            return as_tuple(result_shape(self, bins));
          },
          "bins"_a, "Refuses a result that is too large to hold.")
      .def(
          "result_dtype",
          [](const HistogramArguments& self, bool wide) {
            return nb::borrow<nb::any>(in_numpy(result_dtype(self, wide, wide)));
          },
          "wide"_a, "NumPy's dtype of the totals. `wide` makes counts float64, and float sums 64-bit.")
      .def("histogram", &run_histogram, "axes"_a, "wide"_a,
           "The totals, in `out` or in a new array of `result_dtype`.")
      .def("bincount_length", &needed_length)
      .def("bincount", &run_bincount, "minlength"_a);
}

}  // namespace ogive::python
