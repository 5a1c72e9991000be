#pragma once

// Any histogram, stated plainly, with its expected totals. It shares no arithmetic with the library.

#include <gtest/gtest.h>

#include <optional>
#include <span>
#include <vector>

#include "support/arrays.hpp"

namespace ogive::test {

struct Problem {
  std::vector<Column> samples;  ///< one for each axis, in C order
  std::vector<Axis> axes;
  std::optional<Column> weights{};
  std::optional<Column> where{};
  std::optional<Column> nulls{};
  Shape shape{};  ///< 1-D if empty
  int batch_dimensions = 0;
  bool flow = false;
  bool squared = false;
  std::optional<DType> total_type{};
};

/// How the arrays of a problem lie in memory.
struct Layout {
  Placement samples{};
  Placement others{};
  Placement totals{};
  std::vector<int> order{};  ///< the dimensions, outermost first; C order if empty
  bool prepared =
      false;  ///< whether a PreparedHistogram runs it, which other arrays have served as examples for
};

/// The sum of `values`, rounded once by the C library.
Column exact_sum(const std::vector<long double>& values, DType dtype);

Column expected_totals(const Problem& problem);

/// Exactly as much scratch as a run needs, between guard bytes, and not zero.
Placed scratch_for(const Queue& queue, const PreparedHistogram& prepared);
std::span<std::byte> bytes_of(const Placed& scratch);

/// Runs the problem into `start`, which it adds to if `accumulate`.
Column run(const Queue& queue, const Problem& problem, const Layout& layout, const Column& start,
           bool accumulate = false);

testing::AssertionResult totals_match(const Queue& queue, const Problem& problem, const Layout& layout = {});

/// digitize, against counting the edges before each sample.
testing::AssertionResult indices_match(const Queue& queue, const Column& x, const Column& edges, bool right,
                                       Placement placement = {});

}  // namespace ogive::test
