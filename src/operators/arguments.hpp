#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/backend.hpp"
#include "ogive/histogram.hpp"
#include "operators/operators.hpp"

namespace ogive::detail {

/// Hands out the arguments of an OperatorCall in order, and checks their shapes.
class OperatorArguments {
 public:
  /// Takes the first setting: the dimensions of the first input that `vmap` did not add.
  OperatorArguments(const Queue& queue, const OperatorCall& call);

  const Queue& queue() const { return queue_; }
  Backend& backend() const { return backend_of(queue_); }
  const Shape& sets() const { return sets_; }
  int set_dimensions() const { return static_cast<int>(sets_.size()); }

  std::int64_t setting() { return next(call_.settings); }
  bool flag() { return setting() != 0; }
  double number() { return next(call_.numbers); }
  std::span<const double> other_numbers() const { return call_.numbers; }

  /// The shape of one set of the next input, or of the one that many after it.
  Shape next_shape(std::size_t ahead = 0) const;
  /// The next input, broadcast to this shape for each set.
  ArrayView input(const char* name, const Shape& shape);
  /// The next output, which has this shape for each set.
  ArrayView output(const Shape& shape);
  /// The same, and it is float32 or float64.
  ArrayView real_output(const Shape& shape);

  /// Calls `write(wide)` with `output`, or if that is int32, with int64 scratch that is then narrowed into
  /// it.
  template <class Write>
  void in_int64(const ArrayView& output, Write write) const {
    if (output.dtype() != DType::int32) return write(output);
    const ArrayView wide = queue_.allocate(DType::int64, output.shape());
    write(wide);
    queue_.copy(wide.retyped(DType::int32), output);
  }

 private:
  template <class T>
  static const T& next(std::span<const T>& rest) {
    require(!rest.empty());
    const T& first = rest.front();
    rest = rest.subspan(1);
    return first;
  }
  static void require(bool is_there);

  const Queue& queue_;
  OperatorCall call_;  ///< what has not been taken
  Shape sets_;
};

/// The samples of an operator that reduces some of their dimensions. Takes a setting with a bit for each of
/// those.
class ReducedSamples {
 public:
  explicit ReducedSamples(OperatorArguments& arguments);

  /// The shape of the dimensions that are not reduced.
  const Shape& kept() const { return kept_; }
  /// Takes an input in the samples' shape, and puts the reduced dimensions last.
  ArrayView input(const char* name) const { return reordered(arguments_.input(name, shape_)); }
  ArrayView reordered(const ArrayView& array) const;
  /// Takes two flags, and then the weights and the mask if those say so.
  HistogramOptions options() const;

 private:
  OperatorArguments& arguments_;
  Shape shape_;
  Shape kept_;
  std::vector<int> order_;
};

void histogram_operator(OperatorArguments& arguments);
void bincount_operator(OperatorArguments& arguments);
void digitize_operator(OperatorArguments& arguments);
void quantile_operator(OperatorArguments& arguments);
void quantile_gradient_operator(OperatorArguments& arguments);
void kde_operator(OperatorArguments& arguments);
void kde_gradients_operator(OperatorArguments& arguments);

}  // namespace ogive::detail
