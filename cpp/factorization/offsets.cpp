#include "factorization/offsets.hpp"

#include <utility>

namespace structsparse {
namespace {

constexpr double kAccuracy = 1e-11;
constexpr int kMostSteps = 2000;

/// With b at the columns and the best a for it, the sum of the residuals in each column. Null
/// `values` are zeros. Leaves that a in `rows`.
Vector column_residuals(const Ratings& ratings, double shrinkage, const double* values, View b,
                        Span rows) {
  Vector sums(b.size(), 0.0);
  ratings.for_each_band(0, sums, [&](const simd::Cells& cells, Span total) {
    const auto rest = [&](Index e) { return (values ? values[e] : 0) - b[cells.columns[e]]; };
    for (Index i = cells.first; i < cells.last; ++i) {
      const Index first = cells.starts[i], last = cells.starts[i + 1];
      double a = 0;
      for (Index e = first; e < last; ++e) a += rest(e);
      rows[i] = a /= last - first + shrinkage;
      for (Index e = first; e < last; ++e) total[cells.columns[e]] += rest(e) - a;
    }
  });
  return sums;
}

}  // namespace

/// Conjugate gradients in b, with a eliminated.
Offsets remove_offsets(const Ratings& ratings, double shrinkage, Span values) {
  Offsets offsets{0, Vector(ratings.rows()), Vector(ratings.columns(), 0.0)};
  for (int round = 0; round < 2; ++round) {  // the second recovers the digits of a large mean
    const double mean = sum(values) / ssize(values);
    for (double& value : values) value -= mean;
    offsets.mean += mean;
  }
  Vector& b = offsets.columns;
  Vector counts(b.size(), shrinkage), direction(b.size(), 0.0), scaled(b.size());
  for (const Index j : ratings.column_of()) ++counts[j];
  Vector residual = column_residuals(ratings, shrinkage, values.data(), b, offsets.rows);
  const double enough = square(kAccuracy) * dot(values, values);
  double last_energy = kInfinity;
  for (int step = 0; step < kMostSteps; ++step) {
    std::ranges::transform(residual, counts, scaled.begin(), std::divides());
    const double energy = dot(residual, scaled);
    if (!(energy > enough)) break;
    scale(energy / std::exchange(last_energy, energy), direction);
    add(1, scaled, direction);
    Vector response = column_residuals(ratings, shrinkage, nullptr, direction, offsets.rows);
    add(-shrinkage, direction, response);
    const double length = -energy / dot(direction, response);
    add(length, direction, b);
    add(length, response, residual);
  }
  column_residuals(ratings, shrinkage, values.data(), b, offsets.rows);
  ratings.for_each_band(0, {}, [&](const simd::Cells& cells, Span) {
    for (Index i = cells.first; i < cells.last; ++i) {
      for (Index e = cells.starts[i]; e < cells.starts[i + 1]; ++e)
        values[e] -= offsets.rows[i] + b[cells.columns[e]];
    }
  });
  return offsets;
}

}  // namespace structsparse
