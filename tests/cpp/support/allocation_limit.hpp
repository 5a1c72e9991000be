#pragma once

// A program that links allocation_limit.cpp has an operator new that counts, and that can be made to fail.

#include <cstdint>

namespace ogive::test {

/// While one exists, all threads together may allocate so many times, and every later attempt fails.
class AllocationLimit {
 public:
  explicit AllocationLimit(std::int64_t allocations);
  AllocationLimit(const AllocationLimit&) = delete;
  AllocationLimit& operator=(const AllocationLimit&) = delete;
  ~AllocationLimit();

  /// Whether any attempt has failed.
  static bool ran_out();
};

std::int64_t live_allocations();

}  // namespace ogive::test
