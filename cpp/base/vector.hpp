// Vector types and the arithmetic on them that every layer uses.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "simd/kernels.hpp"

namespace structsparse {

using Vector = std::vector<double>;
using Span = std::span<double>;
using View = std::span<const double>;
using Indices = std::vector<Index>;
using IndexView = std::span<const Index>;
using std::ssize;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

inline double square(double x) { return x * x; }
inline double dot(View x, View y) { return simd::kernels().dot(x.data(), y.data(), ssize(x)); }
inline double sum(View x) { return simd::kernels().sum(x.data(), ssize(x)); }
inline double max_magnitude(View x) { return simd::kernels().max_magnitude(x.data(), ssize(x)); }
inline Index count_nonzero(View x) { return ssize(x) - std::ranges::count(x, 0.0); }
inline void fill(Span x, double value) { std::ranges::fill(x, value); }
inline void copy(View from, Span to) { std::ranges::copy(from, to.begin()); }

/// y += a·x
inline void add(double a, View x, Span y) { simd::kernels().add(a, x.data(), y.data(), ssize(x)); }

inline void scale(double a, Span x) {
  for (double& entry : x) entry *= a;
}

inline double soft_threshold(double x, double threshold) {
  return x - std::clamp(x, -threshold, threshold);
}

/// The momentum of an accelerated method, this many steps after its last restart.
inline double momentum_after(Index steps) { return std::max<Index>(steps - 1, 0) / (steps + 2.0); }

/// A power of two that brings `size` near 1, so that squares neither overflow nor vanish.
inline double unit_scale(double size) {
  return size > 0 ? std::ldexp(1.0, -std::clamp(std::ilogb(size), -1000, 1000)) : 1.0;
}

/// ‖x‖₂ at any scale.
inline double euclidean_norm(View x) {
  const double unit = unit_scale(max_magnitude(x));
  return std::sqrt(simd::kernels().squares_above(x.data(), ssize(x), 0, unit)) / unit;
}

/// first, …, last − 1
inline Indices index_range(Index first, Index last) {
  Indices indices(last - first);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

/// values[indices]
template <class Values>
auto take(const Values& values, IndexView indices) {
  std::vector<std::ranges::range_value_t<Values>> taken(indices.size());
  for (Index i = 0; i < ssize(indices); ++i) taken[i] = values[indices[i]];
  return taken;
}

/// out[indices] = values
inline void put(View values, IndexView indices, Span out) {
  for (Index i = 0; i < ssize(indices); ++i) out[indices[i]] = values[i];
}

/// The part of `places`, which are in increasing order, that lies below `size`.
inline IndexView places_below(IndexView places, Index size) {
  return places.first(std::ranges::lower_bound(places, size) - places.begin());
}

/// For each of `size` positions, its place in `kept`, or −1.
inline Indices places_in(IndexView kept, Index size) {
  Indices places(size, -1);
  for (Index i = 0; i < ssize(kept); ++i) places[kept[i]] = i;
  return places;
}

inline Vector scaled_copy(View x, double factor) {
  Vector result(x.begin(), x.end());
  scale(factor, result);
  return result;
}

}  // namespace structsparse
