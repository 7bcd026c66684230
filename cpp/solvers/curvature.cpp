#include "solvers/curvature.hpp"

#include "base/blas.hpp"

namespace structsparse {

Curvature::Curvature(const Problem& problem)
    : runs_(problem.runs()),
      rows_(problem.rows()),
      has_intercept_(problem.has_intercept),
      is_coupled_(problem.loss->is_shift_invariant()) {}

void Curvature::assign(View h) {
  h_.assign(h.begin(), h.end());
  uniform_.assign(outputs(), 0.0);
  inverse_totals_.assign(outputs(), 0.0);
  for (Index t = 0; t < outputs(); ++t) {
    const View own = of(t);
    if (own.empty()) continue;
    if (std::ranges::all_of(own, [&](double x) { return x == own[0]; })) uniform_[t] = own[0];
    inverse_totals_[t] = 1 / sum(own);
  }
  if (!is_coupled_) return;
  roots_.assign(rows_, 0.0);
  for (Index t = 0; t < outputs(); ++t) add(1, of(t), roots_);
  Vector factors(rows_);
  for (Index i = 0; i < rows_; ++i) factors[i] = 1 / (roots_[i] = std::sqrt(roots_[i]));
  coupling_.resize(h.size());
  for (Index t = 0; t < outputs(); ++t) {
    for (Index i = 0; i < rows_; ++i) coupling_[t * rows_ + i] = h[t * rows_ + i] * factors[i];
  }
  if (!has_intercept_) return;
  intercept_factor_.truncate(0);
  intercept_factor_.append(outputs(), [&](Block b) {
    fill(b, 0);
    // Rows of B sum to zero, which gives its diagonal without cancellation. A constant added to
    // every entry picks, among the equally good steps, the one that sums to zero.
    blas::rank_update(-1, as_const_block(coupling_, outputs()), blas::Form::transposed, 0, b);
    double trace = 0;
    for (Index t = 0; t < outputs(); ++t) {
      b(t, t) = 0;
      for (Index u = 0; u < outputs(); ++u)
        b(t, t) -= u == t ? 0 : b(std::max(t, u), std::min(t, u));
      trace += b(t, t);
    }
    for (Index t = 0; t < outputs(); ++t) {
      for (Index u = t; u < outputs(); ++u) b(u, t) += trace / square(outputs());
    }
  });
}

void Curvature::multiply(View change, Span out) const {
  for (Index i = 0; i < ssize(h_); ++i) out[i] = h_[i] * change[i];
  if (!is_coupled_) return;
  const auto weighted_add = simd::kernels().weighted_add;
  Vector shared(rows_, 0.0);
  for (Index t = 0; t < outputs(); ++t) {
    weighted_add(1, &change[t * rows_], coupling(t).data(), shared.data(), rows_);
  }
  for (Index t = 0; t < outputs(); ++t) {
    weighted_add(-1, shared.data(), coupling(t).data(), &out[t * rows_], rows_);
  }
}

Vector Curvature::center(Span residual) const {
  Vector step(outputs(), 0.0);
  if (!has_intercept_) return step;
  for (Index t = 0; t < outputs(); ++t)
    step[t] = sum(runs_.of(t, residual)) * (is_coupled_ ? 1 : inverse_totals_[t]);
  if (is_coupled_) intercept_factor_.solve(step);
  for (Index t = 0; t < outputs(); ++t) add(-step[t], of(t), runs_.of(t, residual));
  if (!is_coupled_) return step;
  Vector shared(rows_, 0.0);
  for (Index t = 0; t < outputs(); ++t) add(step[t], coupling(t), shared);
  for (Index t = 0; t < outputs(); ++t) {
    simd::kernels().weighted_add(1, shared.data(), coupling(t).data(), &residual[t * rows_], rows_);
  }
  return step;
}

}  // namespace structsparse
