#pragma once

// A drop-in replacement for cub::DeviceAdjacentDifference and hipcub::DeviceAdjacentDifference. Compile it
// with nvcc or hipcc, as C++17 or later. It is header-only, and its calls can be captured in a graph.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "ogive/generic/minus.hpp"
#include "ogive/gpu/cuda_group.hpp"
#include "ogive/gpu/difference.hpp"
#include "ogive/gpu/environment.hpp"

namespace ogive {

namespace detail {

/// Wraps a functor so that, as in CUB, the element with no neighbour is converted to its result type.
template <class Op>
struct KeptAsResult {
  Op op;

  template <class T>
  OGIVE_DEVICE auto operator()(const T& a, const T& b) {
    return op(a, b);
  }

  template <class T>
  OGIVE_DEVICE auto keep(const T& x) {
    using Result = std::decay_t<decltype(op(x, x))>;
    return static_cast<std::conditional_t<std::is_constructible_v<Result, const T&>, Result, T>>(x);
  }
};

/// Distinguishes the overload (values, n, op, env) from (temp, bytes, values, n), and likewise for *Copy.
template <class Size, class Env>
using IfEnvironmentCall = std::enable_if_t<std::is_integral_v<Size> && !std::is_integral_v<Env>, int>;

}  // namespace detail

/// Each call processes `n` elements on `stream` and returns the runtime's error code. If `temp` is null, it
/// only sets `bytes` to the temporary storage needed, which is never zero. Too few bytes, or a negative `n`,
/// returns the invalid-value code. `debug_synchronous` waits for the stream and returns its error.
///
/// The overloads without `temp` match CUB 3.4. Their last argument, the environment, gives the stream and
/// optionally a memory resource for the temporary storage of an in-place call.
class DeviceAdjacentDifference {
 public:
  using Error = OGIVE_RT(Error_t);
  using Stream = OGIVE_RT(Stream_t);

  /// out[i] = op(in[i], in[i - 1]); the first element is copied. SubtractLeft does the same in place.
  template <class In, class Out, class Op = Minus, class Size = std::uint32_t>
  static Error SubtractLeftCopy(void* temp, std::size_t& bytes, In in, Out out, Size n, Op op = {},
                                Stream stream = nullptr, bool debug_synchronous = false) {
    return run({temp, bytes, true, false, stream, debug_synchronous}, in, out, n, op);
  }

  template <class Iterator, class Op = Minus, class Size = std::uint32_t>
  static Error SubtractLeft(void* temp, std::size_t& bytes, Iterator values, Size n, Op op = {},
                            Stream stream = nullptr, bool debug_synchronous = false) {
    return run({temp, bytes, true, true, stream, debug_synchronous}, values, values, n, op);
  }

  /// out[i] = op(in[i], in[i + 1]); the last element is copied. SubtractRight does the same in place.
  template <class In, class Out, class Op = Minus, class Size = std::uint32_t>
  static Error SubtractRightCopy(void* temp, std::size_t& bytes, In in, Out out, Size n, Op op = {},
                                 Stream stream = nullptr, bool debug_synchronous = false) {
    return run({temp, bytes, false, false, stream, debug_synchronous}, in, out, n, op);
  }

  template <class Iterator, class Op = Minus, class Size = std::uint32_t>
  static Error SubtractRight(void* temp, std::size_t& bytes, Iterator values, Size n, Op op = {},
                             Stream stream = nullptr, bool debug_synchronous = false) {
    return run({temp, bytes, false, true, stream, debug_synchronous}, values, values, n, op);
  }

  template <class In, class Out, class Op = Minus, class Size = std::uint32_t, class Env = Stream,
            detail::IfEnvironmentCall<Size, Env> = 0>
  static Error SubtractLeftCopy(In in, Out out, Size n, Op op = {}, Env env = {}) {
    return run_in(env, true, false, in, out, n, op);
  }

  template <class Iterator, class Op = Minus, class Size = std::uint32_t, class Env = Stream,
            detail::IfEnvironmentCall<Size, Env> = 0>
  static Error SubtractLeft(Iterator values, Size n, Op op = {}, Env env = {}) {
    return run_in(env, true, true, values, values, n, op);
  }

  template <class In, class Out, class Op = Minus, class Size = std::uint32_t, class Env = Stream,
            detail::IfEnvironmentCall<Size, Env> = 0>
  static Error SubtractRightCopy(In in, Out out, Size n, Op op = {}, Env env = {}) {
    return run_in(env, false, false, in, out, n, op);
  }

  template <class Iterator, class Op = Minus, class Size = std::uint32_t, class Env = Stream,
            detail::IfEnvironmentCall<Size, Env> = 0>
  static Error SubtractRight(Iterator values, Size n, Op op = {}, Env env = {}) {
    return run_in(env, false, true, values, values, n, op);
  }

 private:
  static constexpr std::uint32_t group_size = 256;

  struct Call {
    void* temp;
    std::size_t& bytes;
    bool left;
    bool in_place;
    Stream stream;
    bool wait;
  };

  template <class Env, class In, class Out, class Size, class Op>
  static Error run_in(Env& env, bool left, bool in_place, In in, Out out, Size n, Op op) {
    const Stream stream = gpu::stream_of(env);
    std::size_t bytes = 0;
    const auto run_with = [&](void* temp) {
      return run({temp, bytes, left, in_place, stream, false}, in, out, n, op);
    };
    if (const Error error = run_with(nullptr); error != OGIVE_RT(Success)) return error;
    std::byte unused{};  // only an in-place call uses its temporary storage
    return in_place && n > 0 ? gpu::with_temp_storage(env, stream, bytes, run_with) : run_with(&unused);
  }

  template <class In, class Out, class Size, class Op>
  static Error run(const Call& call, In in, Out out, Size n, Op op) {
    static_assert(std::is_integral_v<Size>, "n must be an integer");
    using T = std::remove_cv_t<typename std::iterator_traits<In>::value_type>;
    const auto size = static_cast<std::int64_t>(n);
    if (size < 0) return OGIVE_RT(ErrorInvalidValue);

    // An upper bound for any alignment: scalar loads give the most tiles; vector loads may add a tail tile.
    const std::size_t most_seams =
        gpu::DifferenceLaunches<T, 1>(size, call.left, group_size).seam_bytes() + sizeof(T);
    const std::size_t needed = call.in_place ? most_seams + alignof(T) : 1;
    if (call.temp == nullptr) {
      call.bytes = needed;
      return OGIVE_RT(Success);
    }
    if (call.bytes < needed) return OGIVE_RT(ErrorInvalidValue);
    if (size == 0) return OGIVE_RT(Success);

    std::byte* seams =
        static_cast<std::byte*>(call.temp) + (0 - reinterpret_cast<std::uintptr_t>(call.temp)) % alignof(T);
    Error error = OGIVE_RT(Success);
    gpu::with_launches<T>(in, out, size, call.left, group_size, [&](const auto& launches) {
      launches.run(detail::KeptAsResult<Op>{op}, call.in_place ? seams : nullptr,
                   [&](gpu::Grid grid, auto make) {
                     if (error == OGIVE_RT(Success)) error = gpu::launch(call.stream, grid, make(in, out));
                   });
    });
    return error == OGIVE_RT(Success) && call.wait ? OGIVE_RT(StreamSynchronize)(call.stream) : error;
  }
};

}  // namespace ogive
