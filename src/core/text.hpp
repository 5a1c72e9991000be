#pragma once

// Builds error messages, and throws errors.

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
  ((text << parts), ...);
  return text.str();
}

/// A fragment of a message: one value, or several in braces, which are concatenated.
struct Text : std::string {
  template <class... Parts>
  Text(const Parts&... parts) : std::string(concat(parts...)) {}
};

/// Throws the error for a bad argument, which reads "argument: expected ..., found ...; advice".
template <class Error = InvalidArgument>
[[noreturn]] void refuse(const Text& argument, const Text& expected, const Text& found,
                         const Text& advice = {}, char comma = ',') {
  throw Error(Refusal::of(argument, expected, found, advice, comma));
}

/// Throws the error for a bad argument with a free-form reason: "argument: reason".
[[noreturn]] inline void refuse_because(const Text& argument, const Text& reason) {
  throw InvalidArgument(Refusal{argument, reason});
}

/// Throws the error for a device that is missing or has failed.
template <class Error = DeviceError, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

/// Joins `show(item)` for each item, with commas between.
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
