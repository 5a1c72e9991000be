// Loads each GPU back end's shared library on first use, from the folder that holds the core library.

#include <array>
#include <mutex>
#include <string>

#include "core/backend.hpp"
#include "core/text.hpp"
#include "ogive/queue.hpp"
#include "system/system.hpp"

namespace ogive {
namespace {

struct Loaded {
  std::once_flag once;
  const detail::BackendModule* module = nullptr;
  std::string failure;
};

const Loaded& load_backend(DeviceKind kind) {
  static std::array<Loaded, 4> all;
  Loaded& loaded = all.at(static_cast<std::size_t>(kind));
  std::call_once(loaded.once, [&] {
    const detail::LibraryFunction entry = detail::load_beside_core(
        detail::concat(OGIVE_LIBRARY_PREFIX "ogive_", name(kind), OGIVE_LIBRARY_SUFFIX),
        "ogive_backend_module");
    if (!entry.library_exists) {
      loaded.failure = detail::concat("Ogive was built without its ", name(kind), " back end");
    } else if (entry.address == nullptr) {
      loaded.failure = detail::concat("its back end did not load: ", entry.failure);
    } else {
      loaded.module = reinterpret_cast<const detail::BackendModule* (*)()>(entry.address)();
    }
  });
  return loaded;
}

}  // namespace

std::vector<Device> devices() {
  std::vector<Device> found{Device{}};
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::sycl, DeviceKind::hip}) {
    const detail::BackendModule* module = load_backend(kind).module;
    const int count = module != nullptr ? module->device_count() : 0;
    for (int index = 0; index < count; ++index) found.push_back({kind, index});
  }
  return found;
}

Queue open_queue(Device device, void* native) {
  if (device.kind == DeviceKind::cpu) return cpu_queue();
  const Loaded& loaded = load_backend(device.kind);
  if (loaded.module == nullptr) {
    detail::fail("device: no device ", to_string(device), ": ", loaded.failure);
  }
  return Queue(loaded.module->open(device.index, native));
}

Device detail::device_of(std::string_view argument, DeviceKind kind, const void* address) {
  const Loaded& loaded = load_backend(kind);
  if (loaded.module == nullptr || loaded.module->device_count() == 0) {
    fail(argument, ": no ", name(kind),
         " device for this array: ", loaded.module == nullptr ? loaded.failure : "the runtime found none");
  }
  const int index = loaded.module->device_of(address);
  if (index < 0) refuse(argument, {"memory of a ", name(kind), " device"}, "an address that none has");
  return {kind, index};
}

}  // namespace ogive
