#pragma once

// Proxies: 2d points of equal weight that stand for all the samples of a node, in up to three dimensions.
// They are the sigma points of the unscented transform, so they have the samples' mean and covariance. By
// Taylor's theorem the error is then bounded by the node's third and fourth moments, times those derivatives
// of the kernel.

#include <cstdint>

#include "kde/tree/build.hpp"

namespace ogive::detail {

inline constexpr int max_proxy_dimensions = 3;

/// What bounds the error of a node's proxies. Lengths are in r.
struct alignas(16) ProxyError {
  float overhang;   ///< how far outside the node's box they lie, or infinity if it has none
  float deviation;  ///< the root mean square distance from the mean
  float third;      ///< the Frobenius norm of the third central moments, over 3!
  float fourth;     ///< the mean fourth power of that distance, for the samples plus for the proxies, over 4!
};

struct Proxies {
  ProxyError* errors;  ///< null if the tree has no proxies
  /// For each node: a row for each dimension, less the low corner of its box, and a row of weights.
  double* rows;

  OGIVE_PORTABLE double* rows_of(std::int64_t node, std::int64_t d) const {
    return rows + node * 2 * d * (d + 1);
  }
};

/// The central moments of a node's samples, in r. The mean is measured from the low corner of its box.
template <int D>
struct NodeMoments {
  double mean[D];
  double second[D][D];
  double third[D][D][D];
  double fourth;  ///< of the distance

  /// Adds a point at `offset` from the mean, to the elements whose indices descend.
  OGIVE_DEVICE void add_point(double share, const double (&offset)[D]) {
    double square = 0;
    for (int j = 0; j < D; ++j) {
      square += offset[j] * offset[j];
      for (int k = 0; k <= j; ++k) {
        const double product = share * offset[j] * offset[k];
        second[j][k] += product;
        for (int l = 0; l <= k; ++l) third[j][k][l] += product * offset[l];
      }
    }
    fourth += share * square * square;
  }

  /// Adds a child whose mean is at `offset`, likewise.
  OGIVE_DEVICE void add_child(double share, const double (&offset)[D], const NodeMoments& child) {
    add_point(share, offset);
    double extra = child.fourth;
    for (int j = 0; j < D; ++j) {
      for (int k = 0; k < D; ++k) {
        extra += 4 * offset[j] * (child.third[j][k][k] + child.second[j][k] * offset[k]) +
                 2 * offset[j] * offset[j] * child.second[k][k];
        if (k > j) continue;
        second[j][k] += share * child.second[j][k];
        for (int l = 0; l <= k; ++l) {
          third[j][k][l] += share * (child.third[j][k][l] + offset[j] * child.second[k][l] +
                                     offset[k] * child.second[j][l] + offset[l] * child.second[j][k]);
        }
      }
    }
    fourth += share * extra;
  }

  /// Fills in the other elements.
  OGIVE_DEVICE void mirror() {
    for (int j = 0; j < D; ++j) {
      for (int k = 0; k <= j; ++k) {
        second[k][j] = second[j][k];
        for (int l = 0; l <= k; ++l)
          third[j][l][k] = third[k][j][l] = third[k][l][j] = third[l][j][k] = third[l][k][j] = third[j][k][l];
      }
    }
  }
};

/// Finds the moments and proxies of one level's nodes, from their samples or from the level below.
struct FindProxies {
  /// A node that is wider than this, as an r, gets none.
  static constexpr double max_side = 16;
  /// This share of the variance is added along each axis, so that rounding cannot make a pivot negative.
  static constexpr double jitter = 1e-14;

  Tree tree;
  int level;
  Proxies proxies;
  double* moments;  ///< a NodeMoments for each node

  static std::int64_t moments_size(std::int64_t d) { return d + d * d + d * d * d + 1; }

  OGIVE_PORTABLE std::int64_t tasks() const { return std::int64_t{1} << level; }
  template <class Math>
  OGIVE_DEVICE void run(std::int64_t task) const {
    if (tree.dimensions == 1) find<Math, 1>(tasks() + task);
    if (tree.dimensions == 2) find<Math, 2>(tasks() + task);
    if (tree.dimensions == 3) find<Math, 3>(tasks() + task);
  }

  template <class Math, int D>
  OGIVE_DEVICE void find(std::int64_t node) const {
    proxies.errors[node] = {infinity<float>, 0, 0, 0};
    double low[D];
    for (int j = 0; j < D; ++j) {
      low[j] = tree.low(node)[j];
      if (!((tree.high(node)[j] - low[j]) * tree.scale <= max_side)) return;
    }
    auto* all = reinterpret_cast<NodeMoments<D>*>(moments);
    const bool is_leaf = level == tree.shape.depth;
    const std::int64_t begin = is_leaf ? tree.shape.begin(node, level) : 2 * node;
    const std::int64_t end = is_leaf ? tree.shape.begin(node + 1, level) : begin + 2;
    const double per_weight = 1 / tree.nodes[node].weight;
    const auto share = [&](std::int64_t i) {
      return (is_leaf ? tree.row(D)[i] : tree.nodes[i].weight) * per_weight;
    };
    const auto position = [&](std::int64_t i, int j) {
      return is_leaf ? (tree.row(j)[i] - low[j]) * tree.scale
                     : (tree.low(i)[j] - low[j]) * tree.scale + all[i].mean[j];
    };
    NodeMoments<D> own{};
    for (std::int64_t i = begin; i < end; ++i) {
      for (int j = 0; j < D; ++j) own.mean[j] += share(i) * position(i, j);
    }
    for (std::int64_t i = begin; i < end; ++i) {
      double offset[D];
      for (int j = 0; j < D; ++j) offset[j] = position(i, j) - own.mean[j];
      is_leaf ? own.add_point(share(i), offset) : own.add_child(share(i), offset, all[i]);
    }
    own.mirror();
    all[node] = own;
    place_proxies<Math>(node, own);
  }

  /// They are at the mean, plus and minus each column of the covariance's Cholesky factor times the root of
  /// D.
  template <class Math, int D>
  OGIVE_DEVICE void place_proxies(std::int64_t node, const NodeMoments<D>& own) const {
    double variance = 0;
    double skew = 0;
    for (int j = 0; j < D; ++j) {
      variance += own.second[j][j];
      for (int k = 0; k < D * D; ++k) skew += own.third[j][k / D][k % D] * own.third[j][k / D][k % D];
    }
    double* rows = proxies.rows_of(node, D);
    double factor[D][D] = {};
    double fourth = own.fourth;
    double overhang = 0;
    for (int k = 0; k < D; ++k) {
      double square = 0;
      double outside = 0;
      for (int j = 0; j < D; ++j) {
        double rest = D * own.second[j][k] + (j == k ? jitter * variance : 0);
        for (int i = 0; i < k; ++i) rest -= factor[j][i] * factor[k][i];
        if (j == k) factor[j][k] = Math::sqrt(greater(rest, 0.0));
        if (j > k && factor[k][k] > 0) factor[j][k] = rest / factor[k][k];
        const double step = greater(factor[j][k], -factor[j][k]);
        const double side = (tree.high(node)[j] - tree.low(node)[j]) * tree.scale;
        const double beyond = greater(step - lesser(own.mean[j], side - own.mean[j]), 0.0);
        square += step * step;
        outside += beyond * beyond;
        rows[2 * (j * D + k)] = (own.mean[j] + factor[j][k]) / tree.scale;
        rows[2 * (j * D + k) + 1] = (own.mean[j] - factor[j][k]) / tree.scale;
      }
      rows[2 * (D * D + k)] = rows[2 * (D * D + k) + 1] = tree.nodes[node].weight / (2 * D);
      fourth += square * square / D;
      overhang = greater(overhang, outside);
    }
    // Only a node of ties has no deviation, so none may round to zero.
    proxies.errors[node] = {static_cast<float>(Math::sqrt(overhang)),
                            variance > 0 ? greater(static_cast<float>(Math::sqrt(variance)), 1e-30F) : 0,
                            static_cast<float>(Math::sqrt(skew) / 6), static_cast<float>(fourth / 24)};
  }
};

/// The most by which a node's proxies can differ from its samples, for each unit of weight, and over f(near)
/// unless the kernel is compact. Every r from the query to either is from `near` to `far`. Each derivative is
/// bounded by an envelope that falls as r grows. Where one is infinite or NaN, as at the tip of a cone, only
/// the slope bounds the error.
OGIVE_DEVICE float error_of_proxies(Kernel kernel, int dimensions, ProxyError node, float near, float far) {
  if (node.deviation == 0) return 0;
  const auto sideways = static_cast<float>(dimensions - 1);
  const float inverse = 1 / near;
  float slope = 1;
  float third = 0;
  float fourth = 0;
  switch (kernel) {
    case Kernel::gaussian:
      slope = 1 + near;
      third = 3 + near * near * near;
      fourth = 6 + near * near * near * near;
      break;
    case Kernel::exponential:
      third = 1 + 1.74F * sideways * inverse * (1 + inverse);
      fourth = 1 + lesser(sideways, 1.0F) * inverse * (1.5F + 3 * inverse * (1 + inverse));
      break;
    case Kernel::triangular:
      third = 1.74F * sideways * inverse * inverse;
      fourth = 3 * lesser(sideways, 1.0F) * inverse * inverse * inverse;
      break;
    case Kernel::cosine:
      slope = 1.58F;
      third = 3.88F + sideways;
      fourth = 6.09F;
      break;
    case Kernel::epanechnikov: slope = 2; break;
    default: slope = infinity<float>;
  }
  const float smooth = third * node.third + fourth * node.fourth;
  const float rough = lesser(2 * slope * node.deviation, 1.0F);
  const bool is_smooth = smooth < rough && (far < 1 || !is_compact(kernel));
  return is_smooth ? smooth : rough;
}

}  // namespace ogive::detail
