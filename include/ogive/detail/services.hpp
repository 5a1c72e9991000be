#pragma once

// What the templates in ogive/generic/ need from a back end.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "ogive/detail/export.hpp"
#include "ogive/queue.hpp"

namespace ogive::detail {

using Owners = std::vector<std::shared_ptr<const void>>;

/// An event that follows `steps` and reports their errors. The owners are held until it has ended.
OGIVE_EXPORT Event retire(const Queue& queue, const Events& steps, const Owners& owners);

/// Whether the queue's kernels can use memory at this address.
OGIVE_EXPORT bool reaches(const Queue& queue, const void* address);

/// The group size for a kernel that takes at most 256 items.
OGIVE_EXPORT std::uint32_t group_size(const Queue& queue);

/// The size of a block through which the queue should read what is not a plain array.
OGIVE_EXPORT std::size_t block_bytes(const Queue& queue);

}  // namespace ogive::detail
