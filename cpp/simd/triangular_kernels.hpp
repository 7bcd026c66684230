// Computing, solving with and updating a triangular factor.
#pragma once

#include "simd/vector_kernels.hpp"

namespace structsparse::simd {
namespace {

void rotate(double c, double s, double sign, const double* x, double* y, double* out, Index n) {
  const double signed_s = sign * s;
  in_packs(0, n, [=](Index i, auto lanes) {
    const Pack first = lanes.load(x + i), second = lanes.load(y + i);
    lanes.store(out + i, c * first + signed_s * second);
    lanes.store(y + i, c * second - s * first);
  });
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
    in_packs(first + kPanel, n, [&](Index i, auto lanes) {
      Pack rest = lanes.load(x + i);
      for (int j = 0; j < kPanel; ++j) rest -= solved[j] * lanes.load(panel + j * stride + i);
      lanes.store(x + i, rest);
    });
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

// A tile of this many registers by this many columns stays in registers, beside its operands.
constexpr int kTilePacks = 3;
constexpr int kTileWidth = kLanes == 8 ? 8 : 4;

/// Columns [first, first + kWidth) of b·L⁻ᵀ, in one strip of b's rows whose earlier columns are
/// done.
template <int kWidth, int kPacks>
inline void divide_tile(const double* lower, Index stride, Index first, const double* inverses,
                        double* b, Index b_stride, Part last) {
  const auto read = [=](Index j, int p) __attribute__((always_inline)) {
    const double* place = b + j * b_stride + p * kLanes;
    return p + 1 < kPacks ? load(place) : last.load(place);
  };
  Pack rest[kWidth][kPacks];
#pragma GCC unroll 8
  for (int j = 0; j < kWidth; ++j) {
#pragma GCC unroll 8
    for (int p = 0; p < kPacks; ++p) rest[j][p] = read(first + j, p);
  }
  for (Index l = 0; l < first; ++l) {
    Pack done[kPacks];
#pragma GCC unroll 8
    for (int p = 0; p < kPacks; ++p) done[p] = read(l, p);
#pragma GCC unroll 8
    for (int j = 0; j < kWidth; ++j) {
#pragma GCC unroll 8
      for (int p = 0; p < kPacks; ++p) rest[j][p] -= lower[l * stride + first + j] * done[p];
    }
  }
  const double* corner = lower + first * (stride + 1);
#pragma GCC unroll 8
  for (int j = 0; j < kWidth; ++j) {
#pragma GCC unroll 8
    for (int p = 0; p < kPacks; ++p) {
      if (inverses) {
#pragma GCC unroll 8
        for (int l = 0; l < j; ++l) rest[j][p] -= corner[l * stride + j] * rest[l][p];
        rest[j][p] *= inverses[j];
      }
      double* place = b + (first + j) * b_stride + p * kLanes;
      p + 1 < kPacks ? store(place, rest[j][p]) : last.store(place, rest[j][p]);
    }
  }
}

/// The same for any number of rows. Without `inverses`, which are those of L's diagonal, it only
/// takes out what the earlier columns account for.
template <int kWidth>
void divide_panel(const double* lower, Index stride, Index first, const double* inverses, double* b,
                  Index b_stride, Index rows) {
  for (Index top = 0; top < rows; top += kTilePacks * kLanes) {
    const Index height = rows - top < kTilePacks * kLanes ? rows - top : kTilePacks * kLanes;
    const Index packs = (height + kLanes - 1) / kLanes;
    const auto tile = packs == 3   ? divide_tile<kWidth, 3>
                      : packs == 2 ? divide_tile<kWidth, 2>
                                   : divide_tile<kWidth, 1>;
    tile(lower, stride, first, inverses, b + top, b_stride, {height - (packs - 1) * kLanes});
  }
}

/// Calls `run.operator()<width>(first)` on panels that cover n columns, while it returns true.
template <class Run>
inline bool in_panels(Index n, Run run) {
  Index first = 0;
  for (; first + kTileWidth <= n; first += kTileWidth) {
    if (!run.template operator()<kTileWidth>(first)) return false;
  }
  for (; first < n; ++first) {
    if (!run.template operator()<1>(first)) return false;
  }
  return true;
}

void divide_by_transpose(const double* lower, Index stride, Index n, double* b, Index b_stride,
                         Index rows) {
  in_panels(n, [&]<int kWidth>(Index first) {
    double inverses[kWidth];
    for (int j = 0; j < kWidth; ++j) inverses[j] = 1 / lower[(first + j) * (stride + 1)];
    divide_panel<kWidth>(lower, stride, first, inverses, b, b_stride, rows);
    return true;
  });
}

bool cholesky(double* a, Index stride, Index n) {
  return in_panels(n, [&]<int kWidth>(Index first) {
    double* corner = a + first * (stride + 1);
    double upper[kWidth][kWidth], inverses[kWidth];
    // The tile is square, so what lies above the diagonal is set aside meanwhile.
    for (int j = 0; j < kWidth; ++j) {
      for (int i = 0; i < j; ++i) upper[j][i] = corner[j * stride + i], corner[j * stride + i] = 0;
    }
    divide_panel<kWidth>(a, stride, first, nullptr, a + first, stride, kWidth);
    for (int j = 0; j < kWidth; ++j) {
      for (int i = 0; i < j; ++i) corner[j * stride + i] = upper[j][i];
    }
#pragma GCC unroll 8
    for (int j = 0; j < kWidth; ++j) {
      double* column = corner + j * stride;
      if (!(column[j] > 0)) return false;
      inverses[j] = 1 / (column[j] = __builtin_sqrt(column[j]));
      for (int i = j + 1; i < kWidth; ++i) column[i] *= inverses[j];
      for (int l = j + 1; l < kWidth; ++l) {
        for (int i = l; i < kWidth; ++i) corner[l * stride + i] -= column[i] * column[l];
      }
    }
    const Index last = first + kWidth;
    divide_panel<kWidth>(a, stride, first, inverses, a + last, stride, n - last);
    return true;
  });
}

}  // namespace
}  // namespace structsparse::simd
