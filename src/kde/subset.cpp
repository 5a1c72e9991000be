#include "kde/subset.hpp"

#include <utility>

#include "kde/point_stages.hpp"

namespace ogive::detail {

Subset::Subset(Workspace workspace, const WhitenedPoints& whole, const std::uint8_t* wanted)
    : source(whole), workspace_(std::move(workspace)), wanted_(wanted) {
  ListPoints counting{source, wanted, nullptr, nullptr};
  const auto tiles = workspace_.scratch<std::int64_t>(counting.tasks());
  counting.tiles = tiles.data();
  workspace_.run(PointStage{counting});
  starts_ = workspace_.download(tiles.data(), tiles.size());
  for (std::int64_t& start : starts_) count += std::exchange(start, count);
}

Scratch<Entry> Subset::list() const {
  Scratch<Entry> entries = workspace_.scratch<Entry>(count);
  workspace_.run(PointStage{ListPoints{source, wanted_, workspace_.upload(starts_).data(), entries.data()}});
  return entries;
}

Scratch<std::int64_t> empty_positions(const Workspace& workspace, const WhitenedPoints& samples) {
  Scratch<std::int64_t> positions = workspace.scratch<std::int64_t>(samples.count);
  workspace.clear(positions.data(), positions.size() * sizeof(std::int64_t));
  return positions;
}

Gathered::Gathered(const Workspace& workspace, const WhitenedPoints& from, const Scratch<Entry>& list,
                   std::int64_t* positions)
    : points(workspace.scratch<double>(list.size() * from.dimensions)) {
  if (from.weights != nullptr) weights = workspace.scratch<double>(list.size());
  if (from.log_weights != nullptr) log_weights = workspace.scratch<double>(list.size());
  if (from.stretches != nullptr) stretches = workspace.scratch<double>(list.size());
  view = {points.data(),  list.size(),        from.dimensions, from.scale,
          weights.data(), log_weights.data(), stretches.data()};
  workspace.run(PointStage{GatherPoints{from, list.data(), list.size(), from.dimensions, 1, points.data(),
                                        weights.data(), log_weights.data(), stretches.data(), positions}});
}

}  // namespace ogive::detail
