// The grid method: spread the samples onto grids with a B-spline, convolve along each axis, and interpolate
// at the queries. Along one axis that gives the Gaussian "within c", as spline_kernel.hpp defines it, so a
// sum in d dimensions is off by at most (1 + c)^d - 1 times the peak.

#include "kde/grid/grid_sum.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kde/grid/plan.hpp"
#include "ogive/range.hpp"

namespace ogive::detail {
namespace {

/// How the allowed error is divided. The first share is the spline kernel's.
constexpr double kernel_share = 0.75;
constexpr double position_share = 0.15;  ///< rounding a point's position on a grid
constexpr double integer_share = 0.07;   ///< rounding a sample's contributions to fixed point
constexpr double dropped_share = 0.01;   ///< dropping samples that are far from every query

/// A larger error is treated as this one, since coarser grids would save no time.
constexpr double max_error = 0.02;
/// The position error for each bandwidth of a grid's side: sample and query each round up to half the side.
constexpr double position_rounding = 0x1p-52;
/// Beyond this many bandwidths, highest_sum bounds a sample's term by a negligible constant.
constexpr double far_apart = 8;

Box bounding_box(const Workspace& workspace, const WhitenedPoints& from) {
  Box box{};
  for (int j = 0; j < from.dimensions; ++j) {
    const ArrayView column = ArrayView(from.points + j, {from.count}, workspace.queue().device())
                                 .restrided({from.count}, {from.dimensions * std::int64_t{sizeof(double)}});
    const SampleRange range = sample_range(workspace.queue(), column).value_or(SampleRange{});
    box.low[j] = std::get<double>(range.lowest);
    box.high[j] = std::get<double>(range.highest);
  }
  return box;
}

/// A GridPlan copied to the device, and the values at its nodes.
class Grids {
 public:
  Grids(const GridProblem& problem, const GridPlan& plan)
      : problem_(problem),
        workspace_(problem.workspace),
        plan_(plan),
        d_(static_cast<double>(problem.samples.dimensions)),
        count_(static_cast<double>(problem.samples.count)),
        // The fixed-point unit: totals stay within 2^62, and terms within integer_shifter's range.
        unit_(std::ldexp(1.0, std::max(bit_width(problem.samples.count) - 62, -50))),
        box_tree_(workspace_.upload(plan.box_tree)),
        layouts_(workspace_.upload(plan.layouts)),
        pieces_(workspace_.upload(plan.kernel.pieces)),
        taps_(workspace_.upload(plan.kernel.taps)),
        memory_(workspace_.scratch<std::uint64_t>(2 * plan.nodes)),
        grids_{box_tree_.data(),
               layouts_.data(),
               static_cast<std::int32_t>(box_tree_.size()),
               static_cast<std::int32_t>(layouts_.size()),
               plan.nodes,
               problem.samples.scale / plan.kernel.shape.step,
               plan.kernel.shape.order,
               pieces_.data()} {}

  /// Spreads and convolves. Totals have one 64-bit limb if the peak is high enough for its rounding error,
  /// and otherwise two. Returns false if two are too few.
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
    for (const GridLayout& layout : plan_.layouts)
      longest = std::max(longest, std::ranges::max(layout.lengths));
    const double side = std::min(longest * plan_.kernel.shape.step, problem_.longest);
    const double relative = std::expm1(d_ * std::log1p(plan_.kernel.error)) + d_ * side * position_rounding;
    return relative * (highest_sum() + integer_error(limbs_)) / (1 - relative) + integer_error(limbs_);
  }

 private:
  /// The worst fixed-point error in a sum: every sample rounds the same way at each of its nodes.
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
    for (const GridLayout& layout : plan_.layouts) {
      const auto first = tiles.begin() + layout.first / grid_tile;
      peaks_.push_back(*std::max_element(first, first + ceil_div<std::int64_t>(layout.size, grid_tile)));
    }
  }

  /// An upper bound on the sum over all grids at any point. A B-spline never exceeds its highest node, and
  /// two boxes within `far_apart` of one point are within twice that of each other.
  double highest_sum() const {
    double highest = 0;
    for (const BoxEntry& entry : plan_.box_tree) {
      if (entry.grid < 0) continue;
      const Box near = widened(entry.samples, 2 * far_apart / problem_.samples.scale);
      double sum = 0;
      for (const BoxEntry& other : plan_.box_tree) {
        if (other.grid >= 0 && !intersection(near, other.samples).is_empty(problem_.samples.dimensions))
          sum += peaks_[other.grid];
      }
      highest = std::max(highest, sum);
    }
    return highest + count_ * std::exp(-far_apart * far_apart / 2);
  }

  const GridProblem& problem_;
  const Workspace& workspace_;
  const GridPlan& plan_;
  double d_;
  double count_;
  double unit_;
  Scratch<BoxEntry> box_tree_;
  Scratch<GridLayout> layouts_;
  Scratch<double> pieces_;
  Scratch<double> taps_;
  Scratch<std::uint64_t> memory_;
  GridSet grids_;
  int limbs_ = 1;
  double* values_ = nullptr;
  std::vector<double> peaks_;  ///< of each grid
};

}  // namespace

std::optional<GridSums> sum_on_grids(const Workspace& workspace, const WhitenedPoints& samples,
                                     const WhitenedPoints& queries, double error, double direct_share) {
  GridProblem problem{workspace, samples, queries, direct_share};
  if (!(error > 0) || !grids_may_pay(problem)) return std::nullopt;
  error = std::min(error, max_error);
  const auto d = static_cast<double>(samples.dimensions);
  problem.axis_error = std::expm1(std::log1p(kernel_share * error) / d);
  problem.longest = position_share * error / (d * position_rounding);

  const Box sample_box = bounding_box(workspace, samples);
  const bool at_samples = queries.points == samples.points && queries.count == samples.count;
  problem.query_box = at_samples ? sample_box : bounding_box(workspace, queries);
  // Beyond `far`, all the samples together add less than `dropped`. The peak is at least 1.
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
