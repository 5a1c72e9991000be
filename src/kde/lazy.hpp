#pragma once

#include <atomic>
#include <memory>

namespace ogive::detail {

/// A value that is made when it is first needed. Threads that ask at once may each make one, and all but the
/// first are dropped. So nothing waits on a lock, which an interrupt or a fork could leave held.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Make>
  const T& get(Make make) const {
    if (const T* known = value_.load()) return *known;
    std::unique_ptr<const T> made(new T(make()));  // NOLINT(modernize-make-unique): T need not be movable
    const T* first = nullptr;
    return value_.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace ogive::detail
