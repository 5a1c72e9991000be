#include "support/allocation_limit.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> left = INT64_MAX;
std::atomic<std::int64_t> live = 0;

void* take(std::size_t bytes, std::size_t alignment = alignof(std::max_align_t)) noexcept {
  void* memory = nullptr;
  alignment = std::max(alignment, sizeof(void*));  // the least that posix_memalign takes
  if (--left < 0 || posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0) return nullptr;
  ++live;
  return memory;
}

void* or_throw(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void give_back(void* memory) noexcept {
  if (memory != nullptr) --live;
  std::free(memory);
}

}  // namespace

namespace ogive::test {

AllocationLimit::AllocationLimit(std::int64_t allocations) {
  left = allocations;
}

AllocationLimit::~AllocationLimit() {
  left = INT64_MAX;
}

bool AllocationLimit::ran_out() {
  return left < 0;
}

std::int64_t live_allocations() {
  return live;
}

}  // namespace ogive::test

void* operator new(std::size_t bytes) {
  return or_throw(take(bytes));
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return or_throw(take(bytes, static_cast<std::size_t>(alignment)));
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return take(bytes);
}

void operator delete(void* memory) noexcept {
  give_back(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  give_back(memory);
}

void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  give_back(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  give_back(memory);
}
