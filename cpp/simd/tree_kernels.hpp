// The tree prox of several vectors at once, one in each lane.
#pragma once

#include "simd/pack.hpp"

namespace structsparse::simd {
namespace {

/// 1/√x for x > 0. AVX-512's own root and division take five times as long as this.
inline Pack inverse_root(Pack x) {
#ifdef __AVX512F__
  Pack root = _mm512_maskz_rsqrt14_pd(0xff, x);
  for (int step = 0; step < 2; ++step) root += root * (0.5 - 0.5 * (x * root) * root);
  return root;
#else
  for (Index lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return 1 / x;
#endif
}

/// Replaces the values with their prox. `factors` has room for two numbers a node.
void shrink_subtrees(const TreeLayout& tree, Pack step, Pack* values, Pack* factors) {
  Pack* squares = factors + tree.nodes;
  for (Index i = 0; i < tree.nodes; ++i) squares[i] = Pack{};
  for (Index j = 0; j < tree.variables; ++j) squares[tree.owners[j]] += values[j] * values[j];
  for (Index i = tree.nodes - 1; i >= 0; --i) {
    const Pack inverse = inverse_root(max(squares[i], broadcast(1e-300)));
    factors[i] = max(1 - step * tree.weights[i] * inverse, Pack{});
    if (tree.parents[i] >= 0) squares[tree.parents[i]] += squares[i] * factors[i] * factors[i];
  }
  for (Index i = 0; i < tree.nodes; ++i) {
    if (tree.parents[i] >= 0) factors[i] *= factors[tree.parents[i]];
  }
  for (Index j = 0; j < tree.variables; ++j) values[j] *= factors[tree.owners[j]];
}

/// The level at which clipping removes `budget`, by Newton's method from below.
inline Pack clip_level(const Pack* sizes, Index count, Pack budget) {
  Pack level{}, total{};
  for (Index j = 0; j < count; ++j) {
    level = max(level, sizes[j]);
    total += sizes[j];
  }
  level = max(max(level - budget, (total - budget) * (1.0 / count)), Pack{});
  for (bool has_risen = count > 2; has_risen;) {
    Pack above{};
    total = Pack{};
    for (Index j = 0; j < count; ++j) {
      total += where(sizes[j] > level, sizes[j]);
      above += where(sizes[j] > level, broadcast(1));
    }
    const Pack next = where(above > 0, (total - budget) / above);
    has_risen = sum(next > level) != 0;
    level = max(level, next);
  }
  return level;
}

void clip_subtrees(const TreeLayout& tree, Pack step, Pack* values, Pack* sizes) {
  for (Index j = 0; j < tree.variables; ++j) sizes[tree.places[j]] = magnitude(values[j]);
  for (Index i = tree.nodes - 1; i >= 0; --i) {
    Pack* own = sizes + tree.firsts[i];
    if (tree.counts[i] == 0) continue;
    const Pack level = clip_level(own, tree.counts[i], step * tree.weights[i]);
    for (Index j = 0; j < tree.counts[i]; ++j) own[j] = min(own[j], level);
  }
  for (Index j = 0; j < tree.variables; ++j) {
    values[j] = values[j] < 0 ? -sizes[tree.places[j]] : sizes[tree.places[j]];
  }
}

bool tree_prox(const TreeLayout& tree, const double* v, Index v_stride, Index count,
               const double* steps, double* x, Index x_stride, double* room) {
  Pack *values = reinterpret_cast<Pack*>(room), poison{};
  for (Index first = 0; first < count; first += kLanes) {
    Index rows[kLanes];  // spare lanes repeat the last vector
    for (Index lane = 0; lane < kLanes; ++lane) {
      rows[lane] = first + lane < count ? first + lane : count - 1;
    }
    Pack largest = broadcast(0x1p-1000);
    for (Index j = 0; j < tree.variables; ++j) {
      Pack pack;
      for (Index lane = 0; lane < kLanes; ++lane) pack[lane] = v[rows[lane] * v_stride + j];
      poison += pack * 0.0;
      values[j] = tree.is_nonnegative ? max(pack, Pack{}) : pack;
      largest = max(largest, magnitude(pack));
    }
    if (sum(poison) != 0) return false;
    const Pack size = from_bits(bits(largest) & 0x7ff0000000000000), unit = 1 / size;
    for (Index j = 0; j < tree.variables; ++j) values[j] *= unit;
    Pack step;
    for (Index lane = 0; lane < kLanes; ++lane) step[lane] = steps[rows[lane]];
    step = min(max(step * unit, broadcast(1e-300)), broadcast(1e300));
    (tree.is_linf ? clip_subtrees : shrink_subtrees)(tree, step, values, values + tree.variables);
    for (Index j = 0; j < tree.variables; ++j) {
      const Pack pack = values[j] * size + 0.0;
      for (Index lane = 0; lane < kLanes; ++lane) x[rows[lane] * x_stride + j] = pack[lane];
    }
  }
  return true;
}

}  // namespace
}  // namespace structsparse::simd
