#pragma once

// Lists the terms (histogram/product.hpp) that an exact sum of products needs, for given arrays. Narrow types
// and ordinary numbers need few: the square of a float32 is one term, and that of a float64 two.

#include <span>
#include <vector>

#include "histogram/magnitudes.hpp"
#include "histogram/product.hpp"

namespace ogive::detail {

/// One piece of the numbers in an array. Those that are finite and not zero are from 2^least to 2^greatest.
struct FactorPiece {
  Factor factor;
  int bits;  ///< the most that are significant
  int least;
  int greatest;
};

/// The pieces of an array of `dtype`. `sizes` may be missing, unless it has 8 bytes.
std::vector<FactorPiece> pieces_of(DType dtype, std::optional<Magnitudes> sizes, bool is_value);

struct ProductTerm {
  Product product;
  LimbSpan starts;  ///< as it is computed, near 1
  int shift;        ///< the limbs by which its true value is higher
};

/// The terms of the product of one number from each of up to three arrays.
std::vector<ProductTerm> terms_of(std::span<const std::vector<FactorPiece>* const> arrays);

}  // namespace ogive::detail
