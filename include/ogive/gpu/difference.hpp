#pragma once

// The adjacent-difference kernel, over any iterators, in one pass. Limited by memory bandwidth.
//
// Each work-group takes a tile of the input, and each work-item loads vectors of Width elements. A vector's
// neighbouring element comes through shared memory; with Width 1 it is read again, from the cache. The
// functor is called once for each pair. In place, no element may be overwritten before it is read: a barrier
// separates a tile's loads from its stores, and SaveSeams first copies the element needed at each seam (the
// boundary between two tiles).

#include <cstdint>
#include <type_traits>

#include "ogive/gpu/work_group.hpp"

namespace ogive::gpu {

/// Storage for a T, which need not have a default constructor.
template <class T>
union Uninitialised {
  OGIVE_PORTABLE Uninitialised() {}  // NOLINT(modernize-use-equals-default): the default would be deleted
  OGIVE_PORTABLE void set(const T& from) { detail::copy_bytes(static_cast<void*>(&value), &from, sizeof(T)); }
  T value;
};

/// The result for the element that has no neighbour: `op.keep(x)` if the functor has that, or else x.
template <class Op, class T>
OGIVE_PORTABLE auto keep(Op& op, const T& x, int /*preferred*/) -> decltype(op.keep(x)) {
  return op.keep(x);
}
template <class Op, class T>
OGIVE_PORTABLE T keep(Op& /*op*/, const T& x, long /*otherwise*/) {
  return x;
}

/// The division of `size` elements into tiles. The tail, too short to fill a vector, is one more tile.
struct Tiling {
  std::int64_t size;
  std::int64_t body;  ///< elements before the tail
  std::int64_t tile;  ///< elements in a full tile

  OGIVE_PORTABLE std::int64_t body_tiles() const { return detail::ceil_div(body, tile); }
  OGIVE_PORTABLE std::int64_t tiles() const { return body_tiles() + (body < size ? 1 : 0); }
  /// Seam s is between tiles s and s + 1.
  OGIVE_PORTABLE std::int64_t seams() const { return detail::greater<std::int64_t>(tiles() - 1, 0); }
  OGIVE_PORTABLE std::int64_t start(std::int64_t index) const { return detail::lesser(index * tile, body); }
};

template <class T, class In>
struct SaveSeams {
  static constexpr std::uint32_t max_group_size = 256;

  In in;
  Tiling tiling;
  bool left;
  Uninitialised<T>* saved;

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    In from = in;
    for_each_index(group, tiling.seams(), [&](std::int64_t seam) {
      saved[seam].set(from[tiling.start(seam + 1) - (left ? 1 : 0)]);
    });
  }
};

/// How many vectors a work-item loads before it uses the first, to hide memory latency.
template <class T, int Width>
inline constexpr int loads_in_flight = sizeof(T) * Width > 16  ? 1
                                       : sizeof(T) * Width > 8 ? 2
                                                               : 4;

/// With Width above 1, In and Out are pointers to T, aligned to 16 bytes.
template <class T, class In, class Out, class Op, int Width>
struct AdjacentDifference {
  static constexpr std::uint32_t max_group_size = 256;
  static constexpr int depth = loads_in_flight<T, Width>;

  In in;
  Out out;
  Op op;
  Tiling tiling;
  std::int64_t body_tiles;
  bool left;
  const Uninitialised<T>* saved;  ///< null unless in place

  template <class Group>
  OGIVE_DEVICE void operator()(const Group& group) const {
    AdjacentDifference mine = *this;  // users' iterators and functors need not be const
    for (std::int64_t index = group.index(); index < body_tiles; index += group.count())
      mine.do_tile(group, index);
    if constexpr (Width > 1) {
      if (group.index() == 0 && group.item() == 0 && tiling.body < tiling.size) mine.do_tail();
    }
  }

  using Vector = std::conditional_t<Width == 1, T, Pack<std::uint32_t, 4>>;

  template <class Group>
  OGIVE_DEVICE void do_tile(const Group& group, std::int64_t index) {
    const std::int64_t start = index * tiling.tile;
    const auto length = static_cast<int>(detail::lesser(tiling.tile, tiling.body - start));
    Uninitialised<Vector> vectors[depth];
    Uninitialised<T> neighbours[depth];
    bool paired[depth];
    OGIVE_UNROLL
    for (int k = 0; k < depth; ++k) {
      const auto at = static_cast<int>(k * group.size() + group.item()) * Width;
      if (at >= length) continue;
      if constexpr (Width == 1) {
        vectors[k].set(in[start + at]);
      } else {
        vectors[k].value = *reinterpret_cast<const Vector*>(in + start + at);
      }
      const int beside = left ? at - 1 : at + Width;
      paired[k] = start + beside >= 0 && start + beside < tiling.size;
      const bool across_seam = beside < 0 || beside == length;
      if (!paired[k] || (Width > 1 && !across_seam)) continue;
      if (saved != nullptr && across_seam) {
        neighbours[k].set(saved[left ? index - 1 : index].value);
      } else {
        neighbours[k].set(in[start + beside]);
      }
    }
    if constexpr (Width > 1) {
      pass_ends(group, length, vectors, neighbours);
    } else if (saved != nullptr) {
      group.barrier();
    }
    OGIVE_UNROLL
    for (int k = 0; k < depth; ++k) {
      const auto at = static_cast<int>(k * group.size() + group.item()) * Width;
      if (at < length) write(start + at, vectors[k].value, neighbours[k].value, paired[k]);
    }
  }

  /// Passes the end element of each vector to the neighbouring vector, through shared memory.
  template <class Group>
  OGIVE_DEVICE void pass_ends(const Group& group, int length, const Uninitialised<Vector> (&vectors)[depth],
                              Uninitialised<T> (&neighbours)[depth]) const {
    T* ends = shared_array<T>(group);
    if (body_tiles > group.count()) group.barrier();  // the previous tile may still be reading `ends`
    OGIVE_UNROLL
    for (int k = 0; k < depth; ++k) {
      const auto vector = static_cast<int>(k * group.size() + group.item());
      if (vector * Width >= length) continue;
      const Pack<T, Width> x = unpack<T>(vectors[k].value);
      ends[vector] = left ? x.values[Width - 1] : x.values[0];
    }
    group.barrier();
    OGIVE_UNROLL
    for (int k = 0; k < depth; ++k) {
      const int beside = static_cast<int>(k * group.size() + group.item()) + (left ? -1 : 1);
      if (beside >= 0 && beside * Width < length) neighbours[k].value = ends[beside];
    }
  }

  OGIVE_DEVICE void write(std::int64_t at, const Vector& vector, const T& neighbour, bool paired) {
    if constexpr (Width > 1) {
      const Pack<T, Width> x = unpack<T>(vector);
      Pack<T, Width> result = x;
      if (left) {
        put(result.values[0], x.values[0], neighbour, paired);
        OGIVE_UNROLL
        for (int i = 1; i < Width; ++i) result.values[i] = op(x.values[i], x.values[i - 1]);
      } else {
        OGIVE_UNROLL
        for (int i = 0; i + 1 < Width; ++i) result.values[i] = op(x.values[i], x.values[i + 1]);
        put(result.values[Width - 1], x.values[Width - 1], neighbour, paired);
      }
      *reinterpret_cast<Vector*>(out + at) = repack(result);
    } else {
      put(out[at], vector, neighbour, paired);
    }
  }

  template <class Reference>
  OGIVE_DEVICE void put(Reference&& to, const T& x, const T& neighbour, bool paired) {
    if (paired) {
      static_cast<Reference&&>(to) = op(x, neighbour);
    } else {
      static_cast<Reference&&>(to) = keep(op, x, 0);
    }
  }

  OGIVE_DEVICE void do_tail() {
    const std::int64_t body = tiling.body;
    T before = in[body];
    if (left && body > 0) before = saved != nullptr ? saved[body_tiles - 1].value : in[body - 1];
    OGIVE_NO_UNROLL
    for (std::int64_t i = body; i < tiling.size; ++i) {
      const T x = in[i];
      const bool paired = i != (left ? 0 : tiling.size - 1);
      put(out[i], x, left || !paired ? before : in[i + 1], paired);
      before = x;
    }
  }
};

/// Launches one adjacent difference: SaveSeams if it is in place and has seams, then AdjacentDifference.
template <class T, int Width>
class DifferenceLaunches {
 public:
  DifferenceLaunches(std::int64_t size, bool left, std::uint32_t group_size)
      : tiling_{size, size - size % Width, std::int64_t{group_size} * depth * Width},
        left_(left),
        group_size_(group_size) {}

  template <class In, class Out, class Op>
  using Kernel = AdjacentDifference<T, In, Out, Op, Width>;

  /// The scratch that an in-place difference needs for its seams. Never zero.
  std::size_t seam_bytes() const { return (tiling_.seams() + 1) * sizeof(T); }

  /// `saved` is that scratch, or null if not in place. Calls `launch(grid, make)`, where `make(in, out)`
  /// builds the kernel: in SYCL, a buffer's accessors exist only inside a launch.
  template <class Op, class Launch>
  void run(Op op, void* saved, Launch launch) const {
    auto* seams = static_cast<Uninitialised<T>*>(saved);
    if (saved != nullptr && tiling_.seams() > 0) {
      launch(grid_for(tiling_.seams(), group_size_, group_size_),
             [&](auto in, auto /*out*/) { return SaveSeams<T, decltype(in)>{in, tiling_, left_, seams}; });
    }
    Grid grid = grid_for(tiling_.body, tiling_.tile, group_size_);
    if (Width > 1) grid.shared_bytes = group_size_ * depth * sizeof(T);
    launch(grid, [&](auto in, auto out) {
      return Kernel<decltype(in), decltype(out), Op>{in,    out,  op, tiling_, tiling_.body_tiles(),
                                                     left_, seams};
    });
  }

 private:
  static constexpr int depth = loads_in_flight<T, Width>;

  Tiling tiling_;
  bool left_;
  std::uint32_t group_size_;
};

/// The Width to use for these iterator types when both addresses are aligned to 16 bytes.
template <class T, class In, class Out>
inline constexpr int vector_width =
    std::is_arithmetic_v<T> && sizeof(T) <= 8 && std::is_pointer_v<In> && std::is_same_v<Out, T*>
        ? 16 / sizeof(T)
        : 1;

/// Calls `visit` with the DifferenceLaunches of the largest Width that `in` and `out` allow.
template <class T, class In, class Out, class Visit>
void with_launches(const In& in, const Out& out, std::int64_t size, bool left, std::uint32_t group_size,
                   Visit visit) {
  if constexpr (vector_width<T, In, Out> > 1) {
    if ((reinterpret_cast<std::uintptr_t>(in) | reinterpret_cast<std::uintptr_t>(out)) % 16 == 0) {
      return visit(DifferenceLaunches<T, vector_width<T, In, Out>>(size, left, group_size));
    }
  }
  visit(DifferenceLaunches<T, 1>(size, left, group_size));
}

}  // namespace ogive::gpu
