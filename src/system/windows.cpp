// system.hpp for Windows.

#include <windows.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <mutex>
#include <system_error>

#include "system/system.hpp"

namespace ogive::detail {
namespace {

HMODULE core_module(DWORD flags) {
  static const wchar_t inside_core = 0;
  HMODULE core = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, &inside_core, &core);
  return core;
}

std::filesystem::path core_path() {
  constexpr DWORD longest_path = 32768;
  std::wstring path(longest_path, L'\0');
  path.resize(GetModuleFileNameW(core_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT), path.data(),
                                 longest_path));
  return path;
}

}  // namespace

LibraryFunction load_beside_core(const std::string& file, const char* function) {
  const auto path = core_path().replace_filename(file);
  if (!std::filesystem::exists(path)) return {};
  // With this flag, the library's own dependencies are first looked for in its folder.
  const HMODULE library = LoadLibraryExW(path.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  const FARPROC address = library != nullptr ? GetProcAddress(library, function) : nullptr;
  if (address == nullptr) {
    const auto error = static_cast<int>(GetLastError());
    return {.library_exists = true, .failure = file + ": " + std::system_category().message(error)};
  }
  return {.library_exists = true, .address = reinterpret_cast<LibraryFunction::Address>(address)};
}

void keep_core_loaded() {
  core_module(GET_MODULE_HANDLE_EX_FLAG_PIN);
}

void call_in_forked_children(void (* /*handler*/)()) {}

int allowed_processors() {
  // A mask covers one group of at most 64 processors. Unless it leaves some out, every group counts.
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) != 0 && allowed != present) {
    return std::max(1, std::popcount(allowed));
  }
  return std::max(1, static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

void prefer_huge_pages(void* /*memory*/, std::size_t /*bytes*/) {}

}  // namespace ogive::detail
