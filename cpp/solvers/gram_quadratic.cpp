#include "solvers/gram_quadratic.hpp"

#include "base/blas.hpp"

namespace structsparse {

void GramQuadratic::start(View descents) {
  descents_.assign(descents.begin(), descents.end());
  product_.resize(descents.size());
  all_ = index_range(0, ssize(descents));
  const auto write = [&](Index first, Block out) {
    hessian_.entries(IndexView(all_).first(out.rows), IndexView(all_).subspan(first, out.columns),
                     out);
    for (Index j = 0; j < out.columns; ++j) out(first + j, j) = diagonal()[first + j];
  };
  gram_.extend_symmetric(ssize(descents), write, hessian_.set().is_remote());
}

void GramQuadratic::move_all(IndexView variables, View steps) {
  factors_.resize(steps.size());
  std::ranges::transform(steps, factors_.begin(), std::negate());
  combine_columns(gram_.all(), variables, factors_, descents_);
}

void GramQuadratic::entries(IndexView rows, IndexView columns, Block out) {
  for (Index j = 0; j < ssize(columns); ++j) {
    const View column = gram_.column(columns[j]);
    for (Index i = 0; i < ssize(rows); ++i) out(i, j) = column[rows[i]];
  }
}

Quadratic::Probe GramQuadratic::probe(View direction) {
  fill(product_, 0);
  combine_columns(gram_.all(), all_, direction, product_);
  return {dot(direction, descents_), dot(direction, product_)};
}

void GramQuadratic::curvature_along(IndexView variables, Span out) {
  for (Index i = 0; i < ssize(variables); ++i) out[i] = product_[variables[i]];
}

double GramQuadratic::cost_of_rays(Index count, Index support) const {
  return 2 +
         (blas::cholesky_cost(count) + 2.0 * count * support) / (support * (size() + kVisitCost));
}

void GramQuadratic::look_along(const Rays& rays, Block hessian, Span descents) {
  const auto along = [&](Index r, View x) {
    double total = 0;
    for (Index e = rays.runs.starts[r]; e < rays.runs.starts[r + 1]; ++e)
      total += rays.values[e] * x[rays.variables[e]];
    return total;
  };
  for (Index r = 0; r < hessian.rows; ++r) {
    fill(product_, 0);
    combine_columns(gram_.all(), rays.runs.of(r, rays.variables), rays.runs.of(r, rays.values),
                    product_);
    descents[r] = along(r, descents_);
    for (Index other = r; other < hessian.rows; ++other) hessian(other, r) = along(other, product_);
  }
}

void GramQuadratic::move_along(const Rays& rays, View lengths) {
  Vector steps = rays.values;
  for (Index r = 0; r < ssize(lengths); ++r) scale(lengths[r], rays.runs.of(r, steps));
  move_all(rays.variables, steps);
}

}  // namespace structsparse
