#pragma once

#include <gtest/gtest.h>

#include <string>

#include "ogive/error.hpp"

namespace ogive::test {

/// The message of the Error that `call` throws, or a note that it threw none.
template <class Error = InvalidArgument, class Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// Whether `call` throws an Error whose message starts with `start`.
template <class Error = InvalidArgument, class Call>
testing::AssertionResult refuses(const std::string& start, Call call) {
  const std::string message = error_of<Error>(call);
  return testing::AssertionResult(message.starts_with(start)) << message;
}

}  // namespace ogive::test
