#pragma once

// Iterators, types and functors that any of the compilers can run on its device.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

#include "ogive/detail/portable.hpp"
#include "ogive/ogive.hpp"

namespace ogive::test {

/// Counts from `index`, and transforms each number by `Function`.
template <class Function>
struct Generated {
  using value_type = decltype(Function{}(0));
  using difference_type = std::int64_t;
  using pointer = void;
  using reference = value_type;
  using iterator_category = std::random_access_iterator_tag;

  OGIVE_PORTABLE value_type operator[](std::int64_t i) const { return Function{}(index + i); }
  std::int64_t operator-(const Generated& other) const { return index - other.index; }

  std::int64_t index;
};

struct Square {
  OGIVE_PORTABLE std::int64_t operator()(std::int64_t i) const { return i * i; }
};

struct Sawtooth {
  OGIVE_PORTABLE float operator()(std::int64_t i) const { return static_cast<float>(i % 10) / 2; }
};

/// An odd size, and no default constructor.
struct Reading {
  OGIVE_PORTABLE explicit Reading(int seed) : time(seed), low(seed * 7 % 1001), high(seed % 13) {}
  OGIVE_PORTABLE Reading(int t, int l, int h) : time(t), low(l), high(h) {}
  friend bool operator==(const Reading& a, const Reading& b) = default;

  int time;
  int low;
  int high;
};

/// Not symmetric, and not const.
struct Change {
  // NOLINTNEXTLINE(readability-make-member-function-const)
  OGIVE_PORTABLE Reading operator()(const Reading& a, const Reading& b) {
    return {a.time - b.time, a.low * scale + b.high, b.low};
  }

  int scale = 3;
};

/// Counts its calls by its first argument. Each counter has one writer, if it is called once for each pair.
struct CountCalls {
  OGIVE_PORTABLE int operator()(int a, int b) const {
    ++calls[a];
    return a - b;
  }

  int* calls;
};

/// An array of any trivially copyable type in the memory of a queue.
template <class T>
class OnDevice {
 public:
  OnDevice(const Queue& queue, const std::vector<T>& values)
      : queue_(queue),
        size_(std::ssize(values)),
        bytes_(queue.allocate(DType::uint8, {size_ * std::int64_t{sizeof(T)}})),
        like_(values) {
    queue.copy(ArrayView(values.data(), DType::uint8, bytes_.shape()), bytes_).wait();
  }

  T* begin() const { return reinterpret_cast<T*>(bytes_.data()); }
  T* end() const { return begin() + size_; }

  std::vector<T> read(const Event& after = {}) const {
    after.wait();
    std::vector<T> values = like_;
    queue_.copy(bytes_, ArrayView(values.data(), DType::uint8, bytes_.shape(), {.writable = true})).wait();
    return values;
  }

 private:
  Queue queue_;
  std::int64_t size_;
  ArrayView bytes_;
  std::vector<T> like_;
};

template <class T>
std::vector<T> numbered(int size) {
  std::vector<T> values;
  values.reserve(size);
  for (int i = 0; i < size; ++i) values.push_back(static_cast<T>(i * 37 % 1009 + (i >> 2)));
  return values;
}

template <class T, class Op>
std::vector<T> expected_differences(const std::vector<T>& x, Op op, bool left) {
  std::vector<T> out = x;
  for (std::size_t i = 1; i < x.size(); ++i)
    out[left ? i : i - 1] = left ? op(x[i], x[i - 1]) : op(x[i - 1], x[i]);
  return out;
}

}  // namespace ogive::test
