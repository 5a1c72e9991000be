#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ogive/detail/export.hpp"

namespace ogive {

enum class DeviceKind : std::uint8_t { cpu, cuda, sycl, hip };

/// Where an array is stored or a queue runs. The default is the CPU.
struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  friend bool operator==(const Device&, const Device&) = default;
};

OGIVE_EXPORT std::string_view name(DeviceKind kind);

/// "cpu", "cuda:0", ...
OGIVE_EXPORT std::string to_string(Device device);

/// The inverse of to_string. A missing index means 0. Throws InvalidArgument for any other text.
OGIVE_EXPORT Device parse_device(std::string_view text);

/// Lists the CPU, then every device of each back end that is installed next to this library.
OGIVE_EXPORT std::vector<Device> devices();

}  // namespace ogive
