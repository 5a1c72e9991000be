// Runs the operators (src/operators/) on PyTorch's tensors, with its stream and its allocator.

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "core/backend.hpp"
#include "core/text.hpp"
#include "exchange.hpp"
#include "operators/operators.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;

/// What `use_tensors` was given. The references are never released.
struct Tensors {
  nb::handle kind;
  const ExchangeFunctions* exchange = nullptr;
  nb::handle int64;
  nb::handle float32;
  nb::handle float64;
} tensors;

/// Scratch from the framework, which reuses freed memory only in the order of the current stream.
class TensorMemory final : public std::pmr::memory_resource {
 public:
  explicit TensorMemory(Device device) : device_(device) {}

 private:
  using Held = std::unique_ptr<ManagedTensor, void (*)(ManagedTensor*)>;

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    auto length = static_cast<std::int64_t>(std::max<std::size_t>(bytes, 1));
    nb::dlpack::dltensor like{
        nullptr, {dlpack_type_of(device_.kind), device_.index}, 1, nb::dtype<std::uint8_t>(), &length};
    ManagedTensor* made = nullptr;
    std::string error;
    const auto report = [](void* text, const char*, const char* message) {
      *static_cast<std::string*>(text) = message;
    };
    held_.reserve(held_.size() + 1);
    if (tensors.exchange->allocate(&like, &made, &error, report) != 0)
      detail::fail<OutOfDeviceMemory>(to_string(device_), ": ", error);
    held_.emplace_back(made, made->release);
    return static_cast<std::byte*>(made->tensor.data) + made->tensor.byte_offset;
  }
  void do_deallocate(void* /*memory*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Device device_;
  std::vector<Held> held_;
};

void* current_stream(Device device) {
  void* stream = nullptr;
  if (tensors.exchange->current_stream(dlpack_type_of(device.kind), device.index, &stream) != 0)
    throw nb::python_error();
  return stream;
}

Queue current_queue(Device device) {
  if (device == Device{}) return cpu_queue();
  // Most calls use the stream of the last. A queue holds only its address, and the GIL guards these.
  static void* last_stream = nullptr;
  static Queue& last = *new Queue(cpu_queue());
  void* stream = current_stream(device);
  if (last.device() != device || stream != last_stream) last = open_queue(device, stream);
  last_stream = stream;
  return last;
}

/// A tensor whose storage was freed has its offset as its address.
std::optional<ArrayView> try_view_of_input(nb::handle tensor) {
  static const nb::handle storage_offset = interned("storage_offset");
  std::optional<ArrayView> view = try_view_by_exchange(*tensors.exchange, tensor);
  const bool is_freed = view && view->size() > 0 &&
                        reinterpret_cast<std::uintptr_t>(view->data()) <=
                            nb::cast<std::uintptr_t>(tensor.attr(storage_offset)()) * size_of(view->dtype());
  return is_freed ? std::nullopt : view;
}

void run_on_tensors(std::string_view name, const nb::list& inputs, const nb::list& outputs,
                    const std::vector<std::int64_t>& settings, const std::vector<double>& numbers) {
  std::vector<ArrayView> views;
  for (const nb::list& list : {inputs, outputs}) {
    for (const nb::handle tensor : list) {
      std::optional<ArrayView> view = try_view_of_input(tensor);
      if (!view)
        detail::refuse<UnsupportedType>(name, "dense tensors of numbers, with memory on the CPU or a GPU",
                                        nb::str(tensor.attr("type")()).c_str());
      const Device device = views.emplace_back(std::move(*view)).device();
      if (device != views[0].device())
        detail::refuse(name, {"tensors that are all on ", to_string(views[0].device())},
                       {"one on ", to_string(device)});
    }
  }
  const Queue queue = current_queue(views.at(0).device());
  TensorMemory memory(queue.device());
  const GilReleased unlocked;
  const detail::Interruptible polling(queue.device() == Device{} ? poll_signals : nullptr);
  detail::run_operator(
      name, queue, memory,
      {std::span(views).first(inputs.size()), std::span(views).subspan(inputs.size()), settings, numbers});
}

/// The two Python numbers in a tuple or list, if they are a valid range.
std::optional<std::array<double, 2>> limits_in(nb::handle range) {
  if ((!PyTuple_CheckExact(range.ptr()) && !PyList_CheckExact(range.ptr())) || nb::len(range) != 2)
    return std::nullopt;
  std::array<double, 2> limits{};
  for (const std::size_t i : {0, 1}) {
    const nb::handle limit = PySequence_Fast_GET_ITEM(range.ptr(), i);
    const bool is_integer = PyLong_CheckExact(limit.ptr());
    if (!(is_integer || PyFloat_CheckExact(limit.ptr())) || !nb::try_cast(limit, limits.at(i)) ||
        (is_integer && std::abs(limits.at(i)) >= 0x1p53))
      return std::nullopt;
  }
  return std::isfinite(limits[1] - limits[0]) && limits[0] < limits[1] ? std::optional(limits) : std::nullopt;
}

/// Whether the histogram operator gives the edges of the plain function, which are NumPy's. For an automatic
/// range, that also needs them to increase.
bool has_plain_edges(DType dtype, std::int64_t bins, nb::handle range) {
  if (!is_floating(dtype) || dtype == DType::float16 || bins < 1) return false;
  if (range.is_none()) return true;
  const auto limits = limits_in(range);
  if (!limits) return false;
  // Bins that are several steps of float32 wide, so that no two edges are rounded together.
  const double reach = std::max(std::abs(limits->front()), std::abs(limits->back()));
  return reach > 0x1p-60 && reach < 0x1p60 &&
         (limits->back() - limits->front()) / static_cast<double>(bins) > reach * 0x1p-20;
}

template <class Real>
bool increase(const Queue& queue, const ArrayView& edges) {
  std::vector<Real> copy(edges.size());
  queue.copy(edges, copy).wait();
  return std::isfinite(copy.back() - copy.front()) &&
         std::ranges::adjacent_find(copy, std::not_fn(std::less{})) == copy.end();
}

/// With no `dtype` it has that of `like`, which PyTorch parses faster.
nb::object new_tensor(nb::handle like, std::int64_t length, nb::handle dtype) {
  static const nb::handle method = interned("new_empty");
  static const nb::handle keywords = nb::make_tuple(interned("dtype")).release();
  const nb::int_ size(length);
  const std::array arguments{like.ptr(), size.ptr(), dtype.ptr()};
  PyObject* made = PyObject_VectorcallMethod(method.ptr(), arguments.data(), 2,
                                             dtype.is_valid() ? keywords.ptr() : nullptr);
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

nb::object try_histogram(nb::handle x, nb::handle given_bins, nb::handle range, bool as_plain) {
  static const nb::handle is_negated = interned("is_neg");
  std::int64_t bins = 0;
  if (!x.type().is(tensors.kind) || !PyLong_CheckExact(given_bins.ptr()) || !nb::try_cast(given_bins, bins) ||
      bins < 1 || bins > detail::small_call_bins)
    return nb::none();
  const std::optional<ArrayView> samples = try_view_of_input(x);
  const auto limits = limits_in(range);
  if (!samples || samples->device() == Device{} || samples->size() == 0 ||
      samples->size() > detail::small_call_samples || detail::is_complex(samples->dtype()) ||
      (!limits && !range.is_none()) || (as_plain && !has_plain_edges(samples->dtype(), bins, range)) ||
      x.attr(is_negated)().is(Py_True))
    return nb::none();
  const Queue queue = current_queue(samples->device());
  try {
    if (as_plain) detail::backend_of(queue).refuse_capture();
  } catch (const DeviceError&) {
    return nb::none();  // so that the plain function refuses it by the name of its argument
  }

  const bool in_float32 = is_floating(samples->dtype()) && samples->dtype() != DType::float64;
  const nb::object counts = new_tensor(x, bins, tensors.int64);
  const bool in_own_dtype = samples->dtype() == DType::float32 || samples->dtype() == DType::float64;
  const nb::object edges = new_tensor(x, bins + 1,
                                      in_own_dtype ? nb::handle()
                                      : in_float32 ? tensors.float32
                                                   : tensors.float64);
  std::optional<ArrayView> counts_view = try_view_by_exchange(*tensors.exchange, counts);
  std::optional<ArrayView> edges_view = try_view_by_exchange(*tensors.exchange, edges);
  if (!counts_view || !edges_view) return nb::none();  // a mode of PyTorch's made tensors with no memory
  const std::array outputs{std::move(*counts_view), std::move(*edges_view)};
  const std::array<std::int64_t, 7> settings{samples->ndim(), -1, 1, bins, limits ? 0 : 1, 0, 0};
  TensorMemory memory(queue.device());
  // This keeps the GIL, since a launch takes less time than taking that back can.
  detail::run_operator("histogram", queue, memory,
                       {{&*samples, 1}, outputs, settings, limits.value_or(std::array<double, 2>{})});
  if (as_plain && !limits) {
    bool are_plain = false;
    {
      const GilReleased unlocked;
      are_plain = (in_float32 ? increase<float> : increase<double>)(queue, outputs[1]);
    }
    if (!are_plain) return nb::none();
  }
  return nb::make_tuple(counts, edges);
}

}  // namespace

void bind_tensor_operators(nb::module_& module) {
  module.def(
      "use_tensors",
      [](nb::handle kind, nb::handle int64, nb::handle float32, nb::handle float64) {
        const ExchangeFunctions* exchange = exchange_functions_of(kind);
        if (exchange != nullptr)
          tensors = {kind.inc_ref(), exchange, int64.inc_ref(), float32.inc_ref(), float64.inc_ref()};
        return exchange != nullptr;
      },
      "kind"_a, "int64"_a, "float32"_a, "float64"_a,
      "Gives the class of tensors and three of its dtypes. Returns False if it lacks DLPack's C functions.");
  module.def(
      "run_on_tensors",
      [](std::string_view name, const nb::typed<nb::list, nb::any>& inputs,
         const nb::typed<nb::list, nb::any>& outputs, const std::vector<std::int64_t>& settings,
         const std::vector<double>& numbers) {
        if (tensors.exchange == nullptr) detail::fail("run_on_tensors: use_tensors must come first");
        run_on_tensors(name, inputs, outputs, settings, numbers);
      },
      "name"_a, "inputs"_a, "outputs"_a, "settings"_a, "numbers"_a);
  module.def(
      "current_tensor_stream",
      [](std::string_view device) {
        if (tensors.exchange == nullptr) detail::fail("current_tensor_stream: use_tensors must come first");
        return reinterpret_cast<std::uintptr_t>(current_stream(parse_device(device)));
      },
      "device"_a);
  module.def("has_plain_edges", &has_plain_edges, "dtype"_a, "bins"_a, "range"_a.none());
  module.attr("SMALL_CALL_SAMPLES") = detail::small_call_samples;
  module.attr("SMALL_CALL_BINS") = detail::small_call_bins;
  module.def("try_tensor_histogram", &try_histogram, "x"_a.none(), "bins"_a.none(), "range"_a.none(),
             "as_plain"_a,
             nb::sig("def try_tensor_histogram(x: object, bins: object, range: object, as_plain: bool) -> "
                     "tuple[typing.Any, typing.Any] | None"),
             "The whole of a small call for counts in even bins on a GPU, or None for any other. `as_plain` "
             "also gives "
             "None unless the results are those of the plain function.");
}

}  // namespace ogive::python
