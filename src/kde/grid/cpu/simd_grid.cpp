// Spreading, interpolation and convolution with Highway. A point's nodes along the last axis fill the SIMD
// lanes, in rows of 4, 8 or 12, zero beyond the spline's order. Samples are placed a block at a time, to hide
// the polynomials' latency. Limited by unaligned loads and stores, and on large grids by cache misses.

#include "kde/grid/cpu/simd_grid.hpp"

#include <algorithm>

#include "kde/cpu/operations.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kde/grid/cpu/simd_grid.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ogive::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using detail::GridLayout;
using detail::GridSet;

using RowTag = hn::CappedTag<double, 4>;
constexpr int block = 16;

template <int Width, int D>
struct StencilRows {
  alignas(32) double basis[D][Width];
  const GridLayout* layout;
  std::int32_t first;

  HWY_INLINE void place(const GridSet& grids, const GridLayout& on, const double* point) {
    const RowTag d;
    const int order = Width == 4 ? 4 : grids.order;
    std::int32_t node = on.first;
    for (int j = 0; j < D; ++j) {
      const auto fraction = hn::Set(d, grids.locate<Math>(on, point, j, node));
      for (std::size_t k = 0; k < Width; k += hn::Lanes(d)) {
        auto value = hn::LoadU(d, grids.pieces + k);
        for (int m = 1; m < order; ++m)
          value = hn::MulAdd(value, fraction, hn::LoadU(d, grids.pieces + m * detail::max_spline_order + k));
        hn::Store(value, d, basis[j] + k);
      }
    }
    layout = &on;
    first = node;
  }

  /// Calls `visit(first node, factor * the other axes' basis values)` for each row of the stencil.
  template <class Visit>
  HWY_INLINE void for_each(int order, double factor, Visit visit) const {
    const int span = Width == 4 ? 4 : order;
    const std::int64_t pitch = D > 1 ? layout->pitches[std::max(D - 2, 0)] : 0;
    for (int a = 0; a < (D > 2 ? span : 1); ++a) {
      const std::int64_t plane = first + a * layout->pitches[0];
      const double part = D > 2 ? factor * basis[0][a] : factor;
      for (int b = 0; b < (D > 1 ? span : 1); ++b)
        visit(plane + b * pitch, D > 1 ? part * basis[std::max(D - 2, 0)][b] : part);
    }
  }
};

template <class V>
HWY_INLINE void add_integers(V shifted, std::uint64_t* to) {
  const hn::RebindToUnsigned<RowTag> bits;
  const auto integers =
      hn::Sub(hn::BitCast(bits, shifted), hn::BitCast(bits, hn::Set(RowTag(), detail::integer_shifter)));
  hn::StoreU(hn::Add(hn::LoadU(bits, to), integers), bits, to);
}

template <int Width, int D>
void spread(const detail::SpreadSamples& shared, std::int64_t begin, std::int64_t end) {
  const detail::SpreadSamples step = shared;  // cannot alias the stores, so it stays in registers
  const RowTag d;
  StencilRows<Width, D> placed[block];
  double weights[block];
  while (begin < end) {
    int count = 0;
    for (; count < block && begin < end; ++begin) {
      const GridLayout* layout = step.assign(begin, D);
      if (layout == nullptr) continue;
      placed[count].place(step.grids, *layout, step.samples.points + begin * D);
      weights[count++] = step.samples.weight(begin) * step.scale;
    }
    for (int i = 0; i < count; ++i) {
      placed[i].for_each(step.grids.order, weights[i], [&](std::int64_t row, double part) HWY_ATTR {
        const auto shifter = hn::Set(d, detail::integer_shifter);
        for (std::size_t k = 0; k < Width; k += hn::Lanes(d)) {
          const auto basis = hn::Load(d, placed[i].basis[D - 1] + k);
          const auto rounded = hn::MulAdd(hn::Set(d, part), basis, shifter);
          add_integers(rounded, step.totals + row + k);
          if (step.limbs == 1) continue;
          const auto rest = hn::MulAdd(hn::Set(d, part), basis, hn::Sub(shifter, rounded));
          add_integers(hn::MulAdd(rest, hn::Set(d, step.scale), shifter),
                       step.totals + step.grids.nodes + row + k);
        }
      });
    }
  }
}

template <int Width, int D>
void interpolate(const detail::InterpolateQueries& shared, std::int64_t begin, std::int64_t end) {
  const detail::InterpolateQueries step = shared;
  const RowTag d;
  for (std::int64_t i = begin; i < end; ++i) {
    step.sum_grids(i, D, [&](const GridLayout& layout, const double* point) HWY_ATTR {
      StencilRows<Width, D> rows;
      rows.place(step.grids, layout, point);
      auto sum = hn::Zero(d);
      rows.for_each(step.grids.order, 1, [&](std::int64_t row, double part) HWY_ATTR {
        auto line = hn::Mul(hn::Load(d, rows.basis[D - 1]), hn::LoadU(d, step.values + row));
        for (std::size_t k = hn::Lanes(d); k < Width; k += hn::Lanes(d))
          line = hn::MulAdd(hn::Load(d, rows.basis[D - 1] + k), hn::LoadU(d, step.values + row + k), line);
        sum = hn::MulAdd(hn::Set(d, part), line, sum);
      });
      return hn::GetLane(hn::SumOfLanes(d, sum));
    });
  }
}

void apply_taps(const double* taps, std::int64_t count, const double* from, std::int64_t pitch, double* to,
                std::int64_t width) {
  const hn::CappedTag<double, 8> d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  if (width < lanes) {
    for (std::int64_t i = 0; i < width; ++i) {
      to[i] = 0;
      for (std::int64_t k = 0; k < count; ++k) to[i] += taps[k] * from[i + k * pitch];
    }
    return;
  }
  for (std::int64_t i = 0; i < width; i += 4 * lanes) {
    // Vectors that would pass the end overlap the ones before.
    const auto at = [&](std::int64_t vector) { return std::min(i + vector * lanes, width - lanes); };
    auto sum0 = hn::Zero(d);
    auto sum1 = sum0;
    auto sum2 = sum0;
    auto sum3 = sum0;
    for (std::int64_t k = 0; k < count; ++k) {
      const auto tap = hn::Set(d, taps[k]);
      const double* row = from + k * pitch;
      sum0 = hn::MulAdd(tap, hn::LoadU(d, row + at(0)), sum0);
      sum1 = hn::MulAdd(tap, hn::LoadU(d, row + at(1)), sum1);
      sum2 = hn::MulAdd(tap, hn::LoadU(d, row + at(2)), sum2);
      sum3 = hn::MulAdd(tap, hn::LoadU(d, row + at(3)), sum3);
    }
    hn::StoreU(sum0, d, to + at(0));
    hn::StoreU(sum1, d, to + at(1));
    hn::StoreU(sum2, d, to + at(2));
    hn::StoreU(sum3, d, to + at(3));
  }
}

template <int Width>
GridKernels kernels_of_width(std::int64_t dimensions) {
  if (dimensions == 1) return {spread<Width, 1>, interpolate<Width, 1>, apply_taps};
  if (dimensions == 2) return {spread<Width, 2>, interpolate<Width, 2>, apply_taps};
  return {spread<Width, 3>, interpolate<Width, 3>, apply_taps};
}

GridKernels grid_kernels(int order, std::int64_t dimensions) {
  if (order <= 4) return kernels_of_width<4>(dimensions);
  return order <= 8 ? kernels_of_width<8>(dimensions) : kernels_of_width<12>(dimensions);
}

}  // namespace ogive::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ogive::cpu {

HWY_EXPORT(grid_kernels);

GridKernels best_grid_kernels(int order, std::int64_t dimensions) {
  return HWY_DYNAMIC_DISPATCH(grid_kernels)(order, dimensions);
}

}  // namespace ogive::cpu
#endif
