// Products in single precision, with lines that are padded with zeros to whole cache lines.
#pragma once

#include "simd/vector_kernels.hpp"

namespace structsparse::simd {
namespace {

constexpr Index kSingleLanes = 2 * kLanes;
typedef float Singles __attribute__((vector_size(8 * kLanes), aligned(4)));

inline const Singles* singles(const float* x) { return reinterpret_cast<const Singles*>(x); }

/// By halves. Taking the register's address would keep the caller's accumulators in memory.
template <class Register>
inline double sum_singles(Register pack) {
  if constexpr (sizeof pack == 64) {
    return sum_singles(__builtin_shufflevector(pack, pack, 0, 1, 2, 3, 4, 5, 6, 7) +
                       __builtin_shufflevector(pack, pack, 8, 9, 10, 11, 12, 13, 14, 15));
  } else if constexpr (sizeof pack == 32) {
    return sum_singles(__builtin_shufflevector(pack, pack, 0, 1, 2, 3) +
                       __builtin_shufflevector(pack, pack, 4, 5, 6, 7));
  } else {
    const Register pairs = pack + __builtin_shufflevector(pack, pack, 2, 3, 2, 3);
    return static_cast<double>(pairs[0]) + pairs[1];
  }
}

double single_dot(const float* x, const double* weights, const double* y, Index n) {
  return weights ? sum_of_products(n, x, weights, y) : sum_of_products(n, x, y);
}

void single_add(double a, const float* x, const double* weights, double* y, Index n) {
  weights ? add_products(a, y, n, x, weights) : add_products(a, y, n, x);
}

void narrow(double factor, const double* x, Index n, float* out) {
#pragma omp simd
  for (Index i = 0; i < n; ++i) out[i] = static_cast<float>(factor * x[i]);
}

template <int kLines>
void single_dots_of(const float* const* lines, Index length, const float* x, double* out) {
  Singles totals[kLines] = {};
  for (Index i = 0; i < length / kSingleLanes; ++i) {
#pragma GCC unroll 8
    for (int l = 0; l < kLines; ++l) totals[l] += singles(lines[l])[i] * singles(x)[i];
  }
#pragma GCC unroll 8
  for (int l = 0; l < kLines; ++l) out[l] = sum_singles(totals[l]);
}

template <int kLines>
void single_combine_of(const float* const* lines, Index length, const float* factors, float* out) {
  const Singles* own[kLines];
  float by[kLines];
  for (int l = 0; l < kLines; ++l) own[l] = singles(lines[l]), by[l] = factors[l];
  for (Index i = 0; i < length / kSingleLanes; ++i) {
    Singles total = singles(out)[i];
    for (int l = 0; l < kLines; ++l) total += by[l] * own[l][i];
    reinterpret_cast<Singles*>(out)[i] = total;
  }
}

/// Calls `run.operator()<lines>(first)` on runs of at most six lines that cover `count`.
template <class Run>
inline void in_runs(Index count, Run run) {
  Index first = 0;
  for (; count - first >= 6; first += 6) run.template operator()<6>(first);
  if (count - first >= 4) run.template operator()<4>(first), first += 4;
  if (count - first >= 2) run.template operator()<2>(first), first += 2;
  if (count - first >= 1) run.template operator()<1>(first);
}

void single_dots(const float* const* lines, Index count, Index length, const float* x,
                 double* out) {
  in_runs(count, [&]<int kLines>(Index first) {
    single_dots_of<kLines>(lines + first, length, x, out + first);
  });
}

void single_combine(const float* const* lines, Index count, Index length, const float* factors,
                    float* out) {
  in_runs(count, [&]<int kLines>(Index first) {
    single_combine_of<kLines>(lines + first, length, factors + first, out);
  });
}

}  // namespace
}  // namespace structsparse::simd
