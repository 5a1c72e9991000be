#include "axis/labels.hpp"

#include <algorithm>
#include <iterator>

#include "core/text.hpp"

namespace ogive {

std::int32_t DictionaryEncoder::find(std::string_view text) const {
  const auto found = codes_.find(text);
  return found == codes_.end() ? -1 : found->second;
}

std::int32_t DictionaryEncoder::encode(std::string_view text) {
  if (const std::int32_t known = find(text); known >= 0) return known;
  const auto code = static_cast<std::int32_t>(dictionary_.size());
  if (code == Axis::max_bins) detail::refuse("samples", {"at most ", code, " distinct strings"}, "more");
  dictionary_.emplace_back(text);
  codes_.emplace(text, code);
  return code;
}

namespace detail {

LabelSet::LabelSet(Axis::Labels labels) : labels_(std::move(labels)) {
  if (size() == 0) labels_ = {};
  if (const auto* strings = std::get_if<std::vector<std::string>>(&labels_)) {
    for (const std::string& label : *strings) {
      if (strings_.find(label) >= 0) refuse("labels", "each at most once", {"'", label, "' again"});
      strings_.encode(label);
    }
    return;
  }
  for (const std::int64_t label : std::get<0>(labels_)) integers_.emplace_back(label, integers_.size());
  std::ranges::sort(integers_);
  if (const auto twice = std::ranges::adjacent_find(integers_, {}, &LabelledBin::first);
      twice != integers_.end())
    refuse("labels", "each at most once", {twice->first, " again"});
}

std::int64_t LabelSet::size() const {
  return std::visit([](const auto& labels) { return std::ssize(labels); }, labels_);
}

std::int64_t LabelSet::find(std::int64_t label) const {
  const auto found = std::ranges::lower_bound(integers_, label, {}, &LabelledBin::first);
  return found != integers_.end() && found->first == label ? found->second : size();
}

std::int64_t LabelSet::find(const std::string& label) const {
  const std::int32_t bin = strings_.find(label);
  return bin < 0 ? size() : bin;
}

Axis::Labels LabelSet::united(const Axis::Labels& more, const char* argument) const {
  const auto append = [&]<class Label>(const std::vector<Label>& added) -> Axis::Labels {
    if (added.empty()) return labels_;
    if (size() == 0) return added;
    if (!std::holds_alternative<std::vector<Label>>(labels_)) {
      refuse<UnsupportedType>(argument, {"labels that are ", has_strings() ? "strings" : "integers"},
                              has_strings() ? "integers" : "strings");
    }
    std::vector<Label> all = std::get<std::vector<Label>>(labels_);
    std::ranges::copy_if(added, std::back_inserter(all),
                         [&](const Label& label) { return find(label) == size(); });
    return all;
  };
  return std::visit(append, more);
}

}  // namespace detail
}  // namespace ogive
