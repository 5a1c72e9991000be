#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ogive/detail/export.hpp"

namespace ogive {

/// Numbers strings in the order in which they first appear, to make the samples for Axis::with_dictionary.
class OGIVE_EXPORT DictionaryEncoder {
 public:
  /// The index of `text` in dictionary(), to which it is added if it is new.
  std::int32_t encode(std::string_view text);
  /// The same, but -1 if it is new.
  std::int32_t find(std::string_view text) const;

  const std::vector<std::string>& dictionary() const { return dictionary_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::vector<std::string> dictionary_;
  std::unordered_map<std::string, std::int32_t, Hash, std::equal_to<>> codes_;
};

}  // namespace ogive
