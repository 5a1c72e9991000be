#include "runtime/gpu/memory_pool.hpp"

#include <gtest/gtest.h>

namespace ogive::gpu {
namespace {

/// A pool over a device that only counts its bytes.
class Pool : public testing::Test {
 protected:
  std::shared_ptr<void> lend(std::size_t bytes) {
    return pool_.lend(nullptr, bytes, [this](std::size_t size) -> std::shared_ptr<void> {
      if (used_ + size > room) return nullptr;
      used_ += size;
      return {new char, [this, size](const char* block) {
                used_ -= size;
                delete block;
              }};
    });
  }
  std::size_t used() const { return used_; }

  static constexpr std::size_t room = 2 * detail::pool_keeps_bytes;

 private:
  std::size_t used_ = 0;
  MemoryPool pool_;
};

TEST_F(Pool, ReusesAnIdleBlockOfAboutTheSize) {
  const void* first = lend(1000).get();
  const auto again = lend(900);
  EXPECT_EQ(again.get(), first);
  EXPECT_NE(lend(900).get(), first);
  lend(400);
  EXPECT_EQ(used(), 1000 + 900 + 400);
}

TEST_F(Pool, KeepsNoMoreThanItsLimit) {
  constexpr std::size_t most = detail::pool_keeps_bytes;
  lend(most + 1);
  EXPECT_EQ(used(), 0);
  lend(most / 2);
  lend(most);
  EXPECT_EQ(used(), most);
}

TEST_F(Pool, FreesIdleBlocksBeforeItGivesUp) {
  lend(1000);
  const auto all = lend(room);
  EXPECT_NE(all, nullptr);
  EXPECT_EQ(lend(1000), nullptr);
}

}  // namespace
}  // namespace ogive::gpu
