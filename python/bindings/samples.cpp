// Applies NumPy's conventions for shapes, broadcasting and `axis=` to the operands of a call.

#include "samples.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "core/text.hpp"

namespace ogive::python {
namespace {

using detail::describe;
using detail::refuse;

bool can_broadcast(const Shape& given, const Shape& shape) {
  return given.size() <= shape.size() &&
         std::equal(given.rbegin(), given.rend(), shape.rbegin(),
                    [](std::int64_t own, std::int64_t full) { return own == 1 || own == full; });
}

/// Broadcasts by NumPy's rules, after giving the view `appended` more dimensions at its end.
ArrayView broadcast(const ArrayView& view, const Shape& shape, std::size_t appended = 0) {
  if (view.shape() == shape) return view;
  Shape strides(shape.size());
  const std::size_t first = shape.size() - appended - view.shape().size();
  for (std::size_t i = 0; i < view.shape().size(); ++i)
    strides[first + i] = view.shape()[i] == 1 ? 0 : view.strides()[i];
  return view.restrided(shape, std::move(strides));
}

/// Whether a mask is (H, W) for (H, W, C) images, and does not broadcast as it is.
bool lacks_channels(const Shape& mask, const Shape& shape) {
  return mask.size() >= 2 && mask.size() < shape.size() &&
         std::equal(mask.rbegin(), mask.rend(), shape.rbegin() + 1) && !can_broadcast(mask, shape);
}

/// The shape that the columns of a fill broadcast to together.
Shape common_shape(std::span<const Operand* const> columns) {
  Shape shape = columns.front()->view.shape();
  for (const Operand* column : columns.subspan(1)) {
    const Shape& own = column->view.shape();
    if (own == shape) continue;
    Shape wider = own.size() > shape.size() ? own : shape;
    for (std::size_t i = 1; i <= std::min(own.size(), shape.size()); ++i)
      wider.end()[-i] = shape.end()[-i] == 1 ? own.end()[-i] : shape.end()[-i];
    if (!can_broadcast(own, wider))
      refuse(column->name.c_str(),
             {"the shape of ", columns.front()->name.c_str(), ", ", describe(shape),
              ", or one that broadcasts with it"},
             describe(own));
    shape = std::move(wider);
  }
  return shape;
}

/// The dimensions that `axis=` keeps, followed by those that it reduces. Sets `kept` to the number of the
/// former.
std::vector<int> kept_first(nb::handle axis, int ndim, int& kept) {
  const bool is_list = nb::isinstance<nb::tuple>(axis) || nb::isinstance<nb::list>(axis);
  std::vector<Py_ssize_t> named;
  for (const nb::handle each : is_list ? nb::borrow(axis) : nb::make_tuple(axis)) {
    named.push_back(PyNumber_AsSsize_t(each.ptr(), nullptr));
    if (PyErr_Occurred() == nullptr) continue;
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    refuse<UnsupportedType>("axis", "an integer or a tuple of integers", nb::repr(axis).c_str());
  }
  if (std::ranges::any_of(named, [&](Py_ssize_t each) { return each < -ndim || each >= ndim; })) {
    const std::string message =
        detail::concat("axis: expected dimensions of a ", ndim, "-D array, found ", nb::repr(axis).c_str());
    PyErr_SetString(nb::module_::import_("numpy.exceptions").attr("AxisError").ptr(), message.c_str());
    throw nb::python_error();
  }
  std::vector<int> order(ndim);
  for (int i = 0; i < ndim; ++i) order[i] = i;
  const auto is_kept = [&](int i) {
    return std::ranges::none_of(named, [&](Py_ssize_t each) { return (each + ndim) % ndim == i; });
  };
  std::ranges::sort(order, {}, [&](int i) { return std::pair(!is_kept(i), i); });
  kept = static_cast<int>(std::ranges::count_if(order, is_kept));
  if (kept + std::ssize(named) > ndim) refuse("axis", "each dimension at most once", nb::repr(axis).c_str());
  return order;
}

void permute(ArrayView& view, std::span<const int> order) {
  Shape shape(order.size());
  Shape strides(order.size());
  std::ranges::transform(order, shape.begin(), [&](int i) { return view.shape()[i]; });
  std::ranges::transform(order, strides.begin(), [&](int i) { return view.strides()[i]; });
  view = view.restrided(std::move(shape), std::move(strides));
}

}  // namespace

Samples samples_of(std::span<const Operand* const> columns, const Operand* values, const Operand* weights,
                   const Operand* where, nb::handle axis, bool is_fill) {
  const Operand& lead = *columns.front();
  // Only the columns of a fill make an outer product. Weights of shape (n, 1) beside n samples are a mistake.
  Shape shape = is_fill ? common_shape(columns) : lead.view.shape();
  const auto widen_to = [&](const Operand* operand) {
    if (operand != nullptr && operand->view.shape() != shape && can_broadcast(shape, operand->view.shape()) &&
        (is_fill || operand->view.ndim() > 1))
      shape = operand->view.shape();
  };
  for (const Operand* column : columns) widen_to(column);
  widen_to(values);
  if (is_fill) widen_to(weights);
  Samples samples;
  Selection& selection = samples.options.selection;
  const auto with_nulls = [&](const Operand& operand, std::size_t appended = 0) {
    for (const ArrayView& mask : operand.nulls) selection.nulls.push_back(broadcast(mask, shape, appended));
    return broadcast(operand.view, shape, appended);
  };
  const auto require_shape = [&](const Operand& operand, const char* of) {
    // As in NumPy's functions, one sample does not pair with a row of several.
    const bool must_match = !is_fill && shape.size() == 1 && operand.view.ndim() == 1;
    if (must_match ? operand.view.shape() == shape : can_broadcast(operand.view.shape(), shape)) return;
    refuse(operand.name.c_str(),
           {is_fill ? "the shape of " : "the same shape as ", of, ", ", describe(shape),
            must_match ? "" : ", or one that broadcasts to it"},
           describe(operand.view.shape()));
  };
  samples.columns.reserve(columns.size());
  for (const Operand* column : columns) {
    require_shape(*column, lead.name.c_str());
    samples.columns.push_back(with_nulls(*column));
  }
  if (values != nullptr) {
    require_shape(*values, is_fill ? "the samples" : lead.name.c_str());
    samples.values = with_nulls(*values);
  }
  if (weights != nullptr) {
    require_shape(*weights, is_fill ? "the samples" : lead.name.c_str());
    samples.options.weights = with_nulls(*weights);
    if (weights->view.shape() != shape) samples.unbroadcast_weights = weights->view.shape();
  }
  if (where != nullptr) {
    const bool for_channels = lacks_channels(where->view.shape(), shape);
    if (!for_channels && !can_broadcast(where->view.shape(), shape))
      refuse(where->name.c_str(), {"a shape that broadcasts to ", describe(shape)},
             describe(where->view.shape()));
    // An 8-bit mask, as OpenCV has them, is read in place: any value but 0 is true.
    selection.where = with_nulls(*where, for_channels ? 1 : 0).retyped(DType::boolean);
  }
  if (axis.is_none()) return samples;

  const std::vector<int> order =
      kept_first(axis, static_cast<int>(shape.size()), samples.options.batch_dimensions);
  for (ArrayView& column : samples.columns) permute(column, order);
  for (ArrayView& mask : selection.nulls) permute(mask, order);
  if (samples.values) permute(*samples.values, order);
  if (samples.options.weights) permute(*samples.options.weights, order);
  if (selection.where) permute(*selection.where, order);
  return samples;
}

}  // namespace ogive::python
