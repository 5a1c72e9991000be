#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "core/backend.hpp"
#include "ogive/ogive.hpp"
#include "support/refusals.hpp"

namespace ogive::test {

/// One way to run: a SIMD target of the CPU, or a GPU back end with its own or with shrunken limits.
struct Setting {
  DeviceKind kind;
  std::string variant;
};

void PrintTo(const Setting& setting, std::ostream* out);  // NOLINT(readability-identifier-naming)

std::vector<Setting> all_settings();

/// The base of the conformance suite. It skips where the back end has no device.
class OnEveryBackend : public testing::TestWithParam<Setting> {
 protected:
  void SetUp() override;
  void TearDown() override;

  const Queue& queue() const { return queue_; }
  detail::Tuning& tuning() const { return detail::backend_of(queue_).tuning; }
  bool on_cpu() const { return queue_.device() == Device{}; }

 private:
  Queue queue_ = cpu_queue();
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define OGIVE_CONFORMANCE_SUITE(Suite)                                            \
  class Suite : public OnEveryBackend {};                                         \
  INSTANTIATE_TEST_SUITE_P(Conformance, Suite, testing::ValuesIn(all_settings()), \
                           testing::PrintToStringParamName())

// NOLINTEND(bugprone-macro-parentheses)

}  // namespace ogive::test
