#pragma once

// Allocation of large tables on transparent huge pages. With 4 KiB pages, a large table costs a TLB miss for
// nearly every random access, and a page fault for each page when it is first written.

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ogive::detail {

/// Asks the kernel for huge pages. This is only a hint, meant for memory that has not been touched yet.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t page = std::size_t{2} << 20U;
  const std::size_t skipped = (page - reinterpret_cast<std::uintptr_t>(memory) % page) % page;
  if (bytes >= skipped + page)
    madvise(static_cast<std::byte*>(memory) + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
#endif
}

/// An empty vector with `capacity` elements reserved.
template <class T>
std::vector<T> reserve_on_huge_pages(std::size_t capacity) {
  std::vector<T> values;
  values.reserve(capacity);
  prefer_huge_pages(values.data(), capacity * sizeof(T));
  return values;
}

template <class T>
std::vector<T> zeros_on_huge_pages(std::size_t size) {
  std::vector<T> values = reserve_on_huge_pages<T>(size);
  values.resize(size);
  return values;
}

}  // namespace ogive::detail
