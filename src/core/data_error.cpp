#include "core/data_error.hpp"

#include "core/text.hpp"

namespace ogive::detail {

void throw_data_errors(unsigned errors) {
  if ((errors & bad_edges) != 0)
    refuse("edges: expected values that increase monotonically, found NaN or a fall");
  if ((errors & sum_overflow) != 0) {
    refuse("weights: expected totals that fit a 64-bit integer, found one that overflows; use float weights");
  }
  if ((errors & bad_weight) != 0) {
    refuse(
        "weights: expected finite values that are not negative, found a negative, infinite or NaN one; "
        "remove those samples first");
  }
  if ((errors & no_weight) != 0)
    refuse("weights: expected at least one above zero, found all zero; leave weights out to make them equal");
  if ((errors & sample_not_finite) != 0) {
    refuse("samples: expected finite values, found NaN or infinity; remove those samples first");
  }
}

}  // namespace ogive::detail
