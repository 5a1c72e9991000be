#pragma once

// Allocation of large tables on transparent huge pages. With 4 KiB pages, a large table costs a TLB miss for
// nearly every random access, and a page fault for each page when it is first written.

#include <cstddef>
#include <vector>

#include "system/system.hpp"

namespace ogive::detail {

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
