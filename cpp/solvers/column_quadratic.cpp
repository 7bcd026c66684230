#include "solvers/column_quadratic.hpp"

namespace structsparse {

void ColumnQuadratic::start(View residual) {
  residual_.assign(residual.begin(), residual.end());
  coupled_.assign(hessian_.curvature().is_coupled() ? hessian_.curvature().rows() : 0, 0.0);
  linked_.assign(hessian_.link_size(), 0.0);
  product_.resize(residual.size());
  response_.resize(residual.size());
}

Span ColumnQuadratic::residual_of(Index output) {
  const Index n = hessian_.curvature().rows();
  return Span(residual_).subspan(output * n, n);
}

double ColumnQuadratic::descent(Index variable) {
  const Index slot = set_.slot(variable), t = set_.output(variable);
  double total = set_.columns().dot({slot}, residual_of(t));
  if (!coupled_.empty()) {
    total += set_.columns().dot({slot, hessian_.curvature().coupling(t).data()}, coupled_);
  }
  const View link = hessian_.link(variable);
  return std::inner_product(link.begin(), link.end(), linked_.begin(), total);
}

void ColumnQuadratic::move(Index variable, double step) {
  const Index slot = set_.slot(variable), t = set_.output(variable);
  const Curvature& curvature = hessian_.curvature();
  if (curvature.uniform() > 0) {
    set_.columns().add(-step * curvature.uniform(), {slot}, residual_of(t));
  } else {
    set_.columns().add(-step, {slot, curvature.of(t).data()}, residual_of(t));
  }
  if (!coupled_.empty()) set_.columns().add(step, {slot, curvature.coupling(t).data()}, coupled_);
  const View link = hessian_.link(variable);
  for (Index i = 0; i < ssize(link); ++i) linked_[i] += step * link[i];
}

void ColumnQuadratic::settle() {
  const Curvature& curvature = hessian_.curvature();
  for (Index t = 0; t < curvature.outputs() && !coupled_.empty(); ++t) {
    simd::kernels().weighted_add(1, coupled_.data(), curvature.coupling(t).data(),
                                 residual_of(t).data(), curvature.rows());
  }
  curvature.center(residual_);
  fill(coupled_, 0);
  fill(linked_, 0);
}

void ColumnQuadratic::descents(Span out) {
  settle();
  set_.correlate(residual_, out);
}

Quadratic::Probe ColumnQuadratic::probe(View direction) {
  settle();
  set_.multiply(direction, product_);
  hessian_.curvature().multiply(product_, response_);
  hessian_.curvature().center(response_);
  return {dot(product_, residual_), dot(product_, response_)};
}

void ColumnQuadratic::curvature_along(IndexView variables, Span out) {
  set_.correlate(variables, response_, out);
}

}  // namespace structsparse
