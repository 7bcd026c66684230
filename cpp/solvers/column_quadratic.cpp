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

bool ColumnQuadratic::take_as_block(IndexView variables) {
  if (hessian_.curvature().outputs() > 1 || variables.size() < 4) return false;
  block_slots_.resize(variables.size());
  for (Index i = 0; i < ssize(variables); ++i) block_slots_[i] = set_.slot(variables[i]);
  return set_.columns().cost(block_slots_[0]) * ssize(variables) >= 4 * ssize(residual_);
}

void ColumnQuadratic::descents_of(IndexView variables, Span out) {
  if (!take_as_block(variables)) return Quadratic::descents_of(variables, out);
  set_.columns().dots(block_slots_, residual_, out);
  for (Index i = 0; i < ssize(variables) && !linked_.empty(); ++i)
    out[i] += hessian_.link(variables[i])[0] * linked_[0];
}

void ColumnQuadratic::move_all(IndexView variables, View steps) {
  if (!take_as_block(variables)) return Quadratic::move_all(variables, steps);
  block_product_.assign(residual_.size(), 0.0);
  set_.columns().combine(block_slots_, steps, block_product_);
  simd::kernels().weighted_add(-1, block_product_.data(), hessian_.curvature().values().data(),
                               residual_.data(), ssize(residual_));
  for (Index i = 0; i < ssize(variables) && !linked_.empty(); ++i)
    linked_[0] += steps[i] * hessian_.link(variables[i])[0];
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
