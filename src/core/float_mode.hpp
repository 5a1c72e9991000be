#pragma once

#include "system/float_state.hpp"

namespace ogive::detail {

/// A scope guard that gives this thread default IEEE arithmetic, whatever mode the caller set: denormals are
/// kept, rounding is to nearest and nothing traps. Every entry point opens one, and so does each pool thread.
class IeeeMode {
 public:
  IeeeMode() { set_default_float_state(); }
  IeeeMode(const IeeeMode&) = delete;
  IeeeMode& operator=(const IeeeMode&) = delete;
  ~IeeeMode() { set_float_state(saved_); }

 private:
  FloatState saved_ = float_state();
};

}  // namespace ogive::detail
