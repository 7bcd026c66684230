#include "solvers/curvature.hpp"

#include "base/blas.hpp"

namespace structsparse {

Curvature::Curvature(const Problem& problem)
    : rows_(problem.rows()),
      outputs_(problem.outputs()),
      has_intercept_(problem.has_intercept),
      is_coupled_(problem.loss->is_shift_invariant()) {}

void Curvature::assign(View h) {
  h_.assign(h.begin(), h.end());
  uniform_ = std::ranges::all_of(h, [&](double x) { return x == h[0]; }) ? h[0] : 0;
  total_ = sum(h);
  if (is_coupled_) {
    Vector factors(rows_, 0.0);
    for (Index t = 0; t < outputs_; ++t) add(1, of(t), factors);
    for (double& factor : factors) factor = 1 / std::sqrt(factor);
    coupling_.resize(h.size());
    for (Index t = 0; t < outputs_; ++t) {
      for (Index i = 0; i < rows_; ++i) coupling_[t * rows_ + i] = h[t * rows_ + i] * factors[i];
    }
  }
  if (!has_intercept_) return;
  intercept_factor_.truncate(0);
  intercept_factor_.append(outputs_, [&](Block b) {
    fill(b, 0);
    if (!is_coupled_) {
      for (Index t = 0; t < outputs_; ++t) b(t, t) = sum(of(t));
      return;
    }
    // Rows of B sum to zero, which gives its diagonal without cancellation. A constant added to
    // every entry picks, among the equally good steps, the one that sums to zero.
    blas::rank_update(-1, as_const_block(coupling_, outputs_), blas::Form::transposed, 0, b);
    double trace = 0;
    for (Index t = 0; t < outputs_; ++t) {
      b(t, t) = 0;
      for (Index u = 0; u < outputs_; ++u)
        b(t, t) -= u == t ? 0 : b(std::max(t, u), std::min(t, u));
      trace += b(t, t);
    }
    for (Index t = 0; t < outputs_; ++t) {
      for (Index u = t; u < outputs_; ++u) b(u, t) += trace / square(outputs_);
    }
  });
}

void Curvature::multiply(View change, Span out) const {
  for (Index i = 0; i < ssize(h_); ++i) out[i] = h_[i] * change[i];
  if (!is_coupled_) return;
  const auto weighted_add = simd::kernels().weighted_add;
  Vector shared(rows_, 0.0);
  for (Index t = 0; t < outputs_; ++t) {
    weighted_add(1, &change[t * rows_], coupling(t).data(), shared.data(), rows_);
  }
  for (Index t = 0; t < outputs_; ++t) {
    weighted_add(-1, shared.data(), coupling(t).data(), &out[t * rows_], rows_);
  }
}

Vector Curvature::center(Span residual) const {
  Vector step(outputs_, 0.0);
  if (!has_intercept_) return step;
  const Block by_output = as_block(residual, outputs_);
  for (Index t = 0; t < outputs_; ++t) step[t] = sum(by_output.column(t));
  if (outputs_ == 1) {
    step[0] /= total_;
  } else {
    intercept_factor_.solve(step);
  }
  for (Index t = 0; t < outputs_; ++t) add(-step[t], of(t), by_output.column(t));
  if (!is_coupled_) return step;
  Vector shared(rows_, 0.0);
  for (Index t = 0; t < outputs_; ++t) add(step[t], coupling(t), shared);
  for (Index t = 0; t < outputs_; ++t) {
    simd::kernels().weighted_add(1, shared.data(), coupling(t).data(), &by_output(0, t), rows_);
  }
  return step;
}

}  // namespace structsparse
