#include "call.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/typing.h>

#include <algorithm>
#include <string>

#include "core/text.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using detail::refuse;

bool on_device(const Operand* operand) {
  return operand->view.device() != Device{};
}

/// An array that came by an exchange protocol has no stream, and cannot allocate results.
bool has_stream(const Operand* operand) {
  return on_device(operand) && !operand->array.type().is(helpers().device_array);
}

const Operand& primary_of(std::span<const Operand* const> operands) {
  if (operands.empty()) throw nb::index_error();
  auto found = std::ranges::find_if(operands, has_stream);
  if (found == operands.end()) found = std::ranges::find_if(operands, on_device);
  return found != operands.end() ? **found : *operands.front();
}

}  // namespace

Call::Call(std::span<const Operand* const> operands, nb::handle device, nb::handle threads)
    : primary_(primary_of(operands)) {
  static const nb::handle cpu = interned("cpu");
  static const nb::handle label = interned("threads");
  const nb::object workers = threads.is_none() ? nb::int_(0) : helpers().positive_int32(label, threads);
  if (on_device(&primary_)) {
    follow_devices(operands, device, workers);
  } else if (device.is_none() && threads.is_none()) {
    static const nb::handle every_core = helpers().queue_on(cpu, 0, 0).release();
    queue_ = nb::borrow(every_core);
    must_wait_ = false;
  } else {
    queue_ =
        helpers().queue_on(device.is_none() ? nb::borrow(cpu) : helpers().device_name(device), 0, workers);
    must_wait_ = !device.is_none();
  }
}

void Call::follow_devices(std::span<const Operand* const> operands, nb::handle device, nb::handle workers) {
  static const nb::handle stream_ordered = interned("stream_ordered");
  static const nb::handle queue = interned("queue");
  const Device place = primary_.view.device();
  const bool is_ordered = nb::cast<bool>(primary_.library.attr(stream_ordered));
  must_wait_ = !is_ordered || !std::ranges::all_of(operands, has_stream);
  if (!device.is_none()) {
    // "cpu" is allowed if no device array has a stream, since the results are then NumPy's.
    const auto named = nb::cast<std::string>(helpers().device_name(device));
    if (named != to_string(place) && named != name(place.kind) && (named != "cpu" || has_stream(&primary_)))
      refuse("device", {to_string(place), ", where ", primary_.name.c_str(), " lies"}, named,
             "move it first");
  }
  for (const Operand* other : operands) {
    if (on_device(other) && other->view.device() != place)
      refuse(other->name.c_str(), {"an array on ", to_string(place)},
             {"one on ", to_string(other->view.device())});
  }
  const auto stream_of = [](const Operand& operand) { return operand.library.attr("stream")(operand.array); };
  for (const Operand* other : operands) {
    const bool shares_stream =
        other->array.is(primary_.array) || (is_ordered && other->library.is(primary_.library));
    if (has_stream(other) && !shares_stream && stream_of(*other).not_equal(stream_of(primary_)))
      refuse(other->name.c_str(), {"the queue or stream of ", primary_.name.c_str()}, "a different one");
  }
  queue_ = primary_.library.attr(queue)(primary_.array, workers);
}

std::pair<nb::object, ArrayView> Call::empty(nb::handle shape, nb::handle dtype) const {
  static const nb::handle method = interned("empty");
  static const nb::handle numpy = nb::module_::import_("numpy").release();
  static const nb::handle numpy_array = nb::object(numpy.attr("ndarray")).release();
  nb::object array = primary_.array.type().is(numpy_array)
                         ? numpy_array(shape, dtype)
                         : primary_.library.attr(method)(primary_.array, shape, dtype);
  ArrayView view = view_to_fill(array);
  return {std::move(array), std::move(view)};
}

void Call::finish(const Event& event) const {
  if (!must_wait_) return;
  const GilReleased unlocked;
  event.wait();
}

void bind_call(nb::module_& module) {
  nb::class_<Call>(
      module, "Call",
      "Chooses the queue for one operation: that of its device arrays if any, else `device`, else the CPU. "
      "Results get the library and device of the operand `primary`.")
      .def(
          "__init__",
          [](Call* self, const std::vector<const Operand*>& operands, nb::handle device, nb::handle threads) {
            new (self) Call(operands, device, threads);
          },
          "operands"_a, "device"_a.none(), "threads"_a.none())
      .def_prop_ro("primary", &Call::primary)
      .def_prop_ro("queue", &Call::queue, nb::sig("def queue(self, /) -> Queue"))
      .def(
          "empty", &Call::empty, "shape"_a, "dtype"_a,
          nb::sig(
              "def empty(self, shape: int | tuple[int, ...], dtype: object) -> tuple[typing.Any, ArrayView]"),
          "Allocates a result, and returns it with a writable view. Once filled, it must pass `as_result`.")
      .def("finish", &Call::finish, "event"_a,
           "Waits for `event`, unless the caller's stream already orders all later use of the arrays.");
}

}  // namespace ogive::python
