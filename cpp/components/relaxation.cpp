// Douglas–Rachford splitting between the two constraints. The state Z holds both the point in the
// ℓ1 ball, which is Z soft-thresholded, and the dual, which is what that clips. The other
// projection has a low rank, so its eigenvectors are tracked from step to step, and not found anew.
#include "components/relaxation.hpp"

#include <utility>

#include "base/blas.hpp"
#include "base/interrupt.hpp"
#include "factorization/atom_set.hpp"
#include "penalties/block_norm.hpp"

namespace structsparse {
namespace {

using blas::Form;

constexpr double kOverRelaxation = 1.6;
constexpr Index kSpareVectors = 3;
constexpr Index kStepsPerCheck = 10;

Matrix less_dual(ConstBlock covariance, ConstBlock dual, double level, double factor) {
  Matrix result(covariance.rows, covariance.rows);
  for (Index j = 0; j < covariance.rows; ++j) {
    for (Index i = 0; i < covariance.rows; ++i)
      result(i, j) = covariance(i, j) - factor * std::clamp(dual(i, j), -level, level);
  }
  return result;
}

/// The top eigenvectors of a symmetric matrix that changes slowly, by increasing value.
class Tracker {
 public:
  const Matrix& vectors() const { return vectors_; }
  View values() const { return values_; }

  void reset(ConstBlock matrix, Index count) {
    Matrix all(matrix.rows, matrix.rows);
    copy(matrix, all.all());
    const Vector values = blas::eigendecompose(all.all());
    keep(all.all(), values, count);
  }

  /// Rayleigh–Ritz on the vectors, their images and those images' images.
  void follow(ConstBlock matrix, Index count) {
    const Index p = matrix.rows, old = vectors_.columns();
    if (3 * old >= p || count > 3 * old) return reset(matrix, count);
    Matrix basis(p, 3 * old);
    const auto part = [&](Index number) { return basis.all().block(0, number * old, p, old); };
    copy(vectors_.all(), part(0));
    for (Index power = 1; power < 3; ++power)
      blas::multiply(1, matrix, Form::plain, part(power - 1), Form::plain, 0, part(power));
    blas::orthonormalize(basis.all());
    Matrix small = blas::product(basis.all(), Form::transposed,
                                 blas::product(matrix, Form::plain, basis.all(), Form::plain).all(),
                                 Form::plain);
    const Vector values = blas::eigendecompose(small.all());
    keep(blas::product(basis.all(), Form::plain, small.all(), Form::plain).all(), values, count);
  }

 private:
  void keep(ConstBlock vectors, View values, Index count) {
    count = std::min(count, vectors.columns);
    vectors_.resize(vectors.rows, count);
    copy(vectors.block(0, vectors.columns - count, vectors.rows, count), vectors_.all());
    values_.assign(values.end() - count, values.end());
  }

  Matrix vectors_;
  Vector values_;
};

class Splitting {
 public:
  Splitting(ConstBlock covariance, Index count)
      : c_(covariance.rows * covariance.rows),
        state_(c_.size(), 0.0),
        matrix_(c_.size()),
        x_(c_.size()),
        p_(covariance.rows),
        count_(count) {
    copy(covariance, square_of(c_));
    tracker_.reset(covariance, 1 + kSpareVectors);
    weight_ = std::max(tracker_.values().back(), 1e-150);
  }

  ConstBlock state() const { return as_const_block(state_, p_); }
  const Matrix& vectors() const { return tracker_.vectors(); }
  double exact_bound() const {
    return dual_bound(as_const_block(c_, p_), state(), level_, weight_, count_);
  }

  void step(bool is_exact) {
    const double level = level_, inverse = 1 / weight_;
    for (Index e = 0; e < ssize(c_); ++e)
      matrix_[e] = state_[e] - 2 * std::clamp(state_[e], -level, level) + inverse * c_[e];
    is_exact ? tracker_.reset(square_of(matrix_), rank_ + kSpareVectors)
             : tracker_.follow(square_of(matrix_), rank_ + kSpareVectors);
    Vector shares(tracker_.values().begin(), tracker_.values().end());
    const double shift = 2 - shares.back();
    for (double& share : shares) share += shift;
    project(AtomSet::nonnegative_l1_ball, {}, shares);
    rank_ = count_nonzero(shares);
    Matrix roots = tracker_.vectors().clone();
    for (Index j = 0; j < roots.columns(); ++j) scale(std::sqrt(shares[j]), roots.column(j));
    const ConstBlock used = roots.all().block(0, roots.columns() - rank_, p_, rank_);
    blas::multiply(1, used, Form::plain, used, Form::transposed, 0, square_of(x_));
    for (Index e = 0; e < ssize(c_); ++e)
      state_[e] += kOverRelaxation * (x_[e] - soft_threshold(state_[e], level));
    level_ = BlockNorm{NormKind::linf}.clip_level(state_, count_);
  }

  /// X is made feasible by shrinking what lies off its diagonal.
  double lower_bound() const {
    double on_diagonal = 0;
    for (Index e = 0; e < ssize(c_); e += p_ + 1) on_diagonal += c_[e] * x_[e];
    const double size = BlockNorm{NormKind::linf}.dual(x_),
                 share = size > count_ ? (count_ - 1) / (size - 1) : 1;
    return share * dot(c_, x_) + (1 - share) * on_diagonal;
  }

  /// The dual bound on the tracked vectors alone, which may be too low.
  double estimate_bound() const {
    const Matrix images =
        blas::product(less_dual(as_const_block(c_, p_), state(), level_, weight_).all(),
                      Form::plain, vectors().all(), Form::plain);
    return blas::eigenvalues(
               blas::product(vectors().all(), Form::transposed, images.all(), Form::plain).all())
               .back() +
           count_ * weight_ * level_;
  }

  /// A larger weight hastens feasibility, and a smaller one the dual.
  void balance(double lower, double upper) {
    const double value = dot(c_, x_), infeasibility = value - lower,
                 slack = std::abs(upper - value);
    const double factor = infeasibility > 10 * slack   ? 1.5
                          : slack > 10 * infeasibility ? 1 / 1.5
                                                       : 1;
    for (double& entry : state_) entry += (1 / factor - 1) * std::clamp(entry, -level_, level_);
    level_ /= factor;
    weight_ *= factor;
  }

 private:
  Block square_of(Vector& entries) const { return as_block(entries, p_); }

  Vector c_, state_, matrix_, x_;
  Index p_;
  Index count_;
  Index rank_ = 1;
  double weight_;
  double level_ = 0;
  Tracker tracker_;
};

}  // namespace

double dual_bound(ConstBlock covariance, ConstBlock dual, double level, double factor,
                  Index count) {
  return blas::eigenvalues(less_dual(covariance, dual, level, factor).all()).back() +
         count * factor * level;
}

Relaxation relax(ConstBlock covariance, Index count, double tolerance, Index max_steps) {
  Splitting splitting(covariance, count);
  Relaxation result{kInfinity, -kInfinity, {}, false};
  bool has_lost_track = false;
  for (Index step = 1, next_balance = 0; step <= max_steps && !result.has_converged; ++step) {
    poll_interrupt();
    splitting.step(std::exchange(has_lost_track, false));
    if (step % kStepsPerCheck != 0 && step < max_steps) continue;
    const double lower = splitting.lower_bound(), estimate = splitting.estimate_bound();
    result.lower_bound = std::max(result.lower_bound, lower);
    if (estimate - result.lower_bound <= tolerance / 2 * std::abs(estimate) || step == max_steps) {
      result.upper_bound = std::min(result.upper_bound, splitting.exact_bound());
      result.has_converged =
          result.upper_bound - result.lower_bound <= tolerance * std::abs(result.upper_bound);
      has_lost_track = true;
    }
    if (step < next_balance) continue;
    splitting.balance(lower, estimate);
    next_balance = step + step / 8;
  }
  result.vectors = splitting.vectors().clone();
  return result;
}

}  // namespace structsparse
