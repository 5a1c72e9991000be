#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "ogive/detail/export.hpp"

namespace ogive {

/// Why an argument was refused. The message of the error is "argument: reason".
struct Refusal {
  std::string argument;
  std::string reason;
  std::string expected{};  ///< what the call needs, if the reason has the usual form
  std::string found{};     ///< what it was given, likewise

  /// The usual form: "expected ..., found ...; advice". `comma` may be a semicolon, after a list.
  static Refusal of(std::string argument, std::string expected, std::string found,
                    const std::string& advice = "", char comma = ',') {
    std::string reason =
        "expected " + expected + comma + " found " + found + (advice.empty() ? "" : "; " + advice);
    return {std::move(argument), std::move(reason), std::move(expected), std::move(found)};
  }
};

/// An argument has a value, shape or place that the call cannot take. ValueError in Python.
class OGIVE_EXPORT InvalidArgument : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
  explicit InvalidArgument(Refusal refusal)
      : invalid_argument(refusal.argument + ": " + refusal.reason),
        refusal_(std::make_shared<const Refusal>(std::move(refusal))) {}

  /// The parts of the message. Null only for an error that the caller made from text.
  const Refusal* refusal() const { return refusal_.get(); }

 private:
  std::shared_ptr<const Refusal> refusal_;  // so that copying the error cannot throw
};

/// An argument has an element type that the call cannot take. TypeError in Python.
class OGIVE_EXPORT UnsupportedType : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// A device is missing, or its runtime reported a failure.
class OGIVE_EXPORT DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A device has too little free memory. MemoryError in Python. The host throws std::bad_alloc.
class OGIVE_EXPORT OutOfDeviceMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace ogive
