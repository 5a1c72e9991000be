// Loads each GPU back end's shared library on first use, from the folder that holds the core library.

#include <dlfcn.h>

#include <array>
#include <filesystem>
#include <mutex>
#include <string>

#include "core/backend.hpp"
#include "core/text.hpp"
#include "ogive/queue.hpp"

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
    Dl_info self{};
    dladdr(&all, &self);
    const auto path = std::filesystem::path(self.dli_fname)
                          .replace_filename(detail::concat("libogive_", name(kind), OGIVE_LIBRARY_SUFFIX));
    if (!std::filesystem::exists(path)) {
      loaded.failure = detail::concat("Ogive was built without its ", name(kind), " back end");
      return;
    }
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? dlsym(library, "ogive_backend_module") : nullptr;
    if (entry == nullptr) {
      loaded.failure = detail::concat("its back end did not load: ", dlerror());
      return;
    }
    loaded.module = reinterpret_cast<const detail::BackendModule* (*)()>(entry)();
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
