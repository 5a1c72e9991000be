#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "ogive/generic/cuda.hpp"

namespace ogive::test {

/// A stream of its own. Skips where there is no device.
class OnStream : public testing::Test {
 protected:
  void SetUp() override {
    try {
      cuda_queue();
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess);
  }

  void TearDown() override {
    if (stream_ != nullptr) EXPECT_EQ(cudaStreamDestroy(stream_), cudaSuccess);
  }

  cudaStream_t native() const { return stream_; }
  Queue queue() const { return cuda_queue(stream_); }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace ogive::test
