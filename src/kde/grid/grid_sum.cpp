// Along one axis, the kernel that a grid applies is the Gaussian to within some c, in the sense of
// spline_kernel.hpp. So a sum in d dimensions is off by at most (1 + c)^d - 1 times the peak. Three smaller
// errors have shares of their own below.

#include "kde/grid/grid_sum.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kde/grid/plan.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {
namespace {

constexpr double kernel_share = 0.75;
constexpr double position_share = 0.15;  ///< from rounding a point's place on a grid
constexpr double integer_share = 0.07;   ///< from rounding what a sample adds to a node
constexpr double dropped_share = 0.01;   ///< from samples that are far from every query

/// Coarser grids would save nothing.
constexpr double max_error = 0.02;
/// For each bandwidth of a grid's side: two roundings of up to half the side, for sample and for query.
constexpr double position_rounding = 0x1p-52;
/// At so many bandwidths, a sample's term no longer matters to an upper bound on a peak.
constexpr double apart = 8;

Box bounding_box(const Workspace& workspace, const Cloud& cloud) {
  Box box{};
  for (int j = 0; j < cloud.dimensions; ++j) {
    const ArrayView column = ArrayView(cloud.points + j, {cloud.count}, workspace.queue().device())
                                 .restrided({cloud.count}, {cloud.dimensions * std::int64_t{sizeof(double)}});
    const SampleRange range = sample_range(workspace.queue(), column).value_or(SampleRange{});
    box.low[j] = std::get<double>(range.lowest);
    box.high[j] = std::get<double>(range.highest);
  }
  return box;
}

/// A plan on the device, and the values at its nodes.
class Grids {
 public:
  Grids(const GridProblem& problem, const GridPlan& plan)
      : problem_(problem),
        workspace_(problem.workspace),
        plan_(plan),
        d_(static_cast<double>(problem.samples.dimensions)),
        count_(static_cast<double>(problem.samples.count)),
        // No total exceeds 2^62, and no term the range of integer_shifter.
        unit_(std::ldexp(1.0, std::max(bit_width(problem.samples.count) - 62, -50))),
        branches_(workspace_.upload(plan.branches)),
        lattices_(workspace_.upload(plan.lattices)),
        pieces_(workspace_.upload(plan.kernel.pieces)),
        taps_(workspace_.upload(plan.kernel.taps)),
        memory_(workspace_.scratch<std::uint64_t>(2 * plan.nodes)),
        grids_{branches_.data(),
               lattices_.data(),
               static_cast<std::int32_t>(branches_.size()),
               static_cast<std::int32_t>(lattices_.size()),
               plan.nodes,
               problem.samples.scale / plan.kernel.shape.step,
               plan.kernel.shape.order,
               pieces_.data()} {}

  /// With one limb if the peak turns out high enough for that, and otherwise with two. False if neither will
  /// do.
  bool fill(double error, double* left_over) {
    const double allowed = integer_share * error;
    const double cell = plan_.kernel.shape.step * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    const double mean = count_ / (static_cast<double>(plan_.nodes) * std::pow(cell, d_));
    for (limbs_ = integer_error(1) <= allowed * std::max(mean, 1.0) ? 1 : 2; limbs_ <= 2; ++limbs_) {
      spread(left_over);
      convolve();
      find_peaks();
      const double least_peak =
          (std::ranges::max(peaks_) - integer_error(limbs_)) / std::pow(plan_.kernel.gain, d_);
      if (integer_error(limbs_) <= allowed * std::max(least_peak, 1.0)) return true;
    }
    return false;
  }

  void interpolate(double* sums) const {
    workspace_.run(GridStage{InterpolateQueries{grids_, problem_.queries, values_, sums}});
  }

  double error_bound() const {
    std::int32_t longest = 0;
    for (const Lattice& lattice : plan_.lattices)
      longest = std::max(longest, std::ranges::max(lattice.lengths));
    const double side = std::min(longest * plan_.kernel.shape.step, problem_.longest);
    const double relative = std::expm1(d_ * std::log1p(plan_.kernel.error)) + d_ * side * position_rounding;
    return relative * (highest_sum() + integer_error(limbs_)) / (1 - relative) + integer_error(limbs_);
  }

 private:
  /// At worst, every sample rounds the same way at each of its nodes.
  double integer_error(int limbs) const {
    const double tap =
        std::abs(std::ranges::max(plan_.kernel.taps, {}, [](double x) { return std::abs(x); }));
    return count_ * std::pow(unit_, limbs) / 2 * std::pow(grids_.order * tap, d_);
  }

  void spread(double* left_over) const {
    const auto spare =
        static_cast<std::int64_t>(workspace_.tuning().grid_bytes - plan_.nodes * bytes_per_node);
    workspace_.clear(memory_.data(), limbs_ * plan_.nodes * sizeof(std::uint64_t));
    workspace_.run(GridStage{SpreadSamples{grids_, problem_.samples, problem_.region, 1 / unit_, limbs_,
                                           memory_.data(), left_over, spare}});
    workspace_.run(GridStage{RoundTotals{memory_.data(), plan_.nodes, unit_, limbs_}});
  }

  void convolve() {
    values_ = reinterpret_cast<double*>(memory_.data());
    double* other = values_ + plan_.nodes;
    for (int axis = 0; axis < problem_.samples.dimensions; ++axis) {
      workspace_.run(
          GridStage{ConvolveAxis{grids_, axis, plan_.kernel.shape.radius(), taps_.data(), values_, other}});
      std::swap(values_, other);
    }
  }

  void find_peaks() {
    const Scratch<double> on_device = workspace_.scratch<double>(plan_.nodes / grid_tile);
    workspace_.run(GridStage{FindPeaks{grids_, values_, on_device.data()}});
    const std::vector<double> tiles = workspace_.download(on_device.data(), on_device.size());
    peaks_.clear();
    for (const Lattice& lattice : plan_.lattices) {
      const auto first = tiles.begin() + lattice.first / grid_tile;
      peaks_.push_back(*std::max_element(first, first + ceil_div<std::int64_t>(lattice.size, grid_tile)));
    }
  }

  /// A bound on the sum over all grids at any point. A spline is nowhere above its highest node, and the
  /// boxes that are near one point are near each other.
  double highest_sum() const {
    double highest = 0;
    for (const Branch& branch : plan_.branches) {
      if (branch.grid < 0) continue;
      const Box near = widened(branch.samples, 2 * apart / problem_.samples.scale);
      double sum = 0;
      for (const Branch& other : plan_.branches) {
        if (other.grid >= 0 && !intersection(near, other.samples).is_empty(problem_.samples.dimensions))
          sum += peaks_[other.grid];
      }
      highest = std::max(highest, sum);
    }
    return highest + count_ * std::exp(-apart * apart / 2);
  }

  const GridProblem& problem_;
  const Workspace& workspace_;
  const GridPlan& plan_;
  double d_;
  double count_;
  double unit_;
  Scratch<Branch> branches_;
  Scratch<Lattice> lattices_;
  Scratch<double> pieces_;
  Scratch<double> taps_;
  Scratch<std::uint64_t> memory_;
  GridSet grids_;
  int limbs_ = 1;
  double* values_ = nullptr;
  std::vector<double> peaks_;  ///< of each grid
};

}  // namespace

std::optional<GridSums> sum_on_grids(const Workspace& workspace, const Cloud& samples, const Cloud& queries,
                                     double error) {
  GridProblem problem{workspace, samples, queries};
  if (!(error > 0) || !grids_may_pay(problem)) return std::nullopt;
  error = std::min(error, max_error);
  const auto d = static_cast<double>(samples.dimensions);
  problem.axis_error = std::expm1(std::log1p(kernel_share * error) / d);
  problem.longest = position_share * error / (d * position_rounding);

  const Box sample_box = bounding_box(workspace, samples);
  const bool at_samples = queries.points == samples.points && queries.count == samples.count;
  problem.query_box = at_samples ? sample_box : bounding_box(workspace, queries);
  // All the samples together give less than `dropped` at this distance, and the peak is at least 1.
  const double dropped = dropped_share * error;
  const double far = std::sqrt(2 * (std::log(static_cast<double>(samples.count)) - std::log(dropped)));
  problem.region = intersection(sample_box, widened(problem.query_box, far / samples.scale));
  if (problem.region.is_empty(samples.dimensions)) {
    const Scratch<double> zeros = workspace.scratch<double>(queries.count);
    workspace.clear(zeros.data(), queries.count * sizeof(double));
    return GridSums{zeros, {}, dropped};
  }

  const std::optional<GridPlan> plan = plan_grids(problem);
  if (!plan) return std::nullopt;
  Grids grids(problem, *plan);
  Scratch<double> left_over =
      plan->covers_region ? Scratch<double>() : workspace.scratch<double>(samples.count);
  if (!grids.fill(error, left_over.data())) return std::nullopt;
  if (!plan->covers_region &&
      std::get<double>(sample_range(workspace.queue(), left_over.view()).value_or(SampleRange{}).highest) ==
          0)
    left_over = {};
  const Scratch<double> sums = workspace.scratch<double>(queries.count);
  grids.interpolate(sums.data());
  return GridSums{sums, left_over, grids.error_bound() + dropped};
}

}  // namespace ogive::detail
