// system.hpp for Linux and macOS.

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <thread>

#include "system/system.hpp"

namespace ogive::detail {
namespace {

const char* core_path() {
  static const char inside_core = 0;
  Dl_info core{};
  dladdr(&inside_core, &core);
  return core.dli_fname;
}

}  // namespace

LibraryFunction load_beside_core(const std::string& file, const char* function) {
  const auto path = std::filesystem::path(core_path()).replace_filename(file);
  if (!std::filesystem::exists(path)) return {};
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = library != nullptr ? dlsym(library, function) : nullptr;
  if (address == nullptr) return {.library_exists = true, .failure = dlerror()};
  return {.library_exists = true, .address = reinterpret_cast<LibraryFunction::Address>(address)};
}

void keep_core_loaded() {
#if defined(__APPLE__)  // elsewhere the linker's `-z nodelete` has seen to it
  dlopen(core_path(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

void call_in_forked_children(void (*handler)()) {
  pthread_atfork(nullptr, nullptr, handler);
}

int allowed_processors() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t page = std::size_t{2} << 20U;
  const std::size_t skipped = (page - reinterpret_cast<std::uintptr_t>(memory) % page) % page;
  if (bytes >= skipped + page)
    madvise(static_cast<std::byte*>(memory) + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
#endif
}

}  // namespace ogive::detail
