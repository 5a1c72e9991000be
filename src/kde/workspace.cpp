#include "kde/workspace.hpp"

#include "core/text.hpp"
#include "kde/point_stages.hpp"

namespace ogive::detail {

Workspace::Workspace(Queue queue, const Events& after) : queue_(std::move(queue)) {
  if (!tuning().limits.float64) {
    refuse<UnsupportedType>("bandwidth",
                            {"one number, and no other option but weights, kernel and log, since ",
                             to_string(queue_.device()), " has no float64"},
                            "work that needs float64", "", ';');
  }
  join_events(queue_, after, {}).wait();
}

void Workspace::clear(void* memory, std::size_t bytes) const {
  if (bytes > 0) run(PointStage{Clear{memory, bytes}});
}

ArrayView Workspace::on_device(const ArrayView& array) const {
  if (array.device() == queue_.device()) return array;
  ArrayView copy = queue_.allocate(array.dtype(), array.shape());
  queue_.copy(array, copy).wait();
  return copy;
}

ArrayView Workspace::subsample_rows(const ArrayView& array, std::int64_t most) const {
  Shape shape = array.shape();
  Shape strides = array.strides();
  // An odd step avoids aliasing with data that is interleaved with a period of 2, 4, 8...
  const std::int64_t step = ceil_div(shape[0], most) | 1;
  shape[0] = ceil_div(shape[0], step);
  strides[0] *= step;
  ArrayView rows = cpu_queue().allocate(array.dtype(), shape);
  (array.device() == Device{} ? cpu_queue() : queue_).copy(array.restrided(shape, strides), rows).wait();
  return rows;
}

void Workspace::transfer(const void* from, Device from_device, void* to, Device to_device,
                         std::size_t bytes) const {
  const Shape shape{static_cast<std::int64_t>(bytes)};
  queue_
      .copy(ArrayView(static_cast<const std::uint8_t*>(from), shape, from_device),
            ArrayView(static_cast<std::uint8_t*>(to), shape, to_device))
      .wait();
}

}  // namespace ogive::detail
