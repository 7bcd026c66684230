// Solving with and updating a triangular factor.
#pragma once

#include "simd/vector_kernels.hpp"

namespace structsparse::simd {
namespace {

void rotate(double c, double s, double sign, const double* x, double* y, double* out, Index n) {
  const double signed_s = sign * s;
  Index i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= n; i += kLanes) {
    const Pack first = load(x + i), second = load(y + i);
    store(out + i, c * first + signed_s * second);
    store(y + i, c * second - s * first);
  }
  for (; i < n; ++i) {
    const double first = x[i], second = y[i];
    out[i] = c * first + signed_s * second;
    y[i] = c * second - s * first;
  }
}

// Columns eliminated in one reading of x. Divisions are by way of reciprocals, which do not wait
// for x.
constexpr int kPanel = 8;

void solve_lower(const double* lower, Index stride, Index n, double* x) {
  Index first = 0;
  for (; first + kPanel <= n; first += kPanel) {
    const double* panel = lower + first * stride;
    double solved[kPanel];
#pragma GCC unroll 8
    for (int j = 0; j < kPanel; ++j) {
      double rest = x[first + j];
      for (int l = 0; l < j; ++l) rest -= panel[l * stride + first + j] * solved[l];
      x[first + j] = solved[j] = rest * (1 / panel[j * stride + first + j]);
    }
    Index i = first + kPanel;
    for (; i + kLanes <= n; i += kLanes) {
      Pack rest = load(x + i);
      for (int j = 0; j < kPanel; ++j) rest -= solved[j] * load(panel + j * stride + i);
      store(x + i, rest);
    }
    for (; i < n; ++i) {
      double rest = x[i];
      for (int j = 0; j < kPanel; ++j) rest -= solved[j] * panel[j * stride + i];
      x[i] = rest;
    }
  }
  for (Index j = first; j < n; ++j) {
    x[j] *= 1 / lower[j * stride + j];
    for (Index i = j + 1; i < n; ++i) x[i] -= x[j] * lower[j * stride + i];
  }
}

void solve_lower_transposed(const double* lower, Index stride, Index n, double* x) {
  // From the end, so that the rows below a panel are whole registers.
  Index last = n;
  for (; last >= kPanel; last -= kPanel) {
    const Index first = last - kPanel;
    const double* panel = lower + first * stride;
    Pack totals[kPanel] = {};
    for (Index i = last; i < n; i += kLanes) {
      for (int j = 0; j < kPanel; ++j) totals[j] += load(panel + j * stride + i) * load(x + i);
    }
    double solved[kPanel];
#pragma GCC unroll 8
    for (int j = kPanel - 1; j >= 0; --j) {
      double rest = x[first + j] - sum(totals[j]);
      for (int l = kPanel - 1; l > j; --l) rest -= panel[j * stride + first + l] * solved[l];
      x[first + j] = solved[j] = rest * (1 / panel[j * stride + first + j]);
    }
  }
  for (Index j = last - 1; j >= 0; --j) {
    x[j] = (x[j] - dot(lower + j * stride + j + 1, x + j + 1, n - j - 1)) / lower[j * stride + j];
  }
}

}  // namespace
}  // namespace structsparse::simd
