#include "solvers/sample_space.hpp"

#include "base/interrupt.hpp"

namespace structsparse {
namespace {

constexpr int kMaxOuterSteps = 40;
constexpr int kMaxNewtonSteps = 60;
// A longer proximal step gains more but takes more Newton steps. Growth from 5 to 10 was fastest at
// k = 1,000. It follows a step that gains too little, or a first one that ends this far off.
constexpr double kLengthGrowth = 6;
constexpr double kFarFromTarget = 100;

/// A root of an increasing function that is negative at 0, or 1 if it is negative there too.
/// The last call of `slope` is at the result.
template <class Slope>
double line_search(double slope_at_zero, Slope slope) {
  double low = 0, low_slope = slope_at_zero, high = 1, high_slope = slope(1);
  const double enough = 0.15 * std::abs(slope_at_zero);
  if (high_slope <= enough) return 1;
  for (int attempt = 0;; ++attempt) {
    const double share = std::clamp(low_slope / (low_slope - high_slope), 0.3, 0.8);
    const double length = low + share * (high - low), found = slope(length);
    if (std::abs(found) <= enough || attempt == 30) return length;
    (found < 0 ? low : high) = length;
    (found < 0 ? low_slope : high_slope) = found;
  }
}

class ProximalStep {
 public:
  ProximalStep(const Hessian& hessian, SampleSystem& system, const GapEstimate& gap, View anchor,
               View residual, Precision precision)
      : set_(hessian.set()),
        curvature_(hessian.curvature()),
        system_(system),
        gap_(gap),
        anchor_(anchor),
        residual_(residual),
        precision_(precision),
        pull_(anchor.size()),
        pull_change_(anchor.size(), 0.0),
        x_(anchor.size()),
        shift_(anchor.size()),
        progress_(anchor.size()),
        dual_(residual.size()),
        gradient_(residual.size()),
        excess_(residual.size()) {}

  View x() const { return x_; }

  /// Starts from the θ that would be exact if the centre's support and split were to hold. Keeping
  /// the last θ would repeat the last step, and scramble them.
  void start(View center, double sigma) {
    center_.assign(center.begin(), center.end());
    sigma_ = sigma;
    linearize(center);
    fill(shift_, 0);
    put(expansion_.gradient, expansion_.variables, shift_);
    system_.apply_jacobian(shift_);
    for (Index j = 0; j < ssize(shift_); ++j)
      shift_[j] = sigma * gap_.alpha * shift_[j] + (anchor_[j] - center[j]);
    set_.multiply(shift_, dual_, precision_);
    for (Index i = 0; i < ssize(dual_); ++i) dual_[i] += residual_[i] / curvature_.values()[i];
    system_.solve(dual_);
    set_.correlate(dual_, pull_, precision_);
    move_x(0);
  }

  /// Whether θ is nearer to the residual of x than x is to the centre.
  bool is_accurate() {
    set_.multiply(shift_, gradient_, precision_);
    for (Index i = 0; i < ssize(dual_); ++i)
      gradient_[i] += (dual_[i] - residual_[i]) / curvature_.values()[i];
    curvature_.multiply(gradient_, excess_);
    const double intercept = curvature_.center(excess_)[0];
    for (double& entry : gradient_) entry -= intercept;
    std::ranges::transform(x_, center_, progress_.begin(), std::minus());
    return dot(excess_, gradient_) <= dot(progress_, progress_) / sigma_;
  }

  /// Call after `is_accurate`.
  void take_newton_step() {
    linearize(x_);
    Vector change = gradient_;
    scale(-1, change);
    system_.solve(change);
    set_.correlate(change, pull_change_, precision_);
    double constant = 0, rate = 0;
    for (Index i = 0; i < ssize(change); ++i) {
      constant += change[i] * (dual_[i] - residual_[i]) / curvature_.values()[i];
      rate += square(change[i]) / curvature_.values()[i];
    }
    const double length = line_search(dot(change, gradient_), [&](double trial) {
      move_x(trial);
      return constant + trial * rate + dot(pull_change_, shift_);
    });
    add(length, change, dual_);
    add(length, pull_change_, pull_);
  }

  /// The gap of x with the dual point θ, which needs no product.
  double rough_gap() const { return gap_(x_, pull_); }

  /// Call after `is_accurate`.
  double gap() const {
    Vector descents(x_.size());
    set_.correlate(excess_, descents, precision_);
    std::ranges::transform(pull_, descents, descents.begin(), std::minus());
    return gap_(x_, descents);
  }

 private:
  void linearize(View at) {
    poll_interrupt();
    expansion_.clear();
    gap_.penalty.expand(at, expansion_);
    system_.assign(expansion_, gap_.alpha, sigma_);
  }

  void move_x(double length) {
    x_ = center_;
    add(sigma_, pull_, x_);
    add(sigma_ * length, pull_change_, x_);
    gap_.penalty.prox(x_, sigma_ * gap_.alpha, x_);
    std::ranges::transform(x_, anchor_, shift_.begin(), std::minus());
  }

  const WorkingSet& set_;
  const Curvature& curvature_;
  SampleSystem& system_;
  const GapEstimate& gap_;
  View anchor_;
  View residual_;
  Precision precision_;
  double sigma_ = 0;
  Expansion expansion_;
  Vector center_;
  Vector pull_;  // Xᵀθ
  Vector pull_change_;
  Vector x_;
  Vector shift_;     // x − anchor
  Vector progress_;  // x − centre
  Vector dual_;
  Vector gradient_;  // of the dual objective
  Vector excess_;    // θ less the residual of x
};

}  // namespace

bool minimize_in_sample_space(const Hessian& hessian, SampleSystem& system, const GapEstimate& gap,
                              double target, View anchor, View residual, Precision precision,
                              double& first_length, Span w) {
  Expansion expansion;
  gap.penalty.expand(w, expansion);
  const double ridge = gap.alpha * typical_ridge(expansion);
  if (!(ridge > 0)) return false;

  ProximalStep step(hessian, system, gap, anchor, residual, precision);
  double length = first_length, last_gap = kInfinity;
  for (int outer = 0; outer < kMaxOuterSteps; ++outer) {
    step.start(w, length / ridge);
    int count = 0;
    for (; !step.is_accurate(); ++count) {
      if (count == kMaxNewtonSteps) return false;
      step.take_newton_step();
    }
    copy(step.x(), w);
    if (outer == 0)
      first_length = std::clamp(length * (count <= 0 ? 2 : count <= 3 ? 1 : 0.5), 3.0, 1e4);
    const double found = step.rough_gap();
    if (found <= target && step.gap() <= target) return true;
    if ((outer == 0 && found > kFarFromTarget * target) || found > last_gap / 10)
      length = std::min(length * kLengthGrowth, 1e6);
    last_gap = found;
  }
  return false;
}

}  // namespace structsparse
