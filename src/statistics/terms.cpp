#include "statistics/terms.hpp"

#include <algorithm>
#include <cmath>

namespace ogive::detail {
namespace {

constexpr int double_bits = mantissa_bits<double> + 1;

/// A product of the first few factors.
struct Partial {
  Product product;
  int bits;
  int least;
  int greatest;
  int bands;
};

Magnitudes any_of(DType dtype) {
  if (dtype == DType::float16) return {0x1p-24, 0x1p16};
  return is_floating(dtype) ? Magnitudes{0x1p-149, 0x1p128}
                            : Magnitudes{1, std::ldexp(1.0, 8 * size_of(dtype)) - 1};
}

/// Appends the one or two terms of `partial` times `piece`.
void multiply(const Partial& partial, const FactorPiece& piece, std::vector<Partial>& products) {
  const int count = partial.product.count;
  const int bits = partial.bits + piece.bits;
  Partial next{partial.product, std::min(bits, double_bits), partial.least + piece.least,
               partial.greatest + piece.greatest, partial.bands + piece.factor.band};
  next.product.factors[next.product.count++] = piece.factor;
  if (count > 0) {
    const Factor& before = next.product.factors[count - 1];
    if (before.is_value == piece.factor.is_value && before.band != piece.factor.band)
      return;  // a number has one band
  }
  products.push_back(next);
  if (bits <= double_bits) return;
  next.product.factors[count].remainder = true;
  products.push_back(
      {next.product, bits - double_bits, next.least - bits, next.greatest - double_bits + 1, next.bands});
}

int limb_at(int exponent) {
  return std::max(exponent - mantissa_bits<double> - Limbs<double>::unit, 0) / limb_bits;
}

}  // namespace

std::vector<FactorPiece> pieces_of(DType dtype, std::optional<Magnitudes> sizes, bool is_value) {
  using enum Factor::Piece;
  if (!sizes) sizes = any_of(dtype);
  if (sizes->greatest == 0) sizes = {1, 1};
  const int least = std::ilogb(sizes->least);
  const int greatest = std::ilogb(sizes->greatest) + 1;
  if (!is_floating(dtype)) {
    if (greatest <= double_bits) return {{{is_value}, greatest, 0, greatest}};
    return {{{is_value, upper_half}, 32, 32, 64}, {{is_value, lower_half}, 32, 0, 32}};
  }
  const int bits = fraction_bits_of(dtype) + 1;
  const int first = std::min(Factor::band_of(bit_cast<std::uint64_t>(sizes->least)), 0);
  const int last = std::max(Factor::band_of(bit_cast<std::uint64_t>(sizes->greatest)), 0);
  if (first == last) return {{{is_value}, bits, least, greatest}};
  std::vector<FactorPiece> pieces;
  for (int number = first; number <= last; ++number) {
    const auto scaled = [&](int exponent) {
      return std::clamp(exponent - number * Factor::band_bits, -Factor::band_bits / 2, Factor::band_bits / 2);
    };
    pieces.push_back(
        {{is_value, band, static_cast<std::int8_t>(number)}, bits, scaled(least), scaled(greatest)});
  }
  return pieces;
}

std::vector<ProductTerm> terms_of(std::span<const std::vector<FactorPiece>* const> arrays) {
  std::vector<Partial> partials(1);
  for (const std::vector<FactorPiece>* pieces : arrays) {
    std::vector<Partial> longer;
    for (const Partial& partial : partials) {
      for (const FactorPiece& piece : *pieces) multiply(partial, piece, longer);
    }
    partials = std::move(longer);
  }
  std::vector<ProductTerm> terms;
  terms.reserve(partials.size());
  for (const Partial& partial : partials)
    terms.push_back({partial.product,
                     {limb_at(partial.least), limb_at(partial.greatest) + 1},
                     partial.bands * Factor::band_bits / limb_bits});
  return terms;
}

}  // namespace ogive::detail
