// The operators that find bins.

#include "core/text.hpp"
#include "ogive/bincount.hpp"
#include "operators/arguments.hpp"
#include "operators/stages.hpp"

namespace ogive::detail {
namespace {

void check_edge_type(const SetAxis& axis) {
  check_sample_type(axis.samples.dtype(), "samples");
  check_sample_type(axis.edges.dtype(), "edges");
}

}  // namespace

void histogram_operator(OperatorArguments& arguments) {
  const ReducedSamples samples(arguments);
  Shape bins(std::clamp<std::int64_t>(arguments.setting(), 1, Elements::max_rank));
  for (std::int64_t& count : bins) count = arguments.setting();
  const ArrayView totals = arguments.output(histogram_shape(samples.kept(), bins));
  histogram_shape(totals.shape(), {});  // the limit is for all the sets together
  std::vector<SetAxis> axes;
  axes.reserve(bins.size());
  for (const std::int64_t count : bins) {
    const auto source = static_cast<EdgeSource>(std::clamp<std::int64_t>(arguments.setting(), 0, 3));
    SetAxis& axis =
        axes.emplace_back(SetAxis{samples.input("samples"),
                                  source < EdgeSource::given ? arguments.real_output({count + 1})
                                                             : arguments.input("edges", {count + 1}),
                                  source});
    if (source == EdgeSource::range) {
      axis.lo = arguments.number();
      axis.hi = arguments.number();
      if (!is_finite(axis.lo) || !is_finite(axis.hi) || axis.lo > axis.hi)
        refuse("range", "finite limits, the lower one first", {"[", axis.lo, ", ", axis.hi, "]"});
    }
    check_edge_type(axis);
  }
  const HistogramOptions options = samples.options();
  check::dtype({"where", options.selection.where}, DType::boolean);
  arguments.in_int64(totals, [&](const ArrayView& wide) {
    if (options.weights && !is_floating(options.weights->dtype()))
      refuse<UnsupportedType>("weights", "floats", name(options.weights->dtype()));
    check::dtype({"totals", wide}, options.weights ? sum_dtype(options.weights->dtype()) : DType::int64);
    arguments.backend().run(OperatorStage{SetHistogramJob{axes, options, wide}});
  });
}

void bincount_operator(OperatorArguments& arguments) {
  const ReducedSamples samples(arguments);
  const ArrayView x = samples.input("x");
  Shape shape = samples.kept();
  shape.push_back(arguments.setting());
  const HistogramOptions options = samples.options();
  arguments.in_int64(arguments.output(shape), [&](const ArrayView& wide) {
    bincount(arguments.queue(), x, shape.back(), wide, options);
  });
}

void digitize_operator(OperatorArguments& arguments) {
  const Shape shape = arguments.next_shape();
  const ArrayView x = arguments.input("x", shape);
  const Shape edges = arguments.next_shape();
  if (edges.size() != 1) refuse("edges", "one dimension", {"shape ", describe(edges)});
  check_bins(std::max<std::int64_t>(edges[0] - 1, 1));
  const SetAxis axis{x, arguments.input("edges", edges), EdgeSource::given};
  check_edge_type(axis);
  const auto side = static_cast<EdgeSide>(std::clamp<std::int64_t>(arguments.setting(), 0, 2));
  const ArrayView indices = arguments.output(shape);
  if (indices.dtype() != DType::int32) check::dtype({"indices", indices}, DType::int64);
  if (x.size() > 0) arguments.backend().run(OperatorStage{SetDigitizeJob{axis, side, indices}});
}

}  // namespace ogive::detail
