#pragma once

#include <stdexcept>

namespace ogive {

/// An argument has a value, shape or place that the call cannot take. ValueError in Python.
class InvalidArgument : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// An argument has an element type that the call cannot take. TypeError in Python.
class UnsupportedType : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// A device is missing, or its runtime reported a failure.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A device has too little free memory. MemoryError in Python. The host throws std::bad_alloc.
class OutOfDeviceMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace ogive
