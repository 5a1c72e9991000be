#include "kde/whitening/images.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kde/profiles.hpp"

namespace ogive::detail {
namespace {

/// An image whose terms are below exp(-this) times the nearest image's is far within the error bound.
constexpr double negligible = 34;

/// The r at which f has fallen to exp(-log_drop).
Exact reach_of(Kernel kernel, Exact log_drop) {
  return is_compact(kernel) ? 1 : kernel == Kernel::gaussian ? sqrt(2 * log_drop) : log_drop;
}

/// Images tile the axis with copies of the interval between its ends. This is copy t beyond `end`, which is t
/// - 1 lengths away on the side `sign`.
AxisMap copy_beyond(const AxisExtent& axis, Exact end, int sign, int t) {
  AxisMap map = axis.map;
  if (map.period > 0) {
    map.turns = sign * t;
    return map;
  }
  const Exact centre = Exact{map.origin.high} + map.origin.low;
  const Exact shift = t == 1 ? 0 : sign * (t - t % 2) * (axis.ends.high - axis.ends.low);
  map.origin = to_double_double(t % 2 == 0 ? centre - shift : end + (end - centre + shift));
  if (t % 2 != 0) map.scale = -map.scale;
  return map;
}

}  // namespace

std::optional<Images> Images::within(Exact log_drop, std::int64_t most, const std::vector<AxisExtent>& axes,
                                     Kernel kernel, bool diagonal) {
  const bool gaussian = kernel == Kernel::gaussian;
  Exact diameter = 0;
  for (const AxisExtent& axis : axes) diameter += axis.length;
  Images images;
  for (const AxisExtent& axis : axes) {
    const auto [low, high] = axis.ends;
    // An unbounded axis adds distance to every image of a query, so only the bounded axes set the reach.
    const Exact across = gaussian && diagonal ? axis.length : diameter;
    const Exact reach =
        reach_of(kernel, std::min(log_drop, (gaussian ? across * across / 2 : across) + negligible));
    const Exact copies = isfinite(high - low) ? 1 + floor(reach * axis.radius / (high - low)) : 1;
    const int sides = (isfinite(low) ? 1 : 0) + (isfinite(high) ? 1 : 0);
    if ((1 + sides * copies) * static_cast<Exact>(images.count_) > static_cast<Exact>(most))
      return std::nullopt;
    std::vector<AxisMap>& maps = images.along_axes_.emplace_back(1, axis.map);
    for (int t = 1; t <= copies; ++t) {
      for (const auto& [end, sign] : {std::pair{low, -1}, {high, 1}}) {
        if (isfinite(end)) maps.push_back(copy_beyond(axis, end, sign, t));
      }
    }
    images.count_ *= std::ssize(maps);
  }
  return images;
}

std::vector<AxisMap> Images::at(std::int64_t image) const {
  std::vector<AxisMap> chosen;
  for (const std::vector<AxisMap>& maps : along_axes_) {
    chosen.push_back(maps[image % std::ssize(maps)]);
    image /= std::ssize(maps);
  }
  return chosen;
}

}  // namespace ogive::detail
