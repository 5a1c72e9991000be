#include <cstdint>

#include "bindings.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

/// Raises a built-in exception that has the parts of the message as attributes, as those of _errors.py do.
void raise_refusal(nb::handle type, const InvalidArgument& error) {
  const nb::object raised = type(error.what());
  if (const Refusal* refusal = error.refusal()) {
    raised.attr("argument") = refusal->argument;
    raised.attr("reason") = refusal->reason;
    raised.attr("expected") = refusal->expected;
    raised.attr("found") = refusal->found;
  }
  PyErr_SetObject(type.ptr(), raised.ptr());
}

void bind_errors(nb::module_& module) {
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const UnsupportedType& error) {
      raise_refusal(PyExc_TypeError, error);
    } catch (const InvalidArgument& error) {
      raise_refusal(PyExc_ValueError, error);
    } catch (const OutOfDeviceMemory& error) {
      PyErr_SetString(PyExc_MemoryError, error.what());
    } catch (const std::bad_alloc&) {
      PyErr_SetString(PyExc_MemoryError, "cpu: out of memory");
    }
  });
}

Queue make_queue(std::string_view name, std::uintptr_t native, int threads) {
  const Device device = parse_device(name);
  Queue on_cpu = cpu_queue(threads);
  if (device == Device{}) return on_cpu;
  const GilReleased unlocked;
  return open_queue(device, reinterpret_cast<void*>(native));  // NOLINT(performance-no-int-to-ptr)
}

void bind_queues(nb::module_& module) {
  nb::class_<Event>(module, "Event", "The end of one operation.")
      .def("ready", &Event::ready, "Whether the work has ended.")
      .def("wait", &Event::wait, WithoutGil(),
           "Block until the work has ended, and raise any error in the data.");
  nb::class_<Queue>(module, "Queue",
                    "Where work runs. `native` is the address of a stream or of a sycl::queue.")
      .def(
          "__init__",
          [](Queue* self, std::string_view device, std::uintptr_t native, int threads) {
            new (self) Queue(make_queue(device, native, threads));
          },
          "device"_a = "cpu", "native"_a = 0, "threads"_a = 0)
      .def_prop_ro("device", [](const Queue& queue) { return to_string(queue.device()); })
      .def("allocate", &Queue::allocate, "dtype"_a, "shape"_a, WithoutGil())
      .def("copy", &Queue::copy, "source"_a, "target"_a, "after"_a = nb::tuple(), WithoutGil());
  module.def(
      "devices",
      [] {
        std::vector<std::string> names;
        for (const Device device : devices()) names.push_back(to_string(device));
        return names;
      },
      WithoutGil(), "The devices that `device=` can name: 'cpu', then 'cuda:0', 'sycl:0' and so on.");
}

}  // namespace
}  // namespace ogive::python

NB_MODULE(_core, module) {
  ogive::python::nb::set_leak_warnings(false);  // the library never prints
  ogive::python::bind_errors(module);
  ogive::python::bind_arrays(module);
  ogive::python::bind_queues(module);
  ogive::python::bind_checks(module);
  ogive::python::bind_axis(module);
  ogive::python::bind_dictionary(module);
  ogive::python::bind_histogram(module);
  ogive::python::bind_operand(module);
  ogive::python::bind_cache_key(module);
  ogive::python::bind_call(module);
  ogive::python::bind_histogram_arguments(module);
  ogive::python::bind_histogram_class(module);
  ogive::python::bind_accumulator(module);
  ogive::python::bind_quantile(module);
  ogive::python::bind_statistics(module);
  ogive::python::bind_kde(module);
  ogive::python::bind_adjacent_difference(module);
  ogive::python::bind_diff(module);
  ogive::python::bind_tensor_operators(module);
  ogive::python::bind_xla_operators(module);
}
