// The KDE operator and its gradients: plans the stages of pair_sums.hpp. Any weights add up to 1.

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "kde/kernel_shape.hpp"
#include "kde/log_sums.hpp"
#include "operators/arguments.hpp"
#include "operators/stages.hpp"

namespace ogive::detail {
namespace {

/// In more dimensions, the rounding of a float32 squared distance could exceed the error bound.
constexpr std::int64_t max_float32_dimensions = 128;
/// A chunk is summed in Real, so it is short enough for that to round little, and long enough to repay
/// merging.
constexpr std::int64_t min_chunk_length = 128;
constexpr std::int64_t max_chunk_length = 4096;
constexpr std::int64_t max_chunks = 512;
/// The tasks that fill a GPU's compute unit. The CPU counts as four, so that results do not depend on
/// threads.
constexpr std::int64_t tasks_per_unit = 2048;
constexpr std::int64_t cpu_units = 4;

struct KdeInputs {
  explicit KdeInputs(OperatorArguments& arguments)
      : kernel(static_cast<Kernel>(
            std::clamp<std::int64_t>(arguments.setting(), 0, static_cast<int>(Kernel::exponential)))),
        leave_one_out(arguments.flag()),
        samples(points(arguments, "samples")),
        queries(points(arguments, "queries")),
        n(samples.shape().end()[-2]),
        m(queries.shape().end()[-2]),
        d(samples.shape().back()) {
    if (n < (leave_one_out ? 2 : 1) || d == 0)
      refuse("samples", leave_one_out ? "at least two points" : "at least one point",
             {"shape ", describe({n, d})});
    if (queries.shape().back() != d)
      refuse("queries", {d, " columns, as the samples have"}, queries.shape().back());
    if (leave_one_out && m != n)
      refuse("queries", {"the ", n, " samples themselves with leave_one_out"}, {m, " points"});
    if (arguments.flag()) weights = arguments.input("weights", {n});
    if (arguments.flag()) {
      bandwidths = arguments.input("bandwidth", {d});
      return;
    }
    bandwidth = arguments.number();
    if (!is_finite(bandwidth) || bandwidth <= 0) refuse("bandwidth", "a positive finite number", bandwidth);
  }

  static ArrayView points(OperatorArguments& arguments, const char* name) {
    const Shape shape = arguments.next_shape();
    if (shape.size() != 2) refuse(name, "shape (n, d)", describe(shape));
    return arguments.input(name, shape);
  }

  Kernel kernel;
  bool leave_one_out;
  ArrayView samples;
  ArrayView queries;
  std::int64_t n;
  std::int64_t m;
  std::int64_t d;
  std::optional<ArrayView> weights;
  std::optional<ArrayView> bandwidths;
  double bandwidth = 0;
};

RealOutput to_write(const ArrayView& output) {
  return {output.data(), size_of(output.dtype())};
}

/// The inputs in the layout of pair_sums.hpp, and the passes over them.
class PairSummer {
 public:
  PairSummer(const OperatorArguments& arguments, const KdeInputs& inputs)
      : arguments_(arguments),
        inputs_(inputs),
        sets_(product(arguments.sets())),
        width_(inputs.d > max_float32_dimensions
                   ? 8
                   : size_of(kde_result_dtype(inputs.samples.dtype(), inputs.queries.dtype()))),
        shape_(inputs.kernel, inputs.d),
        norms_{rows(8, 1, 1, sets_).row<double>(0, 0), sets_},
        scales_(rows(width_, sets_, 1, inputs.d)) {
    const double total_weight =
        inputs.weights ? 1 : static_cast<double>(inputs.n - (inputs.leave_one_out ? 1 : 0));
    // KernelShape's height is for a bandwidth of 1.
    run(ScaleSets{matrices(inputs.bandwidths), inputs.bandwidth, static_cast<double>(shape_.width),
                  static_cast<double>(shape_.log_height) - std::log(total_weight), scales_, norms_});
    samples_ = transposed(inputs.samples, inputs.n, norms_);
    queries_ = transposed(inputs.queries, inputs.m, {});
    const SetMatrices weights = matrices(inputs.weights);
    penalties_ = rows(width_, distinct_sets(weights), 1, inputs.n);
    run(FindPenalties{weights, inputs.weights.has_value(), penalties_, norms_});
  }

  void write_log_densities(const ArrayView& results) {
    run(WriteLogDensities{sum(queries_, samples_, 0, {}), queries_, norms_.values, to_write(results)});
  }

  /// Returns what the samples' gradients need of the queries.
  SetRows write_query_gradients(const ArrayView& incoming, RealOutput by_queries, RealOutput by_bandwidths) {
    const bool needs_moments = by_queries.data != nullptr || by_bandwidths.data != nullptr;
    const SetRows totals = sum(queries_, samples_, needs_moments ? 2 * inputs_.d : 0, {});
    SetRows scales = scales_;
    if (!needs_moments) scales.count = 0;
    const SetRows terms = rows(width_, sets_, 2, inputs_.m);
    run(WriteQueryGradients{totals, queries_, scales, norms_.values, static_cast<double>(shape_.width),
                            matrices(incoming), by_queries, by_bandwidths, terms});
    return terms;
  }

  void write_sample_gradients(const SetRows& query_terms, RealOutput by_samples, RealOutput by_weights) {
    SetRows scales = scales_;
    if (by_samples.data == nullptr) scales.count = 0;
    run(WriteSampleGradients{sum(samples_, queries_, scales.count, query_terms), penalties_, scales,
                             by_samples, by_weights});
  }

 private:
  template <class Stage>
  void run(const Stage& stage) const {
    arguments_.backend().run(OperatorStage{stage});
  }

  SetRows rows(int width, std::int64_t sets, std::int64_t fields, std::int64_t count) {
    const std::int64_t pitch = round_up(count, pair_batch);
    const ArrayView& memory =
        memory_.emplace_back(arguments_.queue().allocate(DType::uint8, {sets, fields, pitch, width}));
    return {memory.data(), width, sets, fields, count, pitch};
  }

  /// A vector is a matrix of one row.
  SetMatrices matrices(const std::optional<ArrayView>& array) const {
    if (!array || array->size() == 0) return {};
    const Shape& strides = array->strides();
    const int first = arguments_.set_dimensions();
    return {in_c_order(array->restrided(arguments_.sets(), {strides.begin(), strides.begin() + first})),
            array->dtype(), strides[first], strides.back()};
  }

  std::int64_t distinct_sets(const SetMatrices& input) const {
    return input.starts.rank == 1 && input.starts.strides[0] == 0 ? 1 : sets_;
  }

  SetRows transposed(const ArrayView& array, std::int64_t count, LogNorms spoiled) {
    const SetMatrices points = matrices(array);
    const SetRows result = rows(width_, distinct_sets(points), inputs_.d + 1, count);
    run(TransposePoints{points, result, spoiled});
    return result;
  }

  /// Sums in rounds, each of as many chunks as fill the device, so that the memory is linear in the points.
  SetRows sum(const SetRows& owners, const SetRows& others, std::int64_t moments,
              const SetRows& query_terms) {
    const Tuning& tuning = arguments_.backend().tuning;
    const std::int64_t units =
        arguments_.queue().device() == Device{} ? cpu_units : tuning.limits.compute_units;
    const std::int64_t all_owners = std::max<std::int64_t>(sets_ * owners.pitch, 1);
    const std::int64_t chunks = std::clamp<std::int64_t>(
        std::min(units * tasks_per_unit / all_owners, others.pitch / min_chunk_length), 1, max_chunks);
    const std::int64_t per_launch = units * tuning.launch_terms / (width_ == 8 ? 32 : 4) / (inputs_.d + 4);
    const std::int64_t length = round_up(
        std::clamp<std::int64_t>(std::min(ceil_div(others.pitch, chunks), per_launch / all_owners / chunks),
                                 1, max_chunk_length),
        pair_batch);
    const std::int64_t fields = PairField::moments + moments;
    SumPairs pairs{owners,
                   others,
                   scales_,
                   penalties_,
                   query_terms,
                   inputs_.kernel,
                   inputs_.leave_one_out,
                   sets_,
                   0,
                   length,
                   chunks,
                   rows(width_, sets_ * chunks, fields, owners.count)};
    MergeChunks merge{pairs.partial,
                      chunks,
                      rows(8, sets_, fields, owners.count),
                      {},
                      rows(width_, sets_, 1, owners.count)};
    SetRows spare = others.pitch > chunks * length ? rows(width_, sets_, 1, owners.count) : SetRows{};
    // With no others, one round still makes the totals zero.
    for (; pairs.first == 0 || pairs.first < others.pitch; pairs.first += chunks * length) {
      run(pairs);
      run(merge);
      merge.shifts_before = merge.shifts_after;
      std::swap(merge.shifts_after, spare);
    }
    return merge.totals;
  }

  const OperatorArguments& arguments_;
  const KdeInputs& inputs_;
  std::vector<ArrayView> memory_;
  std::int64_t sets_;
  int width_;
  KernelShape shape_;
  LogNorms norms_;
  SetRows scales_;
  SetRows samples_{};
  SetRows queries_{};
  SetRows penalties_{};
};

/// One set with a number as its bandwidth is a job of `kde`, which has tensor cores and the product form.
bool try_direct_sum(const OperatorArguments& arguments, const KdeInputs& in, const ArrayView& results) {
  if (results.size() != in.m || in.bandwidths || in.leave_one_out ||
      results.dtype() != kde_result_dtype(in.samples.dtype(), in.queries.dtype()))
    return false;
  const auto of_set = [first = arguments.set_dimensions()](const ArrayView& array) {
    return array.restrided({array.shape().begin() + first, array.shape().end()},
                           {array.strides().begin() + first, array.strides().end()});
  };
  const std::optional<KdeJob> job = job_in_place(
      of_set(in.samples), of_set(in.queries), of_set(results),
      {in.bandwidth, in.weights ? std::optional(of_set(*in.weights)) : std::nullopt, in.kernel, {}, true});
  if (!job) return false;
  // On bad data that job leaves its results as they were. The CPU also throws.
  arguments.backend().run(OperatorStage{FillBits::failed(results)});
  try {
    arguments.backend().kde(*job, {});
  } catch (const InvalidArgument&) {
    if (results.device() != Device{}) throw;
  }
  return true;
}

}  // namespace

void kde_operator(OperatorArguments& arguments) {
  const KdeInputs inputs(arguments);
  const ArrayView results = arguments.real_output({inputs.m});
  if (inputs.m > 0 && !try_direct_sum(arguments, inputs, results))
    PairSummer(arguments, inputs).write_log_densities(results);
}

void kde_gradients_operator(OperatorArguments& arguments) {
  const KdeInputs inputs(arguments);
  const ArrayView incoming = arguments.input("gradient", {inputs.m});
  const auto wanted = [&](const Shape& shape) {
    return arguments.flag() ? to_write(arguments.real_output(shape)) : RealOutput{};
  };
  const RealOutput by_samples = wanted({inputs.n, inputs.d});
  const RealOutput by_queries = wanted({inputs.m, inputs.d});
  const RealOutput by_weights = wanted({inputs.n});
  const RealOutput by_bandwidths = wanted({inputs.m, inputs.d});
  PairSummer summer(arguments, inputs);
  const SetRows query_terms = summer.write_query_gradients(incoming, by_queries, by_bandwidths);
  if (by_samples.data != nullptr || by_weights.data != nullptr)
    summer.write_sample_gradients(query_terms, by_samples, by_weights);
}

}  // namespace ogive::detail
