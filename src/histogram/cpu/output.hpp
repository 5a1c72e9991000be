#pragma once

#include <cstdint>
#include <vector>

#include "core/huge_pages.hpp"
#include "core/layout.hpp"

namespace ogive::cpu {

/// An output as a plain array: itself if it can be, or else a copy that commit() writes back.
template <class T>
class Output {
 public:
  /// With `keep`, the plain array starts with the output's values. With `apart`, it is always a copy.
  Output(const ArrayView& array, bool keep, bool apart = false) : elements_(detail::in_order(array)) {
    if (elements_.dense() && !apart) return;
    copy_ = detail::large_zeros<T>(elements_.size);
    if (keep) detail::gather(elements_, 0, elements_.size, copy_.data());
  }

  T* data() { return copy_.empty() ? reinterpret_cast<T*>(elements_.data) : copy_.data(); }

  void commit() const { detail::scatter(copy_.data(), elements_, 0, std::ssize(copy_)); }

 private:
  detail::Elements elements_;
  std::vector<T> copy_;
};

}  // namespace ogive::cpu
