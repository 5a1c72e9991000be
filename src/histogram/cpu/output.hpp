#pragma once

#include <cstdint>

#include "core/layout.hpp"
#include "runtime/cpu/scratch.hpp"

namespace ogive::cpu {

/// An output as a contiguous array: the output itself if possible, or else a copy that commit() writes back.
template <class T>
class Output {
 public:
  Output(const detail::Elements& elements, bool separate, std::pmr::memory_resource* memory)
      : elements_(elements),
        copy_(filled_scratch<T>(elements.dense() && !separate ? 0 : elements.size, memory)) {}

  /// Gives a copy the output's values, so that they can be added to.
  void load() {
    if (!copy_.empty()) detail::gather(elements_, 0, elements_.size, copy_.data());
  }

  T* data() { return copy_.empty() ? reinterpret_cast<T*>(elements_.data) : copy_.data(); }

  void commit() const { detail::scatter(copy_.data(), elements_, 0, std::ssize(copy_)); }

 private:
  detail::Elements elements_;
  std::pmr::vector<T> copy_;
};

}  // namespace ogive::cpu
