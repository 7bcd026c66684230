#include "factorization/completion.hpp"

#include "base/blas.hpp"
#include "base/errors.hpp"
#include "factorization/factor_descent.hpp"

namespace structsparse {
namespace {

using blas::Form;

constexpr double kRoundingFloor = 1e-12;
// Rounds without a smaller gap or objective, after which an alpha is given up.
constexpr int kMostIdleRounds = 5;
// Products that improve the probe in each round, and before it bounds a norm unaided. With 3 in a
// round, MovieLens takes four times as long.
constexpr int kProbeDegree = 8;
constexpr int kFinalDegree = 30;
// Within a factor of two of these, MovieLens and Jester take the same time.
constexpr int kProximalSteps = 3;
constexpr int kMostFactorSteps = 25;
constexpr double kGainShare = 1e-2;

/// A matrix by its singular vectors on both sides, with the values that survive first.
struct Core {
  blas::Svd svd;
  Index rank = 0;
  Matrix matrix;
};

Core shrink(Matrix matrix, double threshold, Index max_rank) {
  Core core{blas::decompose(matrix.all()), 0, std::move(matrix)};
  Vector& values = core.svd.values;
  const double floor = values.empty() ? 0 : 1e-14 * values[0];
  for (; core.rank < std::min(ssize(values), max_rank) && values[core.rank] > threshold + floor;
       ++core.rank)
    values[core.rank] -= threshold;
  values.resize(core.rank);
  Matrix scaled(core.matrix.rows(), core.rank);
  copy(core.svd.left.all().block(0, 0, scaled.rows(), core.rank), scaled.all());
  for (Index k = 0; k < core.rank; ++k) scale(values[k], scaled.column(k));
  blas::multiply(1, scaled.all(), Form::plain,
                 core.svd.right_transposed.all().block(0, 0, core.rank, core.matrix.columns()),
                 Form::plain, 0, core.matrix.all());
  return core;
}

/// factor·a + b, in a.
Matrix combined(double factor, Matrix a, const Matrix& b) {
  for (Index j = 0; j < a.columns(); ++j) {
    scale(factor, a.column(j));
    add(1, b.column(j), a.column(j));
  }
  return a;
}

}  // namespace

Completion::Completion(const Ratings& ratings, CompletionOptions options)
    : ratings_(ratings),
      options_(options),
      unit_(unit_scale(max_magnitude(ratings.values()))),
      offsets_{0, Vector(ratings.rows(), 0.0), Vector(ratings.columns(), 0.0)},
      values_(ratings.values().begin(), ratings.values().end()),
      left_(0, ratings.rows()),
      right_(0, ratings.columns()),
      probe_(ratings, options.seed),
      curvature_(1.0 * ratings.size() / ratings.rows() / ratings.columns()) {
  require(ratings.size() > 0 && std::isfinite(max_magnitude(values_)),
          "There must be ratings, and they must be finite");
  scale(unit_, values_);
  if (options.shrinkage > 0) offsets_ = remove_offsets(ratings, options.shrinkage, values_);
  residual_ = values_;
}

Offsets Completion::offsets() const {
  Offsets result = offsets_;
  result.mean /= unit_;
  for (Vector* each : {&result.rows, &result.columns}) scale(1 / unit_, *each);
  return result;
}

Vector Completion::singular_values() const { return scaled_copy(singular_values_, 1 / unit_); }

double Completion::spectral_norm(bool shuffled) const {
  Vector signed_values(shuffled ? values_.size() : 0);
  std::minstd_rand generator;
  for (Index e = 0; e < ssize(signed_values); ++e)
    signed_values[e] = generator() >> 15 & 1 ? values_[e] : -values_[e];
  const View values = shuffled ? signed_values : values_;
  const Factors none(0, ratings_.columns());
  ResidualProbe probe(ratings_, 0);
  probe.refine(values, none, simd::kMaxLanes, shuffled ? 10 : kFinalDegree);
  return probe.bound(values, none) / unit_;
}

Index Completion::probe_size() const {
  const Index wanted = is_growing_ ? right_.rank() : right_.rank() / 4;
  return std::max<Index>((wanted + simd::kMaxLanes / 2) / simd::kMaxLanes, is_growing_ ? 2 : 1) *
         simd::kMaxLanes;
}

void Completion::step_in_subspace(double alpha) {
  const Index old_rank = right_.rank();
  const Matrix right_coordinates = right_.orthonormalize();
  probe_.refine(residual_, right_, probe_size(), kProbeDegree);
  const Factors right_basis = right_.stacked(probe_.vectors());
  Factors left_basis = left_.stacked(ratings_.multiply(residual_, probe_.vectors()));
  const Matrix left_coordinates = left_basis.orthonormalize();
  Matrix start(left_basis.rank(), right_basis.rank());
  fill(start.all(), 0);
  blas::multiply(1, left_coordinates.all().block(0, 0, start.rows(), old_rank), Form::plain,
                 right_coordinates.all(), Form::transposed, 0,
                 start.all().block(0, 0, start.rows(), right_.rank()));
  Core core = shrink(std::move(start), 0, options_.max_rank);

  // Each step's length is the inverse curvature along the last, and one that gains nothing is
  // undone.
  Vector change(residual_.size());
  Matrix descent;
  for (int steps = 0, failures = 0; steps < kProximalSteps && failures < 8;) {
    if (descent.rows() == 0)
      descent = ratings_.multiply_transposed(residual_, left_basis).products_with(right_basis);
    Core next = shrink(combined(1 / curvature_, descent.clone(), core.matrix), alpha / curvature_,
                       options_.max_rank);
    const Matrix step = combined(-1, core.matrix.clone(), next.matrix);
    double length = 0;
    for (Index j = 0; j < step.columns(); ++j) length += dot(step.column(j), step.column(j));
    if (!(length > square(16 * kEpsilon * max_magnitude(next.svd.values)))) break;
    ratings_.evaluate(left_basis, right_basis.mixed(step.all()), change);
    const double bend = dot(change, change), assumed = curvature_;
    const double gain =
        dot(change, residual_) - bend / 2 - alpha * (sum(next.svd.values) - sum(core.svd.values));
    curvature_ = std::clamp(bend / length, assumed / 4, 1.0);
    if (gain < 0 && bend > assumed * length) {
      curvature_ = std::max(curvature_, 1.5 * assumed);
      ++failures;
      continue;
    }
    add(-1, change, residual_);
    core = std::move(next);
    descent.resize(0, 0);
    ++steps;
  }

  is_growing_ =
      core.rank < options_.max_rank && core.rank - old_rank > probe_.vectors().rank() * 3 / 4;
  left_ = left_basis.mixed(core.svd.left.all().block(0, 0, left_basis.rank(), core.rank), true);
  const ConstBlock kept =
      core.svd.right_transposed.all().block(0, 0, core.rank, right_basis.rank());
  right_ = right_basis.mixed(kept);
  singular_values_ = std::move(core.svd.values);
  // The probe goes on with the rest of the subspace.
  Matrix complement(right_basis.rank(), right_basis.rank());
  blas::rank_update(1, kept, Form::transposed, 0, complement.all());
  blas::eigendecompose(complement.all());
  probe_.assign(right_basis.mixed(
      complement.all().block(0, 0, complement.rows(), complement.rows() - core.rank), true));
}

/// The dual point is the residual times a share that brings its spectral norm within alpha.
double Completion::gap_at(double alpha, double norm) const {
  const double squares = dot(residual_, residual_), alignment = dot(residual_, values_) - squares;
  const double share =
      squares > 0 ? std::clamp(1 + alignment / squares, 0.0, norm > 0 ? alpha / norm : 1) : 0;
  return std::max(
      square(1 - share) * squares / 2 + alpha * sum(singular_values_) - share * alignment, 0.0);
}

double Completion::certify(double alpha, double allowed_gap) {
  const auto estimate = [&] { return probe_.bound(residual_, right_) * (1 + kRoundingFloor / 8); };
  double norm = estimate();
  if (gap_at(alpha, norm) > allowed_gap) return gap_at(alpha, norm);
  if (probe_.verify(residual_, norm) == true) return gap_at(alpha, norm);
  probe_.refine(residual_, right_, probe_.vectors().rank() + 4, kFinalDegree);
  norm = estimate();
  return gap_at(alpha, probe_.verify(residual_, norm) == false ? kInfinity : norm);
}

void Completion::balance() {
  Matrix roots(right_.rank(), right_.rank());
  fill(roots.all(), 0);
  for (Index k = 0; k < right_.rank(); ++k) roots(k, k) = std::sqrt(singular_values_[k]);
  left_ = left_.mixed(roots.all());
  right_ = right_.mixed(roots.all());
}

Completion::Summary Completion::solve(double alpha) {
  require(alpha >= 0 && alpha < kInfinity, "alpha must be finite and non-negative, not ", alpha);
  alpha = std::min(alpha * unit_, 1e100);
  const double null_objective = dot(values_, values_) / 2;
  const double allowed_gap = std::max(options_.tolerance, kRoundingFloor) * null_objective;
  Summary summary{kInfinity, allowed_gap, false, 0};
  double fall = kInfinity, least_gap = kInfinity;
  balance();
  for (int idle_rounds = 0;;) {
    step_in_subspace(alpha);
    const bool is_capped = right_.rank() == options_.max_rank && fall <= allowed_gap / 10;
    const bool is_last =
        ++summary.rounds >= options_.max_rounds || idle_rounds == kMostIdleRounds || is_capped;
    if (is_last) probe_.refine(residual_, right_, probe_size(), kFinalDegree);
    summary.gap =
        is_growing_ && !is_last ? kInfinity : certify(alpha, is_last ? kInfinity : allowed_gap);
    summary.has_converged = summary.gap <= allowed_gap || is_capped;
    if (summary.has_converged || is_last) break;
    idle_rounds = summary.gap < 0.9 * least_gap || fall > kRoundingFloor * null_objective
                      ? 0
                      : idle_rounds + 1;
    least_gap = std::min(least_gap, summary.gap);

    balance();
    const DescentLimits limits{is_growing_ ? 2 : kMostFactorSteps, kGainShare};
    fall = right_.rank() > 0 ? descend_on_factors(ratings_, alpha, limits, left_, right_, residual_)
                             : 0;
    // Against drift.
    ratings_.evaluate(left_, right_, residual_);
    std::ranges::transform(values_, residual_, residual_.begin(), std::minus());
  }
  summary.gap = summary.gap / unit_ / unit_;
  summary.allowed_gap = allowed_gap / unit_ / unit_;
  return summary;
}

}  // namespace structsparse
