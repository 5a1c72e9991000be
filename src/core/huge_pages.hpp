#pragma once

// Large tables are read at random and written once, so small pages cost them a TLB miss for each access and
// a fault for each 4 KiB.

#include <cstddef>
#include <cstdint>
#include <vector>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace ogive::detail {

/// Only a hint, for memory that has not been touched yet.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t page = std::size_t{2} << 20U;
  const std::size_t skipped = (page - reinterpret_cast<std::uintptr_t>(memory) % page) % page;
  if (bytes >= skipped + page)
    madvise(static_cast<std::byte*>(memory) + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
#endif
}

/// An empty vector with room for `capacity` elements.
template <class T>
std::vector<T> large_room(std::size_t capacity) {
  std::vector<T> values;
  values.reserve(capacity);
  prefer_huge_pages(values.data(), capacity * sizeof(T));
  return values;
}

template <class T>
std::vector<T> large_zeros(std::size_t size) {
  std::vector<T> values = large_room<T>(size);
  values.resize(size);
  return values;
}

}  // namespace ogive::detail
