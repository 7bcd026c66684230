// Operations on two or three vectors.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

template <class... Factors>
inline double sum_of_products(Index n, const Factors*... x) {
  Pack totals[4] = {};
  Index i = 0;
  for (; i + 4 * kLanes <= n; i += 4 * kLanes) {
    for (int part = 0; part < 4; ++part) totals[part] += (load(x + i + part * kLanes) * ...);
  }
  in_packs(i, n, [&](Index j, auto lanes) { totals[0] += (lanes.load(x + j) * ...); });
  return sum((totals[0] + totals[1]) + (totals[2] + totals[3]));
}

template <class... Factors>
inline void add_products(double a, double* y, Index n, const Factors*... x) {
  in_packs(0, n, [=](Index i, auto lanes) {
    lanes.store(y + i, lanes.load(y + i) + a * (lanes.load(x + i) * ...));
  });
}

double total(const double* x, Index n) { return sum_of_products(n, x); }

double dot(const double* x, const double* y, Index n) { return sum_of_products(n, x, y); }

double weighted_dot(const double* x, const double* weights, const double* y, Index n) {
  return sum_of_products(n, x, weights, y);
}

void add(double a, const double* x, double* y, Index n) { add_products(a, y, n, x); }

void weighted_add(double a, const double* x, const double* weights, double* y, Index n) {
  add_products(a, y, n, x, weights);
}

}  // namespace
}  // namespace structsparse::simd
