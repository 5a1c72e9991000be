#include "ogive/generic/host.hpp"

#include <gtest/gtest.h>

namespace ogive::test {

class Generic : public testing::Test {
 protected:
  static generic::Host native() { return generic::host; }
  static Queue queue() { return cpu_queue(); }
};

}  // namespace ogive::test

#include "generic/suite.hpp"
