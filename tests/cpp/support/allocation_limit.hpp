#pragma once

// A program that links ration.cpp has an operator new that counts, and that can be made to fail.

#include <cstdint>

namespace ogive::test {

/// While one exists, all threads together may allocate so many times, and every later attempt fails.
class Ration {
 public:
  explicit Ration(std::int64_t allocations);
  Ration(const Ration&) = delete;
  Ration& operator=(const Ration&) = delete;
  ~Ration();

  /// Whether any attempt has failed.
  static bool ran_out();
};

std::int64_t live_allocations();

}  // namespace ogive::test
