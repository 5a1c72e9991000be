#pragma once

// An operation's working memory on the CPU. It comes from the heap, or for a prepared call from the caller.

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <vector>

#include "core/huge_pages.hpp"

namespace ogive::cpu {

template <class T>
std::pmr::vector<T> filled_scratch(std::size_t size, std::pmr::memory_resource* memory, const T& value = {}) {
  std::pmr::vector<T> values(memory);
  values.reserve(size);
  detail::prefer_huge_pages(values.data(), size * sizeof(T));
  values.assign(size, value);
  return values;
}

struct ScratchDeleter {
  std::pmr::memory_resource* memory;
  std::size_t size;

  template <class T>
  void operator()(T* values) const {
    std::pmr::polymorphic_allocator<T>(memory).deallocate(values, size);
  }
};

/// An array that is not initialised, so that the pages which are never used cost nothing.
template <class T>
std::unique_ptr<T[], ScratchDeleter> untouched_scratch(std::size_t size, std::pmr::memory_resource* memory) {
  T* values = std::pmr::polymorphic_allocator<T>(memory).allocate(size);
  detail::prefer_huge_pages(values, size * sizeof(T));
  return {values, {memory, size}};
}

/// Allocates from the heap, and adds up the size of one buffer that could have served every request.
class MeasuredMemory final : public std::pmr::memory_resource {
 public:
  std::size_t bytes() const { return bytes_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    bytes_ += bytes + alignment;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t bytes_ = 0;
};

}  // namespace ogive::cpu
