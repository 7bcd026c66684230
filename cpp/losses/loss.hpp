#pragma once

#include <memory>
#include <string>

#include "base/runs.hpp"

namespace structsparse {

/// What a loss is measured against: one run of entries for each output.
struct Observations {
  Runs runs;
  Vector targets;
  /// Positive. Each run's sum to 1.
  Vector weights;
};

/// Σ weightᵢ·ℓ(yᵢ, ηᵢ), with ℓ half the deviance.
///
/// Predictors η, residuals and curvatures have the runs of the observations. A residual is the
/// negative gradient in η.
class Loss {
 public:
  explicit Loss(Observations observations)
      : runs_(std::move(observations.runs)),
        targets_(std::move(observations.targets)),
        weights_(std::move(observations.weights)) {}
  virtual ~Loss() = default;

  const Runs& runs() const { return runs_; }
  Index size() const { return runs_.total(); }
  Index outputs() const { return runs_.count(); }
  View weights() const { return weights_; }
  View targets() const { return targets_; }

  /// The curvature is the weights, whatever η is.
  virtual bool is_quadratic() const { return false; }
  /// Adding one number to all of a row's predictors changes nothing. The Hessian in row i is then
  /// diag(h) − hhᵀ/Σh, for that row's curvatures h.
  virtual bool is_shift_invariant() const { return false; }

  /// Returns the loss. Curvatures are positive; where the true one is zero, `damping` in (0, 1]
  /// says what share of an upper bound stands in for it.
  virtual double evaluate(View predictor, double damping, Span residual, Span curvature) const = 0;

  /// The loss's part of the duality gap at the dual point scale·θ: F(η) + F*(−scale·θ) + scale·θᵀη.
  /// It is 0 at the residual, and infinite outside the conjugate's domain.
  virtual double mismatch(View predictor, View dual, double scale) const = 0;

  /// The largest scale up to 1 that keeps θ in the conjugate's domain.
  virtual double largest_scale(View) const { return 1; }

  /// The loss has straight pieces, where an error in the dual point counts to first order.
  virtual bool has_straight_pieces() const { return false; }

  /// The best constant predictor for an output that has entries, or a start for finding it.
  virtual double constant_predictor(Index output) const;

  /// The loss depends on y − η alone.
  virtual bool is_translation_invariant() const { return false; }
  /// y −= shift, for a translation-invariant loss.
  void translate(View shift) { add(-1, shift, targets_); }

  /// The size of the terms that cancel in the loss, where they can far exceed it.
  virtual double cancellation() const { return 0; }

 protected:
  /// Losses call the vector kernels on pieces of this many rows, held on the stack.
  static constexpr Index kPiece = 256;
  /// The least curvature as a share of the row's weight, so that Newton steps stay finite.
  static constexpr double kLeastCurvature = 1e-30;
  /// Probabilities stop at the exponential of this, clear of the slow subnormal numbers.
  static constexpr double kLeastExponent = -100;
  /// Rounding may put a dual point this far outside the domain.
  static constexpr double kDomainSlack = 1e-14;

  /// A constant target has no best predictor, and starts at that of this probability or mean.
  static constexpr double kLeastMean = 1e-15;

  Runs runs_;
  Vector targets_;
  Vector weights_;
};

/// `name` is "squared", "huber", "poisson", "logistic" or "multinomial". The last two take
/// probabilities as targets, and the last needs the same rows in every output. Only Huber's loss
/// reads `delta`.
std::unique_ptr<Loss> make_loss(const std::string& name, Observations observations, double delta);

}  // namespace structsparse
