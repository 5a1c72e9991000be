#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "ogive/detail/export.hpp"

namespace ogive {

/// The parts of an error about an argument. The error's message is "argument: reason".
struct Refusal {
  std::string argument;
  std::string reason;
  std::string expected{};  ///< what the call needs; empty unless the reason has the form that `of` gives
  std::string found{};     ///< what the call was given; likewise

  /// Builds the reason "expected ..., found ...; advice". Pass ';' as `comma` if `expected` is a list.
  static Refusal of(std::string argument, std::string expected, std::string found,
                    const std::string& advice = "", char comma = ',') {
    std::string reason =
        "expected " + expected + comma + " found " + found + (advice.empty() ? "" : "; " + advice);
    return {std::move(argument), std::move(reason), std::move(expected), std::move(found)};
  }
};

/// An argument has a value, shape or device that the call does not accept. ValueError in Python.
class OGIVE_EXPORT InvalidArgument : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
  explicit InvalidArgument(Refusal refusal)
      : invalid_argument(refusal.argument + ": " + refusal.reason),
        refusal_(std::make_shared<const Refusal>(std::move(refusal))) {}

  /// The parts of the message. Null only if the error was constructed from a plain string.
  const Refusal* refusal() const { return refusal_.get(); }

 private:
  std::shared_ptr<const Refusal> refusal_;  // so that copying the error cannot throw
};

/// An argument has an element type that the call does not accept. TypeError in Python.
class OGIVE_EXPORT UnsupportedType : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// A device is missing, or its runtime reported a failure.
class OGIVE_EXPORT DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A device has too little free memory. MemoryError in Python. For host memory, std::bad_alloc is thrown.
class OGIVE_EXPORT OutOfDeviceMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace ogive
