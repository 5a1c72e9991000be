// The handler through which XLA runs the operators (src/operators/), with its stream and its allocator. It is
// called on XLA's threads, and never touches Python.

#include <algorithm>
#include <utility>

#include "bindings.hpp"
#include "core/text.hpp"
#include "operators/operators.hpp"
#include "xla_interface.hpp"

namespace ogive::python {
namespace {

DType dtype_of_xla(int code) {
  using enum DType;
  static constexpr std::array<std::pair<int, DType>, detail::dtype_count - 1> codes{{{1, boolean},
                                                                                     {2, int8},
                                                                                     {3, int16},
                                                                                     {4, int32},
                                                                                     {5, int64},
                                                                                     {6, uint8},
                                                                                     {7, uint16},
                                                                                     {8, uint32},
                                                                                     {9, uint64},
                                                                                     {10, float16},
                                                                                     {11, float32},
                                                                                     {12, float64},
                                                                                     {15, complex64},
                                                                                     {16, bfloat16},
                                                                                     {18, complex128},
                                                                                     {19, float8_e5m2},
                                                                                     {20, float8_e4m3fn}}};
  const auto* found = std::ranges::find(codes, code, &std::pair<int, DType>::first);
  if (found == codes.end())
    detail::refuse<UnsupportedType>("operator", "arrays of numbers", {"XLA's type ", code});
  return found->second;
}

std::vector<ArrayView> views_of(const xla::Buffers& all, Device device) {
  std::vector<ArrayView> views;
  for (const xla::Buffer* buffer : std::span(all.buffers, all.count)) {
    views.emplace_back(buffer->data, dtype_of_xla(buffer->dtype),
                       Shape(buffer->lengths, buffer->lengths + buffer->rank),
                       ViewOptions{.device = device, .writable = true});
  }
  return views;
}

template <class Value>
const Value& attribute(const xla::Attributes& all, std::string_view name, int kind) {
  for (std::int64_t i = 0; i < all.count; ++i) {
    if (all.kinds[i] == kind && name == std::string_view(all.names[i]->data, all.names[i]->length))
      return *static_cast<const Value*>(all.values[i]);
  }
  detail::refuse("operator", {"the attribute ", name}, "none");
}

template <class T>
std::span<const T> numbers_in(const xla::Attributes& all, std::string_view name) {
  const auto& array = attribute<xla::Array>(all, name, xla::Attributes::array);
  if (dtype_of_xla(array.dtype) != dtype_of<T>) detail::refuse(name, "64-bit numbers", "others");
  return {static_cast<const T*>(array.data), array.count};
}

/// Whether a function of the API succeeded.
bool succeeded(const xla::Api& api, xla::Error* error) {
  xla::OldError ended{{sizeof ended}, error};
  if (error != nullptr) api.destroy_error(&ended);
  return error == nullptr;
}

template <class T>
T ask(const xla::CallFrame& frame, xla::Error* (*function)(xla::Query<T>*)) {
  xla::Query<T> query{{sizeof query}, frame.context};
  if (!succeeded(*frame.api, function(&query))) detail::fail("device: XLA gave no stream on a GPU");
  return query.result;
}

/// Scratch from XLA, which reuses freed memory only in the order of the call's stream.
class XlaMemory final : public std::pmr::memory_resource {
 public:
  explicit XlaMemory(const xla::CallFrame& frame) : frame_(frame) {}
  XlaMemory(const XlaMemory&) = delete;
  XlaMemory& operator=(const XlaMemory&) = delete;
  ~XlaMemory() override {
    for (xla::Release& held : held_) succeeded(*frame_.api, frame_.api->release(&held));
  }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    // XLA refuses to promise more than 16 bytes of alignment, so this asks for room to align in.
    xla::Allocation made{{sizeof made}, frame_.context, bytes + alignment, 1};
    held_.reserve(held_.size() + 1);
    if (!succeeded(*frame_.api, frame_.api->allocate(&made)))
      detail::fail<OutOfDeviceMemory>("device: out of memory while allocating ", bytes, " bytes");
    held_.push_back({{sizeof(xla::Release)}, frame_.context, made.bytes, made.data});
    return std::align(alignment, bytes, made.data, made.bytes);
  }
  void do_deallocate(void* /*memory*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  const xla::CallFrame& frame_;
  std::vector<xla::Release> held_;
};

void execute(const xla::CallFrame& frame, DeviceKind kind) {
  const Device device =
      kind == DeviceKind::cpu ? Device{} : Device{kind, ask(frame, frame.api->device_index)};
  const Queue queue =
      kind == DeviceKind::cpu ? cpu_queue() : open_queue(device, ask(frame, frame.api->stream));
  const auto& name = attribute<xla::Text>(frame.attributes, "name", xla::Attributes::text);
  XlaMemory memory(frame);
  detail::run_operator({name.data, name.length}, queue, memory,
                       {views_of(frame.inputs, device), views_of(frame.outputs, device),
                        numbers_in<std::int64_t>(frame.attributes, "settings"),
                        numbers_in<double>(frame.attributes, "numbers")});
}

template <DeviceKind Kind>
xla::Error* handle(xla::CallFrame* frame) noexcept {
  if (xla::Extension* first = frame->header.extensions;
      first != nullptr && first->type == xla::Extension::metadata) {
    xla::Metadata& metadata = *reinterpret_cast<xla::MetadataRequest*>(first)->metadata;
    const auto running = frame->api != nullptr ? frame->api->version.numbers : xla::oldest_version;
    metadata.version = {{sizeof(xla::Version)}, std::min(running, xla::newest_version)};
    metadata.traits = 0;  // not for XLA's command buffers, which would keep the addresses of freed scratch
    return nullptr;
  }
  const auto report = [&](const std::exception& error, int code) {
    xla::NewError made{{sizeof made}, error.what(), code};
    return frame->api->make_error(&made);
  };
  try {
    execute(*frame, Kind);
    return nullptr;
  } catch (const InvalidArgument& error) {
    return report(error, xla::NewError::invalid_argument);
  } catch (const OutOfDeviceMemory& error) {
    return report(error, xla::NewError::resource_exhausted);
  } catch (const std::exception& error) {
    return report(error, xla::NewError::internal);
  }
}

}  // namespace

void bind_xla_operators(nb::module_& module) {
  module.def(
      "xla_handlers",
      [] {
        nb::dict handlers;
        handlers["cpu"] = nb::capsule(reinterpret_cast<void*>(handle<DeviceKind::cpu>));
        handlers["CUDA"] = nb::capsule(reinterpret_cast<void*>(handle<DeviceKind::cuda>));
        handlers["ROCM"] = nb::capsule(reinterpret_cast<void*>(handle<DeviceKind::hip>));
        return handlers;
      },
      nb::sig("def xla_handlers() -> dict[str, typing.Any]"),
      "A capsule with the handler for each of XLA's platforms.");
}

}  // namespace ogive::python
