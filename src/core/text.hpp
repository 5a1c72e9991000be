#pragma once

#include <locale>
#include <sstream>
#include <string>

#include "ogive/array_view.hpp"
#include "ogive/error.hpp"

namespace ogive::detail {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(17);
  (text << ... << parts);
  return text.str();
}

/// Throws the error for a bad argument. By convention it reads "name: expected ..., found ...".
template <class Error = InvalidArgument, class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error(concat(parts...));
}

/// The items of a range with commas between.
template <class Range, class Show>
std::string join(const Range& items, Show show) {
  std::string text;
  for (const auto& item : items) text += concat(text.empty() ? "" : ", ", show(item));
  return text;
}

inline std::string describe(const Shape& shape) {
  return concat("(", join(shape, [](std::int64_t n) { return n; }), shape.size() == 1 ? ",)" : ")");
}

}  // namespace ogive::detail
