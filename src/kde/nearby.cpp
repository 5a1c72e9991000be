#include "kde/nearby.hpp"

#include <utility>

#include "kde/direct.hpp"
#include "kde/tree_stages.hpp"

namespace ogive::detail {
namespace {

/// The points of a cloud that are wanted and have weight.
class Subset {
 public:
  Subset(const Workspace& workspace, const Cloud& whole, const std::uint8_t* wanted)
      : cloud(whole), workspace_(workspace), wanted_(wanted) {
    ListPoints counting{cloud, wanted, nullptr, nullptr};
    const auto tiles = workspace.scratch<std::int64_t>(counting.tasks());
    counting.tiles = tiles.data();
    workspace.run(TreeStage{counting});
    starts_ = workspace.download(tiles.data(), tiles.size());
    for (std::int64_t& start : starts_) count += std::exchange(start, count);
  }

  Scratch<Entry> list() const {
    Scratch<Entry> entries = workspace_.scratch<Entry>(count);
    workspace_.run(TreeStage{ListPoints{cloud, wanted_, workspace_.upload(starts_).data(), entries.data()}});
    return entries;
  }

  Cloud cloud;
  std::int64_t count = 0;

 private:
  const Workspace& workspace_;
  const std::uint8_t* wanted_;
  std::vector<std::int64_t> starts_;
};

/// For GatherPoints to fill. Null unless each query leaves out a sample.
Scratch<std::int64_t> empty_places(const Workspace& workspace, const Cloud& samples, bool leave_one_out) {
  if (!leave_one_out) return {};
  Scratch<std::int64_t> places = workspace.scratch<std::int64_t>(samples.count);
  workspace.clear(places.data(), places.size() * sizeof(std::int64_t));
  return places;
}

/// The listed points as a cloud of their own.
struct Gathered {
  Gathered(const Workspace& workspace, const Cloud& from, const Scratch<Entry>& list, std::int64_t* places)
      : points(workspace.scratch<double>(list.size() * from.dimensions)),
        weights(from.weights != nullptr ? workspace.scratch<double>(list.size()) : Scratch<double>()),
        cloud{points.data(), list.size(), from.dimensions, from.scale, weights.data()} {
    workspace.run(TreeStage{GatherPoints{from, list.data(), list.size(), from.dimensions, 1, points.data(),
                                         weights.data(), places}});
  }

  Scratch<double> points;
  Scratch<double> weights;
  Cloud cloud;
};

void add_directly(const Workspace& workspace, const Subset& samples, const Subset& queries,
                  const NearbyOptions& options, double* log_sums) {
  const Scratch<std::int64_t> places = empty_places(workspace, samples.cloud, options.leave_one_out);
  std::optional<Gathered> sources;
  if (options.leave_one_out || samples.count < samples.cloud.count)
    sources.emplace(workspace, samples.cloud, samples.list(), places.data());
  const Scratch<Entry> list = queries.list();
  const Gathered targets(workspace, queries.cloud, list, nullptr);
  Scratch<std::int64_t> excluded;
  if (options.leave_one_out) {
    excluded = workspace.scratch<std::int64_t>(list.size());
    workspace.run(TreeStage{FindExcluded{list.data(), list.size(), places.data(), excluded.data()}});
  }
  const Scratch<double> added = workspace.scratch<double>(list.size());
  direct_log_sums(workspace, sources ? sources->cloud : samples.cloud, targets.cloud, options.kernel,
                  excluded.data(), added.data());
  workspace.run(TreeStage{AddToListed{list.data(), list.size(), added.data(), log_sums}});
}

}  // namespace

void add_nearby(const Workspace& workspace, const Cloud& samples, const Cloud& queries,
                const NearbyOptions& options, double* log_sums) {
  if (samples.count == 0 || queries.count == 0) return;
  // The queries may be the samples, weights and all.
  const Subset wanted(workspace, {queries.points, queries.count, queries.dimensions, queries.scale},
                      options.wanted);
  if (wanted.count == 0) return;
  const Subset weighty(workspace, samples, nullptr);
  if (weighty.count == 0) return;
  add_directly(workspace, weighty, wanted, options, log_sums);
}

}  // namespace ogive::detail
