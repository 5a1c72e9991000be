// The quantile operator, and its gradient. That selects again, and then finds the sources (sources.hpp).

#include "core/text.hpp"
#include "operators/arguments.hpp"
#include "operators/stages.hpp"
#include "quantile/search_pass.hpp"

namespace ogive::detail {
namespace {

struct QuantileInputs {
  explicit QuantileInputs(OperatorArguments& arguments)
      : set_shape(arguments.next_shape()),
        samples(arguments),
        values(samples.input("values")),
        method(static_cast<QuantileMethod>(
            std::clamp<std::int64_t>(arguments.setting(), 0, static_cast<int>(QuantileMethod::median)))),
        skip_nan(arguments.flag()),
        how(samples.options()),
        q(arguments.other_numbers().begin(), arguments.other_numbers().end()),
        rows(product(std::span(values.shape()).first(how.batch_dimensions))),
        result_shape(samples.kept()) {
    result_shape.push_back(std::ssize(q));
    if (rows > 0 && values.size() == 0)
      refuse("values", "at least one for each quantile", {"shape ", describe(set_shape)});
  }

  /// `results` has the quantiles of each row in turn.
  void select(const Queue& queue, const ArrayView& results, Neighbours* neighbours) const {
    const std::int64_t width = size_of(results.dtype());
    find_quantiles(queue, values, q, results.restrided({std::ssize(q), rows}, {width, std::ssize(q) * width}),
                   {method, {}, how.selection, how.batch_dimensions, skip_nan}, neighbours);
  }

  Shape set_shape;
  ReducedSamples samples;
  ArrayView values;
  QuantileMethod method;
  bool skip_nan;
  HistogramOptions how;
  std::vector<double> q;
  std::int64_t rows;
  Shape result_shape;  ///< for one set
};

}  // namespace

void quantile_operator(OperatorArguments& arguments) {
  const QuantileInputs inputs(arguments);
  inputs.select(arguments.queue(), arguments.output(inputs.result_shape), nullptr);
}

void quantile_gradient_operator(OperatorArguments& arguments) {
  const QuantileInputs in(arguments);
  const ArrayView incoming = arguments.input("gradient", in.result_shape);
  const ArrayView gradient = in.samples.reordered(arguments.real_output(in.set_shape));
  arguments.backend().run(OperatorStage{FillBits::of(gradient, 0)});
  if (incoming.size() == 0) return;

  const Queue& queue = arguments.queue();
  const ArrayView memory =
      queue.allocate(DType::uint8, {incoming.size(), sizeof(Neighbours) + 2 * sizeof(std::uint64_t)});
  auto* neighbours = reinterpret_cast<Neighbours*>(memory.data());
  auto* from_end = reinterpret_cast<std::uint64_t*>(neighbours + incoming.size());
  in.select(queue, queue.allocate(DType::float64, {incoming.size()}), neighbours);
  const std::int64_t length = in.values.size() / in.rows;
  HistogramJob cells{{}, {}, {in.rows, length}, 1};
  if (in.how.selection.where) cells.masks.push_back({flat(*in.how.selection.where), true});
  const FlatArray values = flat(in.values);
  arguments.backend().run(
      OperatorStage{FindSources{{cells, values}, std::ssize(in.q), neighbours, from_end}});
  arguments.backend().run(OperatorStage{AddToSources{neighbours, from_end, std::ssize(in.q), in.rows, length,
                                                     in_c_order(incoming), incoming.dtype(),
                                                     in_c_order(gradient), gradient.dtype()}});
}

}  // namespace ogive::detail
