#include "solvers/gram_quadratic.hpp"

namespace structsparse {

void GramQuadratic::keep(IndexView places) {
  places = places_below(places, size());
  for (Index j = 0; j < ssize(places); ++j) {
    const View from = gram_.column(places[j]);
    const Span to = gram_.column(j);
    for (Index i = 0; i < ssize(places); ++i) to[i] = from[places[i]];
  }
  gram_.resize(ssize(places), ssize(places));
}

void GramQuadratic::start(View descents) {
  const Index old = size(), count = ssize(descents);
  descents_.assign(descents.begin(), descents.end());
  product_.resize(count);
  all_ = index_range(0, count);
  gram_.resize(count, count);
  // Panels stop at the diagonal. Narrow ones waste less beyond it, wide ones multiply faster.
  const Index panel = std::clamp<Index>(count / 64 * 16, 48, 192);
  for (Index first = old; first < count; first += panel) {
    const Index last = std::min(first + panel, count);
    hessian_.entries(IndexView(all_).first(last), IndexView(all_).subspan(first, last - first),
                     gram_.all().block(0, first, last, last - first));
    for (Index i = 0; i < first; ++i) {
      for (Index j = first; j < last; ++j) gram_(j, i) = gram_(i, j);
    }
    for (Index j = first; j < last; ++j) gram_(j, j) = diagonal()[j];
  }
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

}  // namespace structsparse
