#pragma once

// What the core asks of the operating system and its C library. posix.cpp answers for Linux and macOS, and
// windows.cpp for Windows.

#include <cstddef>
#include <string>

#include "ogive/detail/export.hpp"

namespace ogive::detail {

/// The result of looking for a function in a shared library.
struct LibraryFunction {
  using Address = void (*)();

  bool library_exists = false;
  Address address = nullptr;  ///< to be cast to the function's own type; null if the search failed
  std::string failure{};      ///< the system's reason, if the library exists and the search failed
};

/// Loads the shared library named `file` from the folder that holds the core library, for the rest of the
/// process's life, and finds `function` in it.
OGIVE_INTERNAL_EXPORT LibraryFunction load_beside_core(const std::string& file, const char* function);

/// Keeps the core library in memory even if the program unloads it, as it must once it has started a thread.
void keep_core_loaded();

/// Has `handler` called in the child of every later fork. Windows has no forks.
OGIVE_INTERNAL_EXPORT void call_in_forked_children(void (*handler)());

/// The number of processors that this process may run on: at least 1.
int allowed_processors();

/// Asks for huge pages. This is only a hint, meant for memory that has not been touched yet, and only Linux
/// takes it.
OGIVE_INTERNAL_EXPORT void prefer_huge_pages(void* memory, std::size_t bytes);

}  // namespace ogive::detail
