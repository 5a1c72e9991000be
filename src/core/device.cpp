#include "ogive/device.hpp"

#include <array>
#include <charconv>

#include "core/text.hpp"

namespace ogive {
namespace {

constexpr std::array<std::string_view, 4> kind_names{"cpu", "cuda", "sycl", "hip"};

}  // namespace

std::string_view name(DeviceKind kind) {
  return kind_names.at(static_cast<std::size_t>(kind));
}

std::string to_string(Device device) {
  return device == Device{} ? "cpu"
                            : std::string(name(device.kind)).append(":").append(std::to_string(device.index));
}

Device parse_device(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string_view number = colon == std::string_view::npos ? "0" : text.substr(colon + 1);
  int index = -1;
  const bool whole = std::from_chars(number.begin(), number.end(), index).ptr == number.end();
  for (std::size_t kind = 0; kind < kind_names.size(); ++kind) {
    const bool in_range = whole && (kind == 0 ? index == 0 : index >= 0);
    if (in_range && text.substr(0, colon) == kind_names[kind]) return {static_cast<DeviceKind>(kind), index};
  }
  detail::refuse("device", "'cpu', or 'cuda', 'sycl' or 'hip' with an optional ':index'", {"'", text, "'"},
                 "", ';');
}

}  // namespace ogive
