#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "ogive/generic/cuda.hpp"

namespace ogive::test {

/// A stream of its own, on CUDA or HIP. Skips where there is no device.
class OnStream : public testing::Test {
 protected:
  void SetUp() override {
    try {
      OGIVE_RT_QUEUE();
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
    ASSERT_EQ(OGIVE_RT(StreamCreateWithFlags)(&stream_, OGIVE_RT(StreamNonBlocking)), OGIVE_RT(Success));
  }

  void TearDown() override {
    if (stream_ != nullptr) EXPECT_EQ(OGIVE_RT(StreamDestroy)(stream_), OGIVE_RT(Success));
  }

  OGIVE_RT(Stream_t) native() const { return stream_; }
  Queue queue() const { return OGIVE_RT_QUEUE(stream_); }

 private:
  OGIVE_RT(Stream_t) stream_ = nullptr;
};

}  // namespace ogive::test
