// What the kernel `pursue` reads and writes.
#pragma once

#include <cstddef>

namespace structsparse::simd {

/// Unit atoms, and how to choose among them. Lengths are padded with zeros to multiples of 16.
struct PursuitRule {
  std::ptrdiff_t atoms, padded_atoms, features, padded_features;
  /// Atom after atom.
  const double* dictionary;
  /// With the Gram matrix, `lines` holds its columns. Without, it holds the dictionary by feature.
  const double* gram;
  const float* lines;
  /// For each atom, the weights of |w| and of w²/2. A threshold is infinite in the padding.
  const double* thresholds;
  const double* ridges;
  bool is_nonnegative;
  /// Matching pursuit: atoms never leave, and it ends at `capacity` of them or at the error bound.
  bool is_greedy;
  /// The share by which a correlation may exceed its threshold.
  double slack;
  std::ptrdiff_t capacity;
  /// Called between the slow steps of a large support. It may throw.
  void (*poll)();
};

struct PursuitSignal {
  /// With a Gram matrix, the correlations with the atoms. Without, the signal, zero where hidden.
  const double* values;
  double squared_norm;
  double allowed_squared_error;
  /// Null, or 1 where observed and 0 elsewhere.
  const double* mask;
  /// Null, or what to multiply each atom's correlation by when choosing.
  const double* boosts;
};

/// Arrays that one thread lends to the kernel, which leaves the code in the first two.
struct PursuitRoom {
  /// These hold `stride` numbers: a multiple of 8 above the capacity.
  std::ptrdiff_t* support;
  double *weights, *signs, *products, *half, *direction;
  std::ptrdiff_t stride;
  /// stride × stride: an M with MᵀM the inverse of the support's Gram matrix. That inverse itself
  /// would lose twice the digits.
  double* factor;
  /// Of `padded_atoms`.
  float *scores, *bars, *start, *boosts;
  /// Without a Gram matrix: padded_features, and stride times as many.
  double *residual, *chosen_atoms;
  /// As many as the larger of stride and features.
  const float** lines;
  float* factors;
};

struct PursuitResult {
  std::ptrdiff_t count;
  double squared_error;
  /// False if the atoms were too many, or too nearly dependent, to reach the optimum.
  bool is_solved;
};

}  // namespace structsparse::simd
