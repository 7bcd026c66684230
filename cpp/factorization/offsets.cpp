#include "factorization/offsets.hpp"

#include <utility>

#include "base/blas.hpp"
#include "base/cholesky.hpp"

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

/// A row with fewer cells than the rank is solved in the space of its cells.
Factors solve_rows(const Ratings& ratings, const Factors& right, double ridge) {
  const Index rank = right.rank();
  Factors result(rank, ratings.rows());
  ratings.for_each_band(rank * rank / 8, {}, [&](const simd::Cells& cells, Span) {
    Matrix own;
    Cholesky factor;
    for (Index i = cells.first; i < cells.last && rank > 0; ++i) {
      const Index first = cells.starts[i], count = cells.starts[i + 1] - first;
      own.resize(rank, count);
      for (Index e = 0; e < count; ++e)
        copy(right.block().column(cells.columns[first + e]), own.column(e));
      factor.truncate(0);
      factor.append(std::min(count, rank), [&](Block gram) {
        blas::rank_update(1, own.all(), count < rank ? blas::Form::transposed : blas::Form::plain,
                          0, gram);
        for (Index j = 0; j < gram.rows; ++j) gram(j, j) += ridge;
      });
      const View values = ratings.values().subspan(first, count);
      Vector weights(values.begin(), values.end());
      const Span u = result.block().column(i);
      if (count < rank) factor.solve(weights);
      combine_columns(own.all(), index_range(0, count), weights, u);
      if (count >= rank) factor.solve(u);
    }
  });
  return result;
}

}  // namespace structsparse
