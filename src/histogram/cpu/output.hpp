#pragma once

#include <cstdint>
#include <vector>

#include "core/huge_pages.hpp"
#include "core/layout.hpp"

namespace ogive::cpu {

/// An output as a contiguous array: the output itself if possible, or else a copy that commit() writes back.
template <class T>
class Output {
 public:
  /// With `keep`, a copy starts with the output's values.
  Output(const ArrayView& array, bool keep, bool separate = false) : elements_(detail::in_c_order(array)) {
    if (elements_.dense() && !separate) return;
    copy_ = detail::zeros_on_huge_pages<T>(elements_.size);
    if (keep) detail::gather(elements_, 0, elements_.size, copy_.data());
  }

  T* data() { return copy_.empty() ? reinterpret_cast<T*>(elements_.data) : copy_.data(); }

  void commit() const { detail::scatter(copy_.data(), elements_, 0, std::ssize(copy_)); }

 private:
  detail::Elements elements_;
  std::vector<T> copy_;
};

}  // namespace ogive::cpu
