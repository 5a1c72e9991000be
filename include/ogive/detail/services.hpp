#pragma once

// The library functions that the templates in ogive/generic/ call.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/queue.hpp"

namespace ogive::detail {

using Owners = std::vector<std::shared_ptr<const void>>;

/// An event that completes after all `steps` and reports their errors. Keeps `owners` alive until then.
OGIVE_EXPORT Event join_events(const Queue& queue, const Events& steps, const Owners& owners);

/// Whether the queue's kernels can use memory at this address.
OGIVE_EXPORT bool can_access(const Queue& queue, const void* address);

/// The work-group size for a kernel whose own limit is 256 work-items.
OGIVE_EXPORT std::uint32_t group_size(const Queue& queue);

/// The size of the staging block through which the queue reads input that its kernels cannot use directly.
OGIVE_EXPORT std::size_t block_bytes(const Queue& queue);

}  // namespace ogive::detail
