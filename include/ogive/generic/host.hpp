#pragma once

// The generic algorithms on the host: link ogive::ogive. Calls block, and use the caller's iterators and
// functors only on the calling thread.

#include <cstdint>

#include "ogive/generic/algorithms.hpp"

namespace ogive::generic {

struct Host {};
inline constexpr Host host{};

template <>
class detail::Execution<Host> : public StepChain {
 public:
  Execution(Host /*queue*/, const Events& after) : StepChain(cpu_queue(), {}) {
    for (const Event& event : after) event.wait();
  }

  template <class T, class In, class Out>
  void transfer(In in, std::int64_t first, std::int64_t count, Out out,
                const std::int64_t* /*guard*/ = nullptr) {
    for (std::int64_t i = 0; i < count; ++i)
      out[i] = static_cast<T>(in[first + i]);  // no guard is needed: bad edges have already thrown
  }

  template <class T, class In, class Out, class Op>
  void difference(In in, Out out, std::int64_t size, Op op, bool left, bool /*in_place*/) {
    gpu::Uninitialised<T> before;
    before.set(in[0]);
    if (left) out[0] = before.value;
    for (std::int64_t i = 1; i < size; ++i) {
      const T x = in[i];
      if (left) {
        out[i] = op(x, before.value);
      } else {
        out[i - 1] = op(before.value, x);
      }
      before.set(x);
    }
    if (!left) out[size - 1] = before.value;
  }
};

}  // namespace ogive::generic
