#pragma once

// Runs a Gaussian KDE, and compares it with the definition.

#include <gtest/gtest.h>

#include <optional>

#include "support/arrays.hpp"

namespace ogive::test {

struct KdeProblem {
  Column samples;
  Column queries;
  int d = 1;
  double bandwidth = 1;
  std::optional<Column> weights{};
  Placement placement{};
  double tolerance = 0;  ///< of the log density
};

/// Evaluates into `out`, which can be read back even if the call throws.
void evaluate_into(const Queue& queue, const KdeProblem& problem, const Placed& out, bool log);

Column evaluate(const Queue& queue, const KdeProblem& problem, bool log = true);

testing::AssertionResult within_bound(const Queue& queue, const KdeProblem& problem, bool log = true);

}  // namespace ogive::test
