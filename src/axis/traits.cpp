// The members of Axis that set and read its traits, and those that describe its bins.

#include "axis/traits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "axis/bin_plan.hpp"
#include "axis/even_edges.hpp"
#include "core/float_mode.hpp"
#include "core/text.hpp"
#include "numeric/exact.hpp"

namespace ogive {

using detail::AxisAccess;
using detail::AxisTraits;
using detail::Exact;
using detail::refuse;

struct detail::AxisState {
  explicit AxisState(AxisTraits own) : traits(std::move(own)) {}

  AxisTraits traits;
  PlanCache plans;
};

namespace {

/// One sample of a circular axis, brought into its range.
template <class Sample>
Exact wrapped(const Axis& axis, Sample sample) {
  const detail::Wrap wrap = detail::wrap_for(axis, dtype_of<Sample>);
  const auto* bytes = reinterpret_cast<const std::byte*>(&sample);
  const std::uint64_t bits = std::visit(
      [&](const auto& rule) { return rule.template bits_of<detail::HostMath>(bytes, false); }, wrap);
  if (std::holds_alternative<detail::RealWrap>(wrap)) return detail::bit_cast<double>(bits);
  return static_cast<std::int64_t>(bits);
}

std::int64_t bin_of_number(const Axis& axis, Exact x) {
  if (isnan(x)) return axis.bins() + 1;
  const auto search = [&](const auto& edges) {
    const bool on_closed_edge = axis.last_edge() == LastEdge::closed && x == edges.back();
    const auto above = std::ranges::upper_bound(edges, x, {}, [](Exact edge) { return edge; });
    return (above - edges.begin()) - (on_closed_edge ? 2 : 1);
  };
  return std::visit(search, axis.edges());
}

}  // namespace

const AxisTraits& AxisAccess::traits(const Axis& axis) {
  return axis.state_->traits;
}

detail::PlanCache& AxisAccess::plans(const Axis& axis) {
  return axis.state_->plans;
}

Axis AxisAccess::make(Axis::Edges edges, LastEdge last, AxisTraits traits) {
  Axis axis;
  axis.edges_ = std::make_shared<const Axis::Edges>(std::move(edges));
  axis.last_ = last;
  axis.state_ = std::make_shared<AxisState>(std::move(traits));
  return axis;
}

Axis AxisAccess::with_traits(const Axis& axis, AxisTraits traits) {
  if (traits.circular && traits.grows) refuse("grow", "an axis with two ends", "a circular one");
  Axis changed = axis;
  if (traits.circular || traits.grows) changed.last_ = LastEdge::open;
  changed.state_ = std::make_shared<AxisState>(std::move(traits));
  return changed;
}

Axis AxisAccess::with_labels(const Axis& axis, Axis::Labels labels) {
  const Axis category = Axis::category(std::move(labels));
  AxisTraits changed = traits(axis);
  changed.labels = traits(category).labels;
  return with_traits(category, std::move(changed));
}

Axis AxisAccess::growing_from(const Axis& axis, Origin origin) {
  if (axis.kind() == AxisKind::edges || axis.kind() == AxisKind::log)
    refuse("grow", "an even, integer or category axis", "one with other edges");
  if (axis.kind() != AxisKind::category &&
      (origin.first < 0 || origin.bins < 1 || origin.first > axis.bins() - origin.bins))
    refuse("origin", {"some of the ", axis.bins(), " bins"}, {origin.bins, " from bin ", origin.first});
  AxisTraits changed = traits(axis);
  changed.grows = true;
  changed.origin = origin;
  return with_traits(axis, std::move(changed));
}

void detail::check_category_samples(const Axis& axis, DType dtype) {
  const AxisTraits& traits = AxisAccess::traits(axis);
  if (traits.labels->has_strings() && !traits.dictionary)
    refuse<UnsupportedType>("samples", "strings, as the labels are", name(dtype));
  if (dtype > DType::uint64)
    refuse<UnsupportedType>("samples", "integers or strings for a category", name(dtype));
}

Axis Axis::circular() const {
  const detail::IeeeMode ieee;
  if (kind() == AxisKind::category) refuse("circular", "an axis with edges", "a category");
  detail::wrap_for(*this, DType::int64);
  AxisTraits traits = state_->traits;
  traits.circular = true;
  return AxisAccess::with_traits(*this, std::move(traits));
}

Axis Axis::growing() const {
  return grows() ? *this : AxisAccess::growing_from(*this, {0, bins()});
}

Axis Axis::named(std::string name, std::string label) const {
  AxisTraits traits = state_->traits;
  traits.name = std::move(name);
  traits.label = std::move(label);
  return AxisAccess::with_traits(*this, std::move(traits));
}

Axis Axis::with_dictionary(std::vector<std::string> dictionary) const {
  AxisTraits traits = state_->traits;
  if (!traits.labels || traits.labels->has_integers())
    refuse<UnsupportedType>("samples", traits.labels ? "integers, as the labels are" : "numbers", "strings");
  traits.dictionary = std::make_shared<const std::vector<std::string>>(std::move(dictionary));
  return AxisAccess::with_traits(*this, std::move(traits));
}

AxisKind Axis::kind() const {
  return state_->traits.kind;
}

bool Axis::is_circular() const {
  return state_->traits.circular;
}

bool Axis::grows() const {
  return state_->traits.grows;
}

const std::string& Axis::name() const {
  return state_->traits.name;
}

const std::string& Axis::label() const {
  return state_->traits.label;
}

const Axis::Labels& Axis::labels() const {
  static const Labels none;
  return state_->traits.labels ? state_->traits.labels->labels() : none;
}

std::vector<double> Axis::centers() const {
  const detail::IeeeMode ieee;
  const auto center = [&](double lo, double hi) {
    return kind() == AxisKind::log ? std::sqrt(lo) * std::sqrt(hi) : std::midpoint(lo, hi);
  };
  std::vector<double> found(bins());
  std::visit(
      [&](const auto& all) {
        std::transform(all.begin(), all.end() - 1, all.begin() + 1, found.begin(), center);
      },
      edges());
  return found;
}

std::vector<double> Axis::widths() const {
  const detail::IeeeMode ieee;
  return detail::bin_widths(*this, DType::float64);
}

std::int64_t Axis::index(const Value& value) const {
  const detail::IeeeMode ieee;
  const auto& labels = state_->traits.labels;
  const auto find = [&]<class Sample>(const Sample& sample) -> std::int64_t {
    if constexpr (std::is_same_v<Sample, std::string>) {
      if (!labels) refuse<UnsupportedType>("value", "a number", {"'", sample, "'"});
      return labels->find(sample);
    } else {
      if (!labels) return bin_of_number(*this, is_circular() ? wrapped(*this, sample) : sample);
      const Exact number = sample;
      const bool is_int64 = number == floor(number) && number >= INT64_MIN && number <= INT64_MAX;
      return is_int64 ? labels->find(static_cast<std::int64_t>(number)) : bins();
    }
  };
  return std::visit(find, value);
}

bool Axis::operator==(const Axis& other) const {
  const auto equal = [](const auto& a, const auto& b) {
    return std::ranges::equal(a, b, std::equal_to<Exact>{});
  };
  const auto is_category = [](const Axis& axis) { return axis.kind() == AxisKind::category; };
  return last_ == other.last_ && is_circular() == other.is_circular() && name() == other.name() &&
         is_category(*this) == is_category(other) && labels() == other.labels() &&
         std::visit(equal, *edges_, *other.edges_);
}

}  // namespace ogive
