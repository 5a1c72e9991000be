#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "ogive/axis.hpp"
#include "ogive/axis/dictionary.hpp"

namespace ogive::detail {

/// A label of a category, and its bin.
using LabelledBin = std::pair<std::int64_t, std::uint32_t>;

/// The labels of a category, with an index from each to its bin. An empty set suits both types of label.
class LabelSet {
 public:
  /// Refuses a label that repeats.
  explicit LabelSet(Axis::Labels labels);

  const Axis::Labels& labels() const { return labels_; }
  std::int64_t size() const;
  bool has_strings() const { return !strings_.dictionary().empty(); }
  bool has_integers() const { return !integers_.empty(); }
  /// In order of label.
  const std::vector<LabelledBin>& integers() const { return integers_; }

  /// The bin of a label, or size() if it is absent.
  std::int64_t find(std::int64_t label) const;
  std::int64_t find(const std::string& label) const;

  /// These labels, followed by those of `more` that are absent. Refuses a mix of types, as from `argument`.
  Axis::Labels united(const Axis::Labels& more, const char* argument) const;

  bool operator==(const LabelSet& other) const { return labels_ == other.labels_; }

 private:
  Axis::Labels labels_;
  std::vector<LabelledBin> integers_;
  DictionaryEncoder strings_;
};

}  // namespace ogive::detail
