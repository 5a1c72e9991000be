#pragma once

#include <span>
#include <utility>

#include "operand.hpp"

namespace ogive::python {

/// Where one operation runs, and in which library its results are made.
class Call {
 public:
  /// The queue is that of the device arrays if there are any, else `device`, else the CPU.
  Call(std::span<const Operand* const> operands, nb::handle device, nb::handle threads);

  /// Results get its library and device.
  const Operand& primary() const { return primary_; }
  const nb::object& queue() const { return queue_; }

  /// Allocates a result of a library's or NumPy's `dtype`, and returns it with a writable view.
  std::pair<nb::object, ArrayView> empty(nb::handle shape, nb::handle dtype) const;

  /// Waits for `event`, unless the caller's stream already orders all later use of the arrays.
  void finish(const Event& event) const;

 private:
  void follow_devices(std::span<const Operand* const> operands, nb::handle device, nb::handle workers);

  Operand primary_;
  nb::object queue_;
  bool must_wait_ = true;
};

}  // namespace ogive::python
