// Binds quantile, and the search for quantiles in samples that come in pieces. A search and its passes have
// no lock, so one thread must use each at a time.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "axis/rules/rule_samples.hpp"
#include "quantile/search_pass.hpp"
#include "samples.hpp"

namespace ogive::python {
namespace {

using namespace nb::literals;
using detail::Digits;
using detail::QuantileSearch;
using detail::SearchPass;
using detail::Tally;

template <class T>
nb::bytes bytes_of(const std::vector<T>& items) {
  return nb::bytes(items.data(), items.size() * sizeof(T));
}

template <class T>
std::vector<T> items_of(const nb::bytes& bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  std::copy_n(bytes.c_str(), items.size() * sizeof(T), reinterpret_cast<char*>(items.data()));
  return items;
}

Event run_quantile(const Queue& queue, const HistogramArguments& arguments, const std::vector<double>& q,
                   QuantileMethod method, bool skip_nan, const ArrayView& results) {
  const HistogramOptions& options = arguments.samples.options;
  return quantile(queue, arguments.samples.columns[0], q, results,
                  {.method = method,
                   .weights = options.weights,
                   .selection = options.selection,
                   .batch_dimensions = options.batch_dimensions,
                   .skip_nan = skip_nan});
}

/// With no axes, the one column is the values.
struct Piece {
  Piece(const Queue& queue, const HistogramArguments& arguments, const std::vector<Axis>& axes)
      : values(arguments.samples.values.value_or(arguments.samples.columns[0])),
        coordinates(axes.empty() ? std::vector<Coordinate>{} : arguments.samples.on(axes)),
        plans(axes.empty() ? std::vector<detail::PlannedCoordinate>{} : detail::planned(coordinates, false)),
        cells(detail::product(detail::check_values(queue, plans, values, arguments.samples.options))) {}

  ArrayView values;
  std::vector<Coordinate> coordinates;
  std::vector<detail::PlannedCoordinate> plans;
  std::int64_t cells;
};

QuantileSearch search_like(const Queue& queue, const HistogramArguments& arguments,
                           const std::vector<Axis>& axes, const std::vector<double>& q, QuantileMethod method,
                           bool skip_nan, std::optional<int> bits) {
  constexpr std::int64_t assumed_samples = std::int64_t{1} << 24;
  detail::check_quantiles(q);
  const Piece piece(queue, arguments, axes);
  detail::SearchSettings settings =
      detail::settings_for(queue, piece.values.dtype(), assumed_samples, piece.cells, false);
  settings.method = method;
  settings.skip_nan = skip_nan;
  settings.weighted = arguments.samples.options.weights.has_value();
  if (!bits) return {settings, q, detail::subsample_of(queue, piece.values, {})};
  settings.first_slots = std::int64_t{1} << *bits;
  settings.least_bits = *bits;
  settings.collected_keys = 0;
  return {settings, q};
}

void add_piece(SearchPass& self, const Queue& queue, const HistogramArguments& arguments,
               const std::vector<Axis>& axes) {
  const Piece piece(queue, arguments, axes);
  detail::check_quantile_weights(queue, arguments.samples.options);
  self.add(piece.plans, piece.values, arguments.samples.options).wait();
}

/// Samples that Python answers for.
class AnsweredSamples final : public detail::RuleSamples {
 public:
  AnsweredSamples(nb::handle answers, DType dtype, std::optional<SampleRange> range)
      : answers_(answers), dtype_(dtype), range_(range) {}

  DType dtype() const override { return dtype_; }
  std::optional<std::int64_t> size() const override { return std::nullopt; }
  std::optional<SampleRange> range() const override { return range_; }

  std::vector<std::int64_t> histogram(const ArrayView& edges) const override {
    return items_of<std::int64_t>(nb::cast<nb::bytes>(answers_("histogram", as_bytes(edges))));
  }

  std::vector<std::uint64_t> quantile_keys(const std::optional<ArrayView>& within,
                                           const std::vector<double>& q) const override {
    return nb::cast<std::vector<std::uint64_t>>(
        answers_("quantiles", within ? as_bytes(*within) : nb::bytes(""), q));
  }

  double power_sum(const ArrayView& within, const detail::Power& power) const override {
    return nb::cast<double>(answers_("powers", as_bytes(within), power.exponent, power.centre, power.scale));
  }

 private:
  static nb::bytes as_bytes(const ArrayView& edges) {
    return nb::bytes(edges.data(), edges.size() * size_of(edges.dtype()));
  }

  nb::handle answers_;
  DType dtype_;
  std::optional<SampleRange> range_;
};

void bind_rules_in_pieces(nb::module_& module) {
  using Limits = std::optional<std::pair<Number, Number>>;
  module.def(
      "choose_bins_by_asking",
      [](nb::handle ask, DType dtype, BinRule rule, const Limits& given, const Limits& found) {
        const auto range = [](const Limits& limits) {
          return limits ? std::optional(SampleRange{limits->first, limits->second}) : std::nullopt;
        };
        const BinChoice choice =
            detail::choose_bins(AnsweredSamples(ask, dtype, range(found)), rule, range(given));
        return std::pair(choice.bins, choice.at_search_limit);
      },
      "ask"_a, "dtype"_a, "rule"_a, "given"_a.none(), "found"_a.none(),
      "`choose_bins` for samples with the range `found`, about which `ask(kind, edges, *more)` answers. The "
      "edges are "
      "bytes. \"histogram\" wants int64 counts as bytes, \"quantiles\" the keys of a search, and \"powers\" "
      "a sum.");
  module.def("stone_passes", &detail::stone_passes, "samples"_a);
  module.def(
      "power_digits",
      [](const Queue& queue, const ArrayView& samples, const ArrayView& within, const Selection& selection,
         int exponent, double centre, double scale) {
        return detail::power_digits(queue, samples, within, selection, {exponent, centre, scale});
      },
      UntilInterrupted());
}

}  // namespace

void bind_quantile(nb::module_& module) {
  using enum QuantileMethod;
  nb::enum_<QuantileMethod> methods(module, "QuantileMethod");
  for (const auto& [label, method] : {std::pair{"inverted_cdf", inverted_cdf},
                                      {"closest_observation", closest_observation},
                                      {"lower", lower},
                                      {"higher", higher},
                                      {"nearest", nearest},
                                      {"averaged_inverted_cdf", averaged_inverted_cdf},
                                      {"interpolated_inverted_cdf", interpolated_inverted_cdf},
                                      {"hazen", hazen},
                                      {"weibull", weibull},
                                      {"linear", linear},
                                      {"median_unbiased", median_unbiased},
                                      {"normal_unbiased", normal_unbiased},
                                      {"midpoint", midpoint},
                                      {"median", median}})
    methods.value(label, method);
  module.def("quantile", &run_quantile, "queue"_a, "arguments"_a, "q"_a, "method"_a, "skip_nan"_a,
             "results"_a, UntilInterrupted());

  nb::class_<Tally>(module, "Tally",
                    "What a pass found. The counts are int64 and the extremes uint64, as bytes.")
      .def(
          "__init__",
          [](Tally* self, const nb::bytes& counts, const nb::bytes& extremes,
             const std::optional<Digits>& weights) {
            new (self) Tally{items_of<std::int64_t>(counts), weights, items_of<std::uint64_t>(extremes)};
          },
          "counts"_a, "extremes"_a, "weights"_a.none())
      .def_prop_ro("counts", [](const Tally& self) { return bytes_of(self.counts); })
      .def_prop_ro("extremes", [](const Tally& self) { return bytes_of(self.extremes); })
      .def_prop_ro("weights", [](const Tally& self) { return self.weights; });
  nb::class_<QuantileSearch>(module, "QuantileSearch")
      .def_static(
          "like", &search_like, "queue"_a, "arguments"_a, "axes"_a, "q"_a, "method"_a, "skip_nan"_a,
          "bits"_a.none(), WithoutGil(),
          "A search among samples like these. With `bits`, it depends on no value, each pass takes that many "
          "bits off the keys, and the tallies of its passes can be merged.")
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) { return QuantileSearch::from_bytes(items_of<std::byte>(bytes)); })
      .def("to_bytes", [](const QuantileSearch& self) { return bytes_of(self.to_bytes()); })
      .def_prop_ro("cells", [](const QuantileSearch& self) { return self.settings().cells; })
      .def_prop_ro("is_done", &QuantileSearch::is_done)
      .def("advance", &QuantileSearch::advance, "tally"_a, WithoutGil())
      .def("keys", &QuantileSearch::keys)
      .def(
          "write", [](const QuantileSearch& self, const ArrayView& results) { self.write(results); },
          "results"_a, WithoutGil());
  nb::class_<SearchPass>(module, "SearchPass")
      .def(nb::init<const Queue&, const QuantileSearch&>(), "queue"_a, "search"_a, WithoutGil())
      .def("add", &add_piece, "queue"_a, "arguments"_a, "axes"_a, UntilInterrupted())
      .def("finish", &SearchPass::finish, WithoutGil());
  bind_rules_in_pieces(module);
}

}  // namespace ogive::python
