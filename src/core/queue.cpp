#include "ogive/queue.hpp"

#include "core/backend.hpp"
#include "core/text.hpp"
#include "ogive/checks.hpp"

namespace ogive {
namespace {

/// A complex array as its real and imaginary parts, so that no kernel needs 16-byte elements.
ArrayView as_real(const ArrayView& array) {
  if (!detail::is_complex(array.dtype())) return array;
  const DType real = array.dtype() == DType::complex64 ? DType::float32 : DType::float64;
  Shape shape = array.shape();
  Shape strides = array.strides();
  shape.push_back(2);
  strides.push_back(size_of(real));
  return array.retyped(real).restrided(shape, strides);
}

}  // namespace

Device Queue::device() const {
  return backend_->device();
}

ArrayView Queue::allocate(DType dtype, const Shape& shape) const {
  const ArrayView sized(this, dtype, shape);  // only checks the shape; `this` is a dummy address
  auto memory = backend_->allocate(static_cast<std::size_t>(sized.size()) * size_of(dtype));
  return {memory.get(), dtype, shape, {.device = device(), .writable = true, .owner = memory}};
}

Event Queue::copy(const ArrayView& from, const ArrayView& to, const Events& after) const {
  const check::Arguments both{{"from", from}, {"to", to}};
  check::same_dtype(both);
  check::same_size(both);
  check::on_device_or_host(*this, both);
  check::writable({"to", to});
  check::no_overlap({"from", from}, {"to", to});
  return backend_->copy(as_real(from), as_real(to), after);
}

Event detail::join_events(const Queue& queue, const Events& steps, const Owners& owners) {
  return detail::backend_of(queue).join_events(steps, owners);
}

bool detail::can_access(const Queue& queue, const void* address) {
  return detail::backend_of(queue).why_inaccessible(ArrayView(address, DType::uint8, {1})) == nullptr;
}

std::uint32_t detail::group_size(const Queue& queue) {
  return group_size(detail::backend_of(queue).tuning);
}

std::size_t detail::block_bytes(const Queue& queue) {
  return detail::backend_of(queue).tuning.block_bytes;
}

void detail::check_prepared_run(const Queue& queue, Device device, std::span<const std::byte> scratch,
                                std::size_t bytes) {
  if (queue.device() != device)
    refuse("queue", {"one on ", to_string(device)}, {"one on ", to_string(queue.device())});
  if (scratch.size() < bytes) refuse("scratch", {"at least ", bytes, " bytes"}, scratch.size());
  if (bytes > 0 && (scratch.data() == nullptr ||
                    reinterpret_cast<std::uintptr_t>(scratch.data()) % ScratchLayout::alignment != 0))
    refuse("scratch", {"memory that is aligned to ", ScratchLayout::alignment, " bytes"}, "another address");
}

}  // namespace ogive
