#include "factorization/row_solver.hpp"

#include "base/blas.hpp"
#include "base/cholesky.hpp"

namespace structsparse {

/// A row with fewer cells than the rank is solved in the space of its cells.
Factors solve_rows(const Ratings& ratings, const Factors& right, double ridge) {
  const Index rank = right.rank();
  Factors result(rank, ratings.rows());
  ratings.for_each_band(rank * rank / 8, {}, [&](const simd::Cells& cells, Span) {
    Matrix own;
    Cholesky factor;
    Vector weights;
    Indices places;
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
      weights.assign(values.begin(), values.end());
      while (ssize(places) < count) places.push_back(ssize(places));
      const Span u = result.block().column(i);
      if (count < rank) factor.solve(weights);
      combine_columns(own.all(), IndexView(places).first(count), weights, u);
      if (count >= rank) factor.solve(u);
    }
  });
  return result;
}

}  // namespace structsparse
