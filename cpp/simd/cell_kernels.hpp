// Products of factors at the stored cells of a sparse matrix.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

void cell_products(const Cells& cells, Index width, const double* left, const double* right,
                   double* out) {
  for (Index i = cells.first; i < cells.last; ++i) {
    const double* u = left + i * width;
    for (Index e = cells.starts[i]; e < cells.starts[i + 1]; ++e) {
      const double* v = right + cells.columns[e] * width;
      Pack total{};
      for (Index k = 0; k < width; k += kLanes) total += load(u + k) * load(v + k);
      out[e] = sum(total);
    }
  }
}

void cell_changes(const Cells& cells, Index width, const double* left, const double* right,
                  const double* left_step, const double* right_step, double* linear,
                  double* quadratic) {
  for (Index i = cells.first; i < cells.last; ++i) {
    const double *u = left + i * width, *du = left_step + i * width;
    for (Index e = cells.starts[i]; e < cells.starts[i + 1]; ++e) {
      const double *v = right + cells.columns[e] * width,
                   *dv = right_step + cells.columns[e] * width;
      Pack first{}, second{}, both{};
      for (Index k = 0; k < width; k += kLanes) {
        first += load(du + k) * load(v + k);
        second += load(u + k) * load(dv + k);
        both += load(du + k) * load(dv + k);
      }
      linear[e] = sum(first + second);
      quadratic[e] = sum(both);
    }
  }
}

template <int kPacks>
void multiply_cells_by(const Cells& cells, Index width, Index offset, const double* values,
                       const CellOperands& operands) {
  const auto [left, right, by_row, by_column] = operands;
  for (Index i = cells.first; i < cells.last; ++i) {
    const Index first = cells.starts[i], last = cells.starts[i + 1], row = i * width + offset;
    Pack packs[kPacks] = {};
    for (Index e = first; right && e < last; ++e) {
      const double* v = right + cells.columns[e] * width + offset;
      for (int p = 0; p < kPacks; ++p) packs[p] += values[e] * load(v + p * kLanes);
    }
    for (int p = 0; p < kPacks; ++p) {
      if (by_row) store(by_row + row + p * kLanes, packs[p]);
      if (left) packs[p] = load(left + row + p * kLanes);
    }
    for (Index e = first; by_column && e < last; ++e) {
      double* out = by_column + cells.columns[e] * width + offset;
      const double value = values[e];
      for (int p = 0; p < kPacks; ++p)
        store(out + p * kLanes, load(out + p * kLanes) + value * packs[p]);
    }
  }
}

void multiply_cells(const Cells& cells, Index width, const double* values,
                    const CellOperands& operands) {
  constexpr decltype(&multiply_cells_by<1>) kByPacks[] = {
      multiply_cells_by<1>, multiply_cells_by<2>, multiply_cells_by<3>, multiply_cells_by<4>,
      multiply_cells_by<5>, multiply_cells_by<6>, multiply_cells_by<7>, multiply_cells_by<8>};
  for (Index offset = 0; offset < width; offset += 8 * kLanes) {
    const Index packs = (width - offset) / kLanes;
    kByPacks[(packs < 8 ? packs : 8) - 1](cells, width, offset, values, operands);
  }
}

}  // namespace
}  // namespace structsparse::simd
