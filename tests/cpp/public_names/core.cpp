// Every public name that needs no GPU toolchain, used as a caller would. This is compiled and never run. Add
// to it freely, but change no line: what fails to compile here fails for users too.

#include <complex>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ogive/generic/host.hpp"
#include "ogive/ogive.hpp"
#include "public_names/generic.hpp"

namespace public_names {

/// Takes values that convert to T.
template <class T, class... Values>
  requires(std::is_convertible_v<Values, T> && ...)
void are(Values&&... values);

using Doubles = std::vector<double>;
using Counts = std::vector<std::int64_t>;
using View = const ogive::ArrayView&;

static_assert(std::is_base_of_v<std::invalid_argument, ogive::InvalidArgument>);
static_assert(std::is_base_of_v<ogive::InvalidArgument, ogive::UnsupportedType>);
static_assert(std::is_base_of_v<std::runtime_error, ogive::DeviceError>);
static_assert(std::is_base_of_v<ogive::DeviceError, ogive::OutOfDeviceMemory>);
static_assert(has_generic_algorithms<ogive::generic::Host>);

inline void dtypes(ogive::DType dtype) {
  are<ogive::DType>(ogive::DType::boolean, ogive::DType::int8, ogive::DType::int16, ogive::DType::int32,
                    ogive::DType::int64, ogive::DType::uint8, ogive::DType::uint16, ogive::DType::uint32,
                    ogive::DType::uint64, ogive::DType::float16, ogive::DType::bfloat16,
                    ogive::DType::float32, ogive::DType::float64, ogive::DType::time64,
                    ogive::DType::complex64, ogive::DType::complex128, ogive::DType::float8_e4m3fn,
                    ogive::DType::float8_e5m2, ogive::dtype_of<std::complex<float>>, ogive::sum_dtype(dtype),
                    ogive::kde_result_dtype(dtype, dtype));
  are<std::int64_t>(ogive::Float16{}.bits, ogive::BFloat16{}.bits, ogive::Float8E4M3{}.bits,
                    ogive::Float8E5M2{}.bits, ogive::Time64{}.ticks, ogive::size_of(dtype));
  are<std::string_view>(ogive::name(dtype));
  are<bool>(ogive::is_floating(dtype));
  are<std::vector<ogive::DType>>(ogive::histogram_dtypes(), ogive::weight_dtypes(), ogive::bincount_dtypes(),
                                 ogive::kde_dtypes(), ogive::diff_dtypes(),
                                 ogive::adjacent_difference_dtypes(),
                                 ogive::adjacent_difference_dtypes(ogive::BinaryOp::add));
}

inline void views(View x, Doubles& values, double* pointer, ogive::Device device) {
  const ogive::ViewOptions options{
      .strides = {8}, .device = device, .writable = true, .swapped = false, .owner = x.owner()};
  are<ogive::ArrayView>(values, ogive::ArrayView(x.data(), x.dtype(), x.shape()),
                        ogive::ArrayView(x.data(), x.dtype(), x.shape(), options),
                        ogive::ArrayView(pointer, {1}), ogive::ArrayView(pointer, {1}, x.device()),
                        x.rows(0, 1), x.restrided({1}, {8}), x.restrided({1}, {8}, 8), x.retyped(x.dtype()),
                        x.retyped(x.dtype(), 8));
  are<ogive::Shape>(x.shape(), x.strides());
  are<std::int64_t>(x.ndim(), x.size());
  are<bool>(x.writable(), x.swapped(), x.c_contiguous());
}

inline void queues(const ogive::Queue& queue, View x, const ogive::Event& event) {
  const ogive::Device device{.kind = ogive::DeviceKind::cpu, .index = 0};
  are<ogive::DeviceKind>(ogive::DeviceKind::cuda, ogive::DeviceKind::sycl, ogive::DeviceKind::hip);
  are<ogive::Device>(queue.device(), ogive::parse_device("cuda:0"), ogive::devices()[0]);
  are<std::string_view>(ogive::name(device.kind), ogive::to_string(device));
  are<ogive::Queue>(ogive::cpu_queue(), ogive::cpu_queue(2), ogive::open_queue(device),
                    ogive::open_queue(device, nullptr));
  are<ogive::ArrayView>(queue.allocate(x.dtype(), {1}));
  are<ogive::Event>(ogive::Event(), queue.copy(x, x), queue.copy(x, x, ogive::Events{event}));
  are<bool>(event.ready(), device == queue.device());
  event.wait();
}

inline void axes(const ogive::Queue& queue, View x, const ogive::Axis& axis) {
  const ogive::Selection selection{.where = x, .nulls = {x}};
  const ogive::RangeOptions options{.selection = selection, .after = {}};
  const ogive::SampleRange range{.lowest = ogive::Number(0.0), .highest = std::int64_t{1}};
  are<ogive::LastEdge>(ogive::LastEdge::closed, ogive::LastEdge::open, axis.last_edge());
  are<ogive::Axis>(ogive::Axis::even(1, 0, 1), ogive::Axis::even(1, 0, 1, axis.last_edge()),
                   ogive::Axis::even_ticks(1, 0, 1), ogive::Axis::even_ticks(1, 0, 1, axis.last_edge()),
                   ogive::Axis::log(1, 1, 2), ogive::Axis::log(1, 1, 2, axis.last_edge()),
                   ogive::Axis::from_edges(x), ogive::Axis::from_edges(x, axis.last_edge()),
                   ogive::covering_axis(queue, x, 1), ogive::covering_axis(queue, x, 1, options));
  are<ogive::Axis::Edges>(axis.edges());
  are<bool>(axis == ogive::Axis::from_edges(x));
  are<std::optional<ogive::SampleRange>>(ogive::sample_range(queue, x),
                                         ogive::sample_range(queue, x, options));
  are<std::int64_t>(axis.bins(), ogive::Axis::max_bins, ogive::bincount_length(queue, x),
                    ogive::bincount_length(queue, x, options));
  are<ogive::BinRule>(ogive::BinRule::automatic, ogive::BinRule::fd, ogive::BinRule::doane,
                      ogive::BinRule::scott, ogive::BinRule::stone, ogive::BinRule::rice,
                      ogive::BinRule::sturges, ogive::BinRule::sqrt);
  are<ogive::BinChoice>(
      ogive::BinChoice{.bins = 1, .at_search_limit = false}, ogive::choose_bins(queue, x, ogive::BinRule::fd),
      ogive::choose_bins(queue, x, ogive::BinRule::fd,
                         ogive::BinRuleOptions{.range = range, .selection = selection, .after = {}}));
}

inline void histograms(const ogive::Queue& queue, View x, const ogive::Axis& axis) {
  const ogive::HistogramOptions options{.weights = x,
                                        .selection = {},
                                        .batch_dimensions = 0,
                                        .flow = false,
                                        .squared = false,
                                        .accumulate = false,
                                        .after = {}};
  const std::vector coordinates{ogive::Coordinate{.samples = x, .axis = axis}};
  const ogive::LastEdge last = axis.last_edge();
  are<ogive::Event>(ogive::histogram(queue, x, axis, x), ogive::histogram(queue, x, axis, x, options),
                    ogive::histogram(queue, x, x, last, x), ogive::histogram(queue, x, x, last, x, options),
                    ogive::histogramdd(queue, coordinates, x),
                    ogive::histogramdd(queue, coordinates, x, options),
                    ogive::histogramdd(queue, x, {axis, axis}, x),
                    ogive::histogramdd(queue, x, {axis, axis}, x, options), ogive::bincount(queue, x, 1, x),
                    ogive::bincount(queue, x, 1, x, options), ogive::digitize(queue, x, x, x),
                    ogive::digitize(queue, x, x, x, ogive::DigitizeOptions{.right = true, .after = {}}));
  are<Counts>(ogive::histogram(x, axis), ogive::bincount(x));
  are<ogive::Shape>(ogive::histogram_shape({}, {1}), ogive::histogram_shape({2}, {1}, true));
  are<std::int64_t>(ogive::max_cells, ogive::max_weighted_samples, ogive::flow_cells);
}

inline void prepared(const ogive::Queue& queue, View x, const ogive::Axis& axis,
                     std::span<std::byte> scratch) {
  using ogive::PreparedHistogram;
  const PreparedHistogram call(queue, {{x, axis}}, x);
  are<PreparedHistogram>(PreparedHistogram(queue, {{x, axis}}, x, {.weights = x}),
                         PreparedHistogram::bincount(queue, x, 1, x),
                         PreparedHistogram::bincount(queue, x, 1, x, {.weights = x}));
  are<std::size_t>(call.scratch_bytes());
  call.run(queue, {x.data()}, x.data());
  call.run(queue, std::vector<const void*>{x.data()}, x.data(), scratch);
  call.wait(queue);
  call.wait(queue, scratch);
}

inline void histogram_class(const ogive::Queue& queue, View x, ogive::Histogram& h, ogive::Flow flow) {
  const ogive::FillOptions options{.weights = x, .selection = {}, .after = {}};
  const std::vector<ogive::Coordinate> coordinates{{x, h.axes()[0]}};
  are<ogive::Flow>(ogive::Flow::none, ogive::Flow::outliers, ogive::Flow::all);
  are<ogive::Histogram>(ogive::Histogram(h.axes()), ogive::Histogram(h.axes(), queue),
                        ogive::Histogram(h, h.queue()), ogive::Histogram::from_cells(h.axes(), x),
                        ogive::Histogram::from_cells(h.axes(), x, x, queue), h.project({0}), h.slice(0, 0, 1),
                        h.rebin(0, 2));
  h = h + h;
  h += h;
  h.move_to(queue);
  are<ogive::Event>(h.fill(x), h.fill(x, options), h.fill({x, x}), h.fill({x, x}, options), h.fill_points(x),
                    h.fill_points(x, options), h.fill_in_units(coordinates),
                    h.fill_in_units(coordinates, options), h.copy_values(x), h.copy_values(x, flow, {}),
                    h.copy_variances(x), h.copy_variances(x, flow, {}));
  are<ogive::Shape>(h.shape(), h.shape(flow));
  are<ogive::DType>(h.dtype());
  are<bool>(h.weighted(), h == h.rebin(0, 1));
  are<Doubles>(h.values(), h.values(flow), h.variances(), h.variances(flow), h.effective_counts(),
               h.effective_counts(flow), h.density(), h.cdf(), h.cdf(0, false));
  are<std::vector<ogive::WideReal>>(h.quantiles({0.5}), h.quantiles({0.5}, 0, false));
#ifdef __linux__
  static_assert(std::is_same_v<ogive::WideReal, long double>);
#endif
  are<ogive::Number>(h.sum(), h.sum(flow), h.underflow(), h.underflow(0), h.overflow(), h.overflow(0),
                     h.nan(), h.nan(0));
}

inline void kinds_of_axis(const ogive::Axis& axis, ogive::DictionaryEncoder& encoder) {
  using ogive::AxisKind;
  are<AxisKind>(axis.kind(), AxisKind::edges, AxisKind::even, AxisKind::log, AxisKind::integer,
                AxisKind::category);
  are<ogive::Axis>(ogive::Axis::integer(0, 4), ogive::Axis::integer(0, 4, 2), ogive::Axis::category(),
                   ogive::Axis::category(axis.labels()), axis.circular(), axis.growing(), axis.named("x"),
                   axis.named("x", "y"), axis.with_dictionary(encoder.dictionary()));
  are<ogive::Axis::Labels>(Counts{1}, std::vector<std::string>{"a"});
  are<bool>(axis.is_circular(), axis.grows());
  are<std::string>(axis.name(), axis.label());
  are<Doubles>(axis.centers(), axis.widths());
  are<std::int64_t>(axis.index(ogive::Axis::Value(0.5)), axis.index("a"), encoder.encode("a"),
                    encoder.find("a"));
  are<ogive::BinRuleOptions>(ogive::BinRuleOptions{.extremes = ogive::SampleRange{0.0, 1.0}});
}

inline void indexing_and_arithmetic(View x, ogive::Histogram& h, ogive::Profile& p) {
  const std::vector<ogive::BinSum> sums{{.start = 0, .stop = 1}, ogive::BinSum::only(0)};
  const std::vector<ogive::Cut> cuts{ogive::BinSlice{.start = 0, .stop = 2, .rebin = 2}, sums[0],
                                     ogive::BinList{.bins = {0}}};
  const ogive::Histogram other = h.select(cuts);
  are<ogive::Histogram>(h - other, h * other, h / other, h * 2, h / 2);
  are<ogive::Histogram&>(h -= other, h *= other, h /= other, h *= 2, h /= 2);
  are<ogive::Number>(h.total(sums));
  h.assign({0}, x);
  h.assign({0}, x, x);
  h.reset();
  are<ogive::Profile>(p.select(cuts));
  are<double>(p.mean(sums));
  p.reset();
}

inline void quantiles(const ogive::Queue& queue, View x) {
  using enum ogive::QuantileMethod;
  are<ogive::QuantileMethod>(inverted_cdf, closest_observation, lower, higher, nearest, averaged_inverted_cdf,
                             interpolated_inverted_cdf, hazen, weibull, linear, median_unbiased,
                             normal_unbiased, midpoint, median);
  const ogive::QuantileOptions options{
      .method = linear, .weights = x, .selection = {}, .batch_dimensions = 0, .skip_nan = true, .after = {}};
  are<ogive::Event>(ogive::quantile(queue, x, {0.5}, x), ogive::quantile(queue, x, {0.5}, x, options));
  are<Doubles>(ogive::quantile(x, {0.5}), ogive::quantile(x, {0.5}, options));
}

inline void statistics(const ogive::Queue& queue, View x, ogive::Profile& p, ogive::Flow flow) {
  using enum ogive::Statistic;
  are<ogive::Statistic>(count, sum, mean, variance, deviation, minimum, maximum, median);
  const std::vector<ogive::Coordinate> coordinates{{x, p.axes()[0]}};
  const std::vector<ogive::Summary> summaries{{.statistic = mean, .results = x}, {0.9, x}};
  const ogive::SummaryOptions options{
      .weights = x, .selection = {}, .batch_dimensions = 0, .ddof = 1, .skip_nan = true, .after = {}};
  are<ogive::Event>(ogive::summarize(queue, coordinates, x, summaries),
                    ogive::summarize(queue, coordinates, x, summaries, options));
  are<ogive::DType>(ogive::statistic_dtype(sum, x.dtype()),
                    ogive::statistic_dtype(sum, x.dtype(), x.dtype()));

  const ogive::ProfileFillOptions fill{.weights = x, .selection = {}, .skip_nan = true, .after = {}};
  are<ogive::Profile>(ogive::Profile(p.axes()), ogive::Profile(p.axes(), queue), ogive::Profile(p, p.queue()),
                      p.project({0}), p.slice(0, 0, 1), p.rebin(0, 2), p + p);
  p += p;
  p.move_to(queue);
  are<ogive::Event>(p.fill({x}, x), p.fill({x}, x, fill), p.fill_in_units(coordinates, x),
                    p.fill_in_units(coordinates, x, fill), p.copy_statistic(mean, x),
                    p.copy_statistic(mean, x, 1, flow), p.copy_weights(x), p.copy_weights(x, true, flow));
  are<Doubles>(p.statistic(mean), p.statistic(variance, 1, flow));
  are<ogive::Shape>(p.shape(), p.shape(flow));
  are<bool>(p.weighted());
}

inline void bandwidths(const ogive::Queue& queue, View x, const ogive::Bandwidth& bandwidth,
                       const ogive::KdeOptions& options) {
  are<ogive::Bandwidth>(ogive::Bandwidth(), 0.5, ogive::BandwidthRule::scott, ogive::BandwidthRule::silverman,
                        ogive::BandwidthRule::sheather_jones, ogive::BandwidthRule::leave_one_out,
                        ogive::Bandwidth::per_axis({1, 2}), ogive::Bandwidth::from_covariance({1}),
                        ogive::Bandwidth::from_factor({1}), ogive::choose_bandwidth(queue, x),
                        ogive::choose_bandwidth(queue, x, options));
  are<std::optional<ogive::BandwidthRule>>(bandwidth.rule());
  are<bool>(bandwidth.diagonal());
  are<Doubles>(bandwidth.deviations(1), bandwidth.factor(1), bandwidth.covariance(1));
  are<ogive::Spread>(ogive::Spread{.covariance = bandwidth, .effective_samples = 1},
                     ogive::sample_spread(queue, x), ogive::sample_spread(queue, x, x, {}));
}

inline void densities(const ogive::Queue& queue, View x, const ogive::KdeOptions& options) {
  const ogive::Density density(queue, x);
  const Doubles shares{0.5};
  are<ogive::Density>(ogive::Density(queue, x, options), density.with_tolerance(0));
  are<ogive::Queue>(density.queue());
  are<ogive::ArrayView>(density.samples());
  are<ogive::KdeOptions>(density.options());
  density.pdf(x, x, {});
  density.logpdf(x, x, {});
  density.cdf(x, x, {});
  density.gradient(x, x, true, {});
  density.grid({{2, 0, 1}}, x, true);
  density.sample(0, x);
  are<Doubles>(density.levels(shares), density.levels(shares, true), density.quantiles(shares));
  are<ogive::Interval>(density.hdi(0.5));
  are<std::vector<ogive::Interval>>(density.highest_density_region(0.5));
  const ogive::PreparedDensity prepared(density, x, true);
  prepared.run(queue, x.data(), x.data(), {x.data(), prepared.scratch_bytes()});
}

inline void estimates(const ogive::Queue& queue, View x) {
  const ogive::Interval interval{.low = 0, .high = 1};
  const ogive::GridAxis axis{.points = 2, .low = 0, .high = 1};
  const ogive::KdeOptions options{.bandwidth = 1.0,
                                  .weights = x,
                                  .kernel = ogive::Kernel::gaussian,
                                  .bounds = {interval},
                                  .log = false,
                                  .leave_one_out = false,
                                  .tolerance = 0,
                                  .after = {},
                                  .period = {1},
                                  .adaptive = false,
                                  .factors = x};
  are<ogive::Kernel>(ogive::Kernel::epanechnikov, ogive::Kernel::tophat, ogive::Kernel::triangular,
                     ogive::Kernel::cosine, ogive::Kernel::exponential);
  are<ogive::Event>(ogive::kde(queue, x, x, x), ogive::kde(queue, x, x, x, options),
                    ogive::kde_grid(queue, x, {axis}, x), ogive::kde_grid(queue, x, {axis}, x, options));
  are<Doubles>(ogive::kde(x, x), ogive::kde(x, x, options), axis.coordinates());
  are<std::vector<ogive::GridAxis>>(ogive::covering_grid(queue, x, {2}),
                                    ogive::covering_grid(queue, x, {2}, options));
  are<double>(ogive::kde_mass(queue, x, 1, interval), ogive::kde_mass(queue, x, 1, interval, x, {}));
  are<std::int64_t>(ogive::max_grid_points);
}

inline void differences(const ogive::Queue& queue, View x) {
  const ogive::DifferenceOptions adjacent{
      .side = ogive::Side::left, .op = ogive::BinaryOp::subtract, .after = {}};
  const ogive::DiffOptions options{.n = 1, .axis = -1, .prepend = x, .append = x, .after = {}};
  are<ogive::Side>(ogive::Side::right);
  are<ogive::BinaryOp>(ogive::BinaryOp::add, ogive::BinaryOp::multiply, ogive::BinaryOp::minimum,
                       ogive::BinaryOp::maximum, ogive::BinaryOp::bitwise_xor);
  are<ogive::Event>(ogive::adjacent_difference(queue, x, x),
                    ogive::adjacent_difference(queue, x, x, adjacent), ogive::diff(queue, x, x),
                    ogive::diff(queue, x, x, options));
  are<ogive::Shape>(ogive::diff_shape(x), ogive::diff_shape(x, options));
  ogive::adjacent_difference(x, x);
  ogive::adjacent_difference(x, x, adjacent);
  ogive::diff(x, x);
  ogive::diff(x, x, options);
  are<int>(ogive::Minus{}(2, 1), ogive::Difference{}(2, 1));
  are<ogive::generic::Host>(ogive::generic::host);
}

inline void checks(const ogive::Queue& queue, View x, const std::optional<ogive::ArrayView>& maybe) {
  const ogive::check::Argument one{"x", x};
  ogive::check::Arguments both{one, {"maybe", maybe}};
  both.add(one);
  for (const ogive::check::Argument& each : both) ogive::check::writable({each.name, *each.array});
  ogive::check::c_contiguous({"maybe", maybe});
  ogive::check::on_device(queue, both);
  ogive::check::on_device_or_host(queue, both);
  ogive::check::ndim(both, 1);
  ogive::check::max_ndim(both, 1);
  ogive::check::size(both, 1);
  ogive::check::min_size(both, 1);
  ogive::check::dtype(both, x.dtype());
  ogive::check::same_dtype(both);
  ogive::check::same_size(both);
  ogive::check::no_overlap(both, both);
  ogive::check::common(queue, both, both);
  const ogive::DispatchTable<int> table{{{ogive::DType::float32, ogive::DType::float64}, 1}};
  are<bool>(ogive::check::may_overlap(x, x), table.supports(x.dtype()));
  are<int>(table.at(x.dtype(), "x"));
  are<std::vector<ogive::DType>>(table.supported());
}

}  // namespace public_names
