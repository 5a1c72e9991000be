#pragma once

#include <cstddef>
#include <functional>

namespace ogive::test {

/// Two adjacent pages of memory, of which only one can be used at a time, so that each move from one to the
/// other faults. This lets a test act at a chosen moment inside a loop. Only one may exist at a time.
class PageTrap {
 public:
  /// Both pages are open until `arm` is called.
  PageTrap();
  PageTrap(const PageTrap&) = delete;
  PageTrap& operator=(const PageTrap&) = delete;
  ~PageTrap();

  /// The start of the second page.
  std::byte* boundary() const { return pages_ + page_bytes_; }

  /// From now on `on_move` is called, with both pages open, before the first access and at each move.
  void arm(std::function<void()> on_move);

  /// For the system's fault handler. Returns false if `address` is in neither page.
  bool move_to(const void* address) const;

 private:
  std::size_t page_bytes_;
  std::byte* pages_;
  std::function<void()> on_move_;
};

}  // namespace ogive::test
