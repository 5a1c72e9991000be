#include "core/data_error.hpp"

#include "core/text.hpp"

namespace ogive::detail {

void throw_data_errors(unsigned errors) {
  if ((errors & bad_edges) != 0) refuse("edges", "values that increase monotonically", "NaN or a fall");
  if ((errors & sum_overflow) != 0) {
    refuse("weights", "totals that fit a 64-bit integer", "one that overflows", "use float weights");
  }
  if ((errors & bad_weight) != 0) {
    refuse("weights", "finite values that are not negative", "a negative, infinite or NaN one",
           "remove those samples first");
  }
  if ((errors & no_weight) != 0)
    refuse("weights", "at least one above zero", "all zero", "leave weights out to make them equal");
  if ((errors & sample_not_finite) != 0) {
    refuse("samples", "finite values", "NaN or infinity", "remove those samples first");
  }
}

}  // namespace ogive::detail
