#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "axis/locator.hpp"

namespace ogive::cpu {

/// A SIMD kernel that writes the slot of each of `count` values.
template <class Value>
using LocateKernel = void (*)(const detail::Locator<Value>&, const Value* values, std::size_t count,
                              std::uint32_t* slots);
using LocateKernels = std::tuple<LocateKernel<float>, LocateKernel<double>, LocateKernel<std::uint32_t>,
                                 LocateKernel<std::uint64_t>>;
LocateKernels best_locate_kernels();

}  // namespace ogive::cpu
