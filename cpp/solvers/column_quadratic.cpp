#include "solvers/column_quadratic.hpp"

#include "base/blas.hpp"
#include "base/interrupt.hpp"

namespace structsparse {

void ColumnQuadratic::start(View residual, Precision precision) {
  const Index outputs = hessian_.curvature().outputs();
  precision_ = precision;
  columns_.clear();
  for (Index t = 0; t < outputs; ++t) columns_.push_back(&set_.products(t, precision));
  residual_.assign(residual.begin(), residual.end());
  coupled_.assign(hessian_.curvature().is_coupled() ? hessian_.curvature().rows() : 0, 0.0);
  linked_.assign(hessian_.link_size() > 0 ? outputs : 0, 0.0);
  has_coupled_ = false;
  product_.resize(residual.size());
  response_.resize(residual.size());
}

Span ColumnQuadratic::linked_of(Index variable) {
  return hessian_.link_size() == 1 ? Span(linked_).subspan(set_.output(variable), 1) : linked_;
}

double ColumnQuadratic::descent(Index variable) {
  if (columns_.size() == 1) {
    const double linked = linked_.empty() ? 0 : hessian_.link(variable)[0] * linked_[0];
    return columns_[0]->dot({set_.slot(variable)}, residual_) + linked;
  }
  const Index slot = set_.slot(variable), t = set_.output(variable);
  double total = columns_[t]->dot({slot}, residual_of(t));
  if (has_coupled_) {
    total += columns_[t]->dot({slot, hessian_.curvature().coupling(t).data()}, coupled_);
  }
  const View link = hessian_.link(variable);
  return std::inner_product(link.begin(), link.end(), linked_of(variable).begin(), total);
}

void ColumnQuadratic::move(Index variable, double step) {
  if (columns_.size() == 1) {
    const Curvature& curvature = hessian_.curvature();
    const double uniform = curvature.uniform(0);
    if (!linked_.empty()) linked_[0] += step * hessian_.link(variable)[0];
    if (uniform > 0) return columns_[0]->add(-step * uniform, {set_.slot(variable)}, residual_);
    return columns_[0]->add(-step, {set_.slot(variable), curvature.values().data()}, residual_);
  }
  const Index slot = set_.slot(variable), t = set_.output(variable);
  const Curvature& curvature = hessian_.curvature();
  if (curvature.uniform(t) > 0) {
    columns_[t]->add(-step * curvature.uniform(t), {slot}, residual_of(t));
  } else {
    columns_[t]->add(-step, {slot, curvature.of(t).data()}, residual_of(t));
  }
  has_coupled_ = curvature.is_coupled();
  if (has_coupled_) columns_[t]->add(step, {slot, curvature.coupling(t).data()}, coupled_);
  const View link = hessian_.link(variable);
  const Span linked = linked_of(variable);
  for (Index i = 0; i < ssize(link); ++i) linked[i] += step * link[i];
}

bool ColumnQuadratic::take_as_block(IndexView variables) {
  if (hessian_.curvature().outputs() > 1 || variables.size() < 4) return false;
  block_slots_.resize(variables.size());
  for (Index i = 0; i < ssize(variables); ++i) block_slots_[i] = set_.slot(variables[i]);
  return set_.columns(0).cost(block_slots_[0]) * ssize(variables) >= 4 * ssize(residual_);
}

const double* ColumnQuadratic::common_column(IndexView variables) const {
  if (coupled_.empty() || ssize(variables) != hessian_.curvature().outputs()) return nullptr;
  for (Index t = 0; t < ssize(variables); ++t) {
    if (set_.output(variables[t]) != t || set_.slot(variables[t]) != set_.slot(variables[0]))
      return nullptr;
  }
  const auto block = set_.columns(0).block();
  return block ? &(*block)(0, set_.slot(variables[0])) : nullptr;
}

void ColumnQuadratic::descents_of(IndexView variables, Span out) {
  if (const double* x = common_column(variables); x && !has_coupled_) {
    block_slots_.resize(variables.size());
    std::iota(block_slots_.begin(), block_slots_.end(), 0);
    dot_columns(as_const_block(residual_, ssize(variables)), block_slots_, {x, coupled_.size()},
                out);
    for (Index t = 0; t < ssize(variables); ++t)
      out[t] += dot(hessian_.link(variables[t]), linked_);
    return;
  }
  if (!take_as_block(variables)) return Quadratic::descents_of(variables, out);
  columns_[0]->dots(block_slots_, residual_, out);
  for (Index i = 0; i < ssize(variables) && !linked_.empty(); ++i)
    out[i] += hessian_.link(variables[i])[0] * linked_[0];
}

void ColumnQuadratic::move_all(IndexView variables, View steps) {
  if (const double* x = common_column(variables)) {
    const Curvature& curvature = hessian_.curvature();
    simd::kernels().move_coupled(x, curvature.coupling(0).data(), curvature.roots().data(),
                                 steps.data(), ssize(steps), curvature.rows(), residual_.data());
    for (Index t = 0; t < ssize(variables); ++t)
      add(steps[t], hessian_.link(variables[t]), linked_);
    return;
  }
  if (!take_as_block(variables)) return Quadratic::move_all(variables, steps);
  if (const double uniform = hessian_.curvature().uniform(0); uniform > 0) {
    block_product_.assign(steps.begin(), steps.end());
    scale(-uniform, block_product_);
    columns_[0]->combine(block_slots_, block_product_, residual_);
  } else {
    block_product_.assign(residual_.size(), 0.0);
    columns_[0]->combine(block_slots_, steps, block_product_);
    simd::kernels().weighted_add(-1, block_product_.data(), hessian_.curvature().values().data(),
                                 residual_.data(), ssize(residual_));
  }
  for (Index i = 0; i < ssize(variables) && !linked_.empty(); ++i)
    linked_[0] += steps[i] * hessian_.link(variables[i])[0];
}

void ColumnQuadratic::settle() {
  const Curvature& curvature = hessian_.curvature();
  for (Index t = 0; t < curvature.outputs() && has_coupled_; ++t) {
    simd::kernels().weighted_add(1, coupled_.data(), curvature.coupling(t).data(),
                                 residual_of(t).data(), curvature.rows());
  }
  curvature.center(residual_);
  fill(coupled_, 0);
  has_coupled_ = false;
  fill(linked_, 0);
}

void ColumnQuadratic::descents(Span out) {
  settle();
  set_.correlate(residual_, out, precision_);
}

Quadratic::Probe ColumnQuadratic::probe(View direction) {
  settle();
  set_.multiply(direction, product_, precision_);
  hessian_.curvature().multiply(product_, response_);
  hessian_.curvature().center(response_);
  return {dot(product_, residual_), dot(product_, response_)};
}

void ColumnQuadratic::curvature_along(IndexView variables, Span out) {
  set_.correlate(variables, response_, out, precision_);
}

double ColumnQuadratic::cost_of_rays(Index count, Index size) const {
  const double entries = ssize(residual_), pass = set_.cost() * size / set_.size();
  if (entries * count > square(kMaxMatrixSide) || count > entries) return kInfinity;
  const double products = entries * count * (4 + count / (2 * blas::kProductSpeedup));
  return (pass + products + blas::cholesky_cost(count)) / (2 * pass + kVisitCost * size);
}

void ColumnQuadratic::look_along(const Rays& rays, Block hessian, Span descents) {
  settle();
  const Curvature& curvature = hessian_.curvature();
  roots_.resize(residual_.size());
  Vector inverse_roots(residual_.size());
  for (Index i = 0; i < ssize(roots_); ++i)
    inverse_roots[i] = 1 / (roots_[i] = std::sqrt(curvature.values()[i]));
  rays_.resize(ssize(residual_), hessian.rows);
  for (Index r = 0; r < hessian.rows; ++r) {
    poll_interrupt();
    const IndexView variables = rays.runs.of(r, rays.variables);
    const View values = rays.runs.of(r, rays.values);
    fill(product_, 0);
    if (take_as_block(variables)) {
      columns_[0]->combine(block_slots_, values, product_);
    } else {
      for (Index i = 0; i < ssize(variables); ++i) {
        const Index t = set_.output(variables[i]);
        columns_[t]->add(values[i], {set_.slot(variables[i])}, curvature.runs().of(t, product_));
      }
    }
    descents[r] = dot(product_, residual_);
    curvature.multiply(product_, response_);
    curvature.center(response_);
    std::ranges::transform(response_, inverse_roots, rays_.column(r).begin(), std::multiplies());
  }
  blas::rank_update(1, rays_.all(), blas::Form::transposed, 0, hessian);
}

void ColumnQuadratic::move_along(const Rays&, View lengths) {
  fill(product_, 0);
  combine_columns(rays_.all(), index_range(0, ssize(lengths)), lengths, product_);
  simd::kernels().weighted_add(-1, product_.data(), roots_.data(), residual_.data(),
                               ssize(residual_));
}

}  // namespace structsparse
