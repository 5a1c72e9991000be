#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "ogive/ogive.hpp"
#include "support/oracle.hpp"

namespace ogive::test {

/// How a test array lies in memory.
struct Placement {
  int offset = 0;    ///< elements past a 64-byte boundary
  int step = 1;      ///< elements from one to the next, of either sign
  bool odd = false;  ///< at an odd address
  bool swapped = false;
  bool on_host = false;
};

std::string describe(const Placement& placement);

/// One of each kind but the plain one.
const std::vector<Placement>& odd_placements();

/// A column in the memory of a queue, with guard bytes before, between and after its elements.
class Placed {
 public:
  Placed(const Queue& queue, const Column& column, Placement placement = {});

  const ArrayView& view() const { return view_; }
  /// The same elements as rows of `columns`.
  ArrayView rows_of(std::int64_t columns) const;
  /// Reads the elements back, and fails the test if a guard byte has changed.
  Column read() const;

 private:
  std::size_t position(std::int64_t element, int byte) const;

  Queue queue_;
  Placement placement_;
  std::int64_t stride_;
  std::int64_t first_;
  ArrayView memory_;
  ArrayView view_;
};

/// What an output holds before the call.
Column poison(DType dtype, std::int64_t size);

/// Equal bits, except that any NaN equals any other.
testing::AssertionResult same(const Column& found, const Column& expected);

}  // namespace ogive::test
