#include "solvers/sample_space.hpp"

#include <utility>

#include "base/blas.hpp"
#include "base/interrupt.hpp"
#include "solvers/tune.hpp"

namespace structsparse {
namespace {

constexpr int kMaxNewtonSteps = 200;
// Columns in one rank update.
constexpr Index kPanelColumns = 256;

double mean_positive(View values) {
  const Index count = count_nonzero(values);
  return count > 0 ? sum(values) / count : 0;
}

/// A root of an increasing function that is negative at 0, or 1 if it is negative there too.
/// The last call of `slope` is at the result.
template <class Slope>
double line_search(double slope_at_zero, Slope slope) {
  double low = 0, low_slope = slope_at_zero, high = 1, high_slope = slope(1);
  if (high_slope <= -0.05 * slope_at_zero) return 1;
  for (int attempt = 0;; ++attempt) {
    const double share = std::clamp(low_slope / (low_slope - high_slope), 0.2, 0.8);
    const double length = low + share * (high - low), found = slope(length);
    if (std::abs(found) <= -0.1 * slope_at_zero || attempt == 30) return length;
    (found < 0 ? low : high) = length;
    (found < 0 ? low_slope : high_slope) = found;
  }
}

}  // namespace

bool SampleSpace::OuterProducts::update(const WorkingSet& set, View new_weights) {
  const Index n = set.problem().rows();
  weights.resize(new_weights.size(), 0.0);
  Indices rising, falling;
  for (Index j = 0; j < ssize(weights); ++j) {
    const double change = new_weights[j] - weights[j];
    if (std::abs(change) > 1e-3 * weights[j]) (change > 0 ? rising : falling).push_back(j);
  }
  if (sum.rows() == 0) {
    sum.resize(n, n);
    fill(sum.all(), 0);
  }
  for (const auto& [sign, changed] : {std::pair(1.0, &rising), std::pair(-1.0, &falling)}) {
    for (Index first = 0; first < ssize(*changed); first += kPanelColumns) {
      Matrix panel(n, std::min(kPanelColumns, ssize(*changed) - first));
      fill(panel.all(), 0);
      for (Index i = 0; i < panel.columns(); ++i) {
        const Index j = (*changed)[first + i];
        const double root = std::sqrt(std::abs(new_weights[j] - weights[j]));
        set.columns().add(root, {set.slot(j)}, panel.column(i));
        weights[j] = new_weights[j];
      }
      blas::rank_update(sign, panel.all(), blas::Form::plain, 1, sum.all());
    }
  }
  return !rising.empty() || !falling.empty();
}

void SampleSpace::keep(IndexView places) {
  for (OuterProducts* products : {&flat_, &curved_}) {
    if (products->weights.empty()) continue;
    const IndexView known = places_below(places, ssize(products->weights));
    Vector kept(products->weights.size(), 0.0);
    put(take(products->weights, known), known, kept);
    products->update(set_, kept);
    products->weights = take(kept, known);
  }
}

Vector SampleSpace::first_dual(double alpha, View residual) const {
  const bool is_near = last_.alpha > 0 && alpha > last_.alpha / 3 && alpha < last_.alpha * 3;
  if (!is_near) return Vector(residual.begin(), residual.end());
  Vector dual = last_.residual;
  if (before_last_.alpha > 0) {
    const double lever = (alpha - last_.alpha) / (last_.alpha - before_last_.alpha);
    if (std::abs(lever) > 4) return dual;
    scale(1 + lever, dual);
    add(-lever, before_last_.residual, dual);
  }
  return dual;
}

/// J = (I + step·Hessian of Ω)⁻¹ on the support. By Woodbury's identity the Hessian's rank-one terms
/// take as many off its diagonal part, `jacobian`.
void SampleSpace::subtract_terms(double step, double sigma, View jacobian, Block system) const {
  const Index terms = ssize(expansion_.terms), n = system.rows;
  if (terms == 0) return;
  Matrix vectors(set_.size(), terms), images(n, terms), inner(terms, terms), solved(terms, n);
  fill(vectors.all(), 0);
  for (Index r = 0; r < terms; ++r) {
    const auto& [weight, places, vector] = expansion_.terms[r];
    const Indices variables = take(expansion_.variables, places);
    for (Index i = 0; i < ssize(places); ++i) {
      vectors(variables[i], r) = jacobian[variables[i]] * vector[i];
    }
    for (Index s = 0; s <= r; ++s) {
      inner(r, s) = inner(s, r) = dot(take(vectors.column(s), variables), vector);
    }
    inner(r, r) += 1 / (step * weight);
    set_.multiply(vectors.column(r), images.column(r));
    for (Index i = 0; i < n; ++i) solved(r, i) = images(i, r);
  }
  if (!blas::solve(inner.all(), solved.all())) return;
  for (Index j = 0; j < n; ++j) {
    for (Index r = 0; r < terms; ++r) {
      add(-sigma * solved(r, j), images.column(r).subspan(j), system.column(j).subspan(j));
    }
  }
}

void SampleSpace::factor(const Penalty& penalty, double alpha, double sigma, View x,
                         bool may_reuse) {
  expansion_.clear();
  penalty.expand(x, expansion_);
  const double step = sigma * alpha, mix = 1 / (1 + step * mean_positive(expansion_.diagonal));
  Vector jacobian(x.size(), 0.0), flat(x.size(), 0.0), curved(x.size(), 0.0);
  for (Index i = 0; i < ssize(expansion_.variables); ++i) {
    const Index j = expansion_.variables[i];
    jacobian[j] = 1 / (1 + step * expansion_.diagonal[i]);
    expansion_.diagonal[i] > 0 ? curved[j] = jacobian[j] / mix : flat[j] = 1;
  }
  const bool has_changed = flat_.update(set_, flat) | curved_.update(set_, curved);
  if (may_reuse && !has_changed) return;

  STAT("ss.factor", 1);
  const View h = hessian_.curvature().values();
  factor_.truncate(0);
  factor_.append(ssize(h), [&](Block system) {
    for (Index j = 0; j < system.rows; ++j) {
      const View first = flat_.sum.column(j), second = curved_.sum.column(j);
      for (Index i = j; i < system.rows; ++i) system(i, j) = sigma * (first[i] + mix * second[i]);
      system(j, j) += 1 / h[j];
    }
    subtract_terms(step, sigma, jacobian, system);
  });
  solved_ones_.assign(h.size(), 1.0);
  factor_.solve(solved_ones_);
}

Vector SampleSpace::direction(View gradient) const {
  Vector result(gradient.begin(), gradient.end());
  scale(-1, result);
  factor_.solve(result);
  if (hessian_.curvature().has_intercept()) {
    add(-sum(result) / sum(solved_ones_), solved_ones_, result);
  }
  return result;
}

bool SampleSpace::minimize(const GapEstimate& gap, double target, View anchor, View residual,
                           Span w) {
  const Penalty& penalty = gap.penalty;
  const Curvature& curvature = hessian_.curvature();
  const View h = curvature.values();
  const Index n = ssize(h), size = ssize(w);
  expansion_.clear();
  penalty.expand(w, expansion_);
  const double ridge = gap.alpha * mean_positive(expansion_.diagonal);
  if (!(ridge > 0)) return false;
  double sigma = TUNE("SIGMA", 10) / ridge;

  Vector dual = first_dual(gap.alpha, residual), center(w.begin(), w.end());
  Vector pull(size), pull_change(size), x(size), shift(size), descents(size);
  Vector gradient(n), excess(n);
  set_.correlate(dual, pull);
  const auto move_x = [&](double length) {
    for (Index j = 0; j < size; ++j) x[j] = center[j] + sigma * (pull[j] + length * pull_change[j]);
    penalty.prox(x, sigma * gap.alpha, x);
    std::ranges::transform(x, anchor, shift.begin(), std::minus());
  };
  move_x(0);

  double best_gap = kInfinity;
  bool may_reuse = false;
  for (int step = 0; step < kMaxNewtonSteps && best_gap > target; ++step) {
    poll_interrupt();
    set_.multiply(shift, gradient);
    for (Index i = 0; i < n; ++i) gradient[i] += (dual[i] - residual[i]) / h[i];
    // How far θ is from the residual of x.
    curvature.multiply(gradient, excess);
    const double intercept = curvature.center(excess)[0];
    for (double& entry : gradient) entry -= intercept;
    double progress = 0;
    for (Index j = 0; j < size; ++j) progress += square(x[j] - center[j]) / sigma;

    if (dot(excess, gradient) <= TUNE("INNER", 1) * progress) {
      STAT("ss.outer", 1);
      // The gap at θ is free, and the true one is seldom below it.
      double found = gap(x, pull);
      if (found <= target) {
        set_.correlate(excess, descents);
        std::ranges::transform(pull, descents, descents.begin(), std::minus());
        if (gap(x, descents) <= target) best_gap = 0;
      }
      center = x;
      copy(x, w);
      if (best_gap == 0) break;
      if (found > TUNE("SLOW", 0.1) * best_gap && sigma * ridge < 1e7) {
        sigma *= TUNE("GROW", 5);
        may_reuse = false;
      }
      best_gap = std::max(found, 2 * target);
      move_x(0);
      set_.multiply(shift, gradient);
      for (Index i = 0; i < n; ++i) gradient[i] += (dual[i] - residual[i]) / h[i] - intercept;
    }

    STAT("ss.step", 1);
    factor(penalty, gap.alpha, sigma, x, std::exchange(may_reuse, true));
    const Vector change = direction(gradient);
    set_.correlate(change, pull_change);
    double constant = 0, rate = 0;
    for (Index i = 0; i < n; ++i) {
      constant += change[i] * (dual[i] - residual[i]) / h[i];
      rate += square(change[i]) / h[i];
    }
    const double length = line_search(dot(change, gradient), [&](double trial) {
      move_x(trial);
      return constant + trial * rate + dot(pull_change, shift);
    });
    add(length, change, dual);
    add(length, pull_change, pull);
  }

  if (gap.alpha != last_.alpha) before_last_ = std::move(last_);
  last_ = {gap.alpha, std::move(dual)};
  return best_gap <= target;
}

}  // namespace structsparse
