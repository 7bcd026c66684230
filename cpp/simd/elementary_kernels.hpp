// exp and log to within a few units in the last place.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

// log 2 in two parts. The first has trailing zeros, so its product with an exponent is exact.
constexpr double kLog2High = 0x1.62e42feep-1;
constexpr double kLog2Low = 0x1.a39ef35793c76p-33;
// Adding this rounds to an integer, which is then the low bits of the sum.
constexpr double kRounder = 0x1.8p52;

/// Σ coefficient(i)·xⁱ for i below an even count, as two independent chains.
template <int kTerms, class Coefficient>
inline Pack polynomial(Pack x, Coefficient coefficient) {
  const Pack square = x * x;
  Pack even = broadcast(coefficient(kTerms - 2)), odd = broadcast(coefficient(kTerms - 1));
#pragma GCC unroll 16
  for (int i = kTerms - 4; i >= 0; i -= 2) {
    even = even * square + coefficient(i);
    odd = odd * square + coefficient(i + 1);
  }
  return even + x * odd;
}

void exp(const double* x, Index n, double* out) {
  static constexpr double kFactorials[] = {
      1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800};
  transform(x, n, out, [](Pack pack) {
    pack = min(broadcast(708), max(broadcast(-708), pack));
    const Pack shifted = pack * (1 / (kLog2High + kLog2Low)) + kRounder;
    const Pack exponent = shifted - kRounder;
    const Pack rest = (pack - exponent * kLog2High) - exponent * kLog2Low;
    const Mask power = bits(shifted) - bits(broadcast(kRounder)) + 1023;
    return polynomial<14>(rest, [](int i) { return 1 / kFactorials[i]; }) * from_bits(power << 52);
  });
}

/// log((1 + z)/(1 − z)) + exponent·log 2, for |z| ≤ 0.172.
inline Pack log_of_ratio(Pack z, Pack exponent) {
  const Pack series = polynomial<10>(z * z, [](int i) { return 2.0 / (2 * i + 1); });
  return exponent * kLog2High + (z * series + exponent * kLog2Low);
}

constexpr double kRoot2 = 1.4142135623730951;

void log(const double* x, Index n, double* out) {
  typedef unsigned long long Unsigned __attribute__((vector_size(sizeof(Pack))));
  transform(x, n, out, [](Pack pack) {
    const Mask word = bits(max(broadcast(__DBL_MIN__), pack));
    const Mask biased = reinterpret_cast<Mask>(reinterpret_cast<Unsigned>(word) >> 52);
    const Pack exponent = from_bits(biased + bits(broadcast(kRounder))) - (kRounder + 1023);
    const Pack mantissa = from_bits((word & 0x000fffffffffffff) | bits(broadcast(1)));
    const Pack carry = where(mantissa > kRoot2, broadcast(1)), pivot = 1 + carry;
    return log_of_ratio((mantissa - pivot) / (mantissa + pivot), exponent + carry);
  });
}

void log1p(const double* x, Index n, double* out) {
  transform(x, n, out, [](Pack pack) {
    const Pack carry = where(pack > kRoot2 - 1, broadcast(1));
    return log_of_ratio((pack - carry) / (pack + 2 + carry), carry);
  });
}

}  // namespace
}  // namespace structsparse::simd
