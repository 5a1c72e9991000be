#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/dtype.hpp"

namespace ogive {

namespace detail {

/// Throws UnsupportedType, naming the argument, the type found and every supported one.
[[noreturn]] OGIVE_EXPORT void refuse_dtype(std::string_view argument, std::string_view found,
                                            const std::vector<DType>& supported);

}  // namespace detail

/// A table from each supported dtype to a value, such as the kernel for that dtype.
template <class Entry>
class DispatchTable {
 public:
  /// Each row gives one entry to a list of dtypes.
  DispatchTable(std::initializer_list<std::pair<std::vector<DType>, Entry>> rows) {
    for (const auto& [dtypes, entry] : rows) {
      for (const DType dtype : dtypes) entries_[static_cast<std::size_t>(dtype)] = entry;
    }
  }

  bool supports(DType dtype) const { return entries_[static_cast<std::size_t>(dtype)].has_value(); }

  std::vector<DType> supported() const {
    std::vector<DType> dtypes;
    for (int i = 0; i < detail::dtype_count; ++i) {
      if (supports(static_cast<DType>(i))) dtypes.push_back(static_cast<DType>(i));
    }
    return dtypes;
  }

  /// The entry for `dtype`. If there is none, throws UnsupportedType naming `argument`.
  const Entry& at(DType dtype, std::string_view argument) const {
    const auto& entry = entries_[static_cast<std::size_t>(dtype)];
    if (!entry) detail::refuse_dtype(argument, name(dtype), supported());
    return *entry;
  }

 private:
  std::array<std::optional<Entry>, detail::dtype_count> entries_;
};

}  // namespace ogive
