#include "solvers/restricted_solver.hpp"

#include <utility>

#include "base/anderson.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

constexpr int kMaxNewtonSteps = 200;
// The time to evaluate the loss in one row and output, in dense multiply-adds.
constexpr double kEvaluationCost = 40;
// A Hessian this cheap is never worth keeping.
constexpr double kTrivialRefreshCost = 3e4;
// On the benchmarks' paths, a Hessian from the last alpha takes this many steps.
constexpr int kFreshSteps = 3;
// What two steps leave of the gap when a Hessian has failed. One step says too little. With
// several outputs a new one costs more, and waiting longer was a quarter faster on tall data.
constexpr double kSlowProgress = 0.3;
constexpr double kSlowProgressOfMany = 0.5;
// Rough Newton steps need an exact product at the end, which columns in cache do not repay.
constexpr double kLeastRoughCost = 1.5e5;

}  // namespace

RestrictedSolver::RestrictedSolver(const Problem& problem)
    : problem_(problem),
      set_(problem),
      state_(problem),
      model_(set_),
      product_(state_.product().size()) {
  state_.optimize_intercepts();
  model_.refresh(state_.curvature());
  set_.add(problem.free_variables(problem.penalty->is_dense() ? 0 : 1));
  on_set_changed();
}

double RestrictedSolver::gross_predictor() {
  const View diagonal = model_.diagonal();
  double total = 0;
  for (Index j = 0; j < set_.size(); ++j) total += std::abs(w_[j]) * std::sqrt(diagonal[j]);
  return total;
}

void RestrictedSolver::on_set_changed() {
  w_.resize(set_.size(), 0.0);
  const PenaltyPointer restricted = problem_.penalty->restrict_to(set_.variables());
  model_.set_penalty(*restricted);
  penalty_ = restricted;
  all_ = index_range(0, set_.size());
  free_.clear();
  for (const Index j : all_) {
    if (penalty_->role(j) == Role::free) free_.push_back(j);
  }
}

void RestrictedSolver::add(IndexView variables) {
  if (set_.add(variables)) on_set_changed();
}

void RestrictedSolver::keep(IndexView places) {
  model_.keep(places);
  set_.keep(places);
  w_ = take(w_, places);
  descents_ = take(descents_, places_below(places, ssize(descents_)));
  on_set_changed();
}

void RestrictedSolver::move_to(const Point& point) {
  add(point.variables);
  move_to(set_.spread(point), point.intercepts);
}

void RestrictedSolver::move_to(View w, View intercepts) {
  copy(w, w_);
  set_.multiply(w_, product_);
  move_state(intercepts);
}

void RestrictedSolver::recompute_product() {
  set_.multiply(w_, product_);
  move_state(Vector(state_.intercepts().begin(), state_.intercepts().end()));
}

void RestrictedSolver::move_state(View intercepts) {
  state_.move_to(product_, intercepts);
  if (problem_.loss->is_quadratic()) state_.optimize_intercepts();
  descents_.clear();
}

Precision RestrictedSolver::step_precision() const {
  const bool saves_time = !problem_.loss->is_quadratic() && problem_.outputs() == 1 &&
                          set_.columns(0).block() && set_.cost() > kLeastRoughCost;
  return saves_time ? precision_ : Precision::exact;
}

View RestrictedSolver::descents() {
  const Index known = ssize(descents_);
  descents_.resize(set_.size());
  set_.correlate(IndexView(all_).subspan(known), state_.residual(), Span(descents_).subspan(known),
                 step_precision());
  return descents_;
}

GapEstimate RestrictedSolver::gap_estimate(double alpha, double target) {
  return {*penalty_, alpha,      std::max(state_.value(), 0.0),       model_.diagonal(),
          free_,     target / 2, problem_.loss->has_straight_pieces()};
}

void RestrictedSolver::refresh_model() {
  model_.refresh(state_.curvature());
  staleness_cost_ = 0;
}

/// Where a parabola in log alpha through the last solutions leads, if they are near enough.
std::optional<RestrictedSolver::Prediction> RestrictedSolver::predict(
    double alpha, std::span<const Past> past) const {
  if (past.size() < 2) return {};
  const auto distance = [&](Index i) { return std::log(past[i].alpha / alpha); };
  const double lever = distance(0) / (distance(1) - distance(0));
  if (!(lever > 0 && lever < 3)) return {};
  // A corrector's solutions are no more exact than asked, and a parabola magnifies their errors.
  const bool bends = !model_.has_corrected() && past.size() > 2 && distance(2) / distance(1) > 1.2;
  const Index count = bends ? 3 : 2;
  Prediction prediction{Vector(count, 1.0), Vector(w_.size(), 0.0), {}, true};
  auto& [weights, blend, guess, is_complete] = prediction;
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j)
      weights[i] *= i == j ? 1 : distance(j) / (distance(j) - distance(i));
  }
  Vector values[3];
  for (Index i = 0; i < count; ++i) {
    values[i] = set_.spread(*past[i].point);
    is_complete &=
        count_nonzero(values[i]) == ssize(past[i].point->values) && !past[i].product.empty();
    structsparse::add(weights[i], values[i], blend);
  }
  // A variable that has just entered has a kink behind it, and only a line to go by.
  guess = blend;
  for (Index j = 0; j < ssize(guess); ++j) {
    if (bends && values[1][j] * values[2][j] == 0)
      guess[j] = w_[j] + lever * (w_[j] - values[1][j]);
    if (w_[j] == 0) guess[j] = 0;
  }
  penalty_->confine(w_, guess);
  return prediction;
}

/// Moves to the prediction, if that is better.
void RestrictedSolver::extrapolate(double alpha, std::span<const Past> past) {
  std::optional<Prediction> prediction = predict(alpha, past);
  if (!prediction) return;
  auto& [weights, blend, guess, is_complete] = *prediction;
  const Vector start = w_, start_intercepts(state_.intercepts().begin(), state_.intercepts().end());
  Vector intercepts(start_intercepts.size(), 0.0);
  for (Index i = 0; i < ssize(weights); ++i)
    structsparse::add(weights[i], past[i].point->intercepts, intercepts);
  const double before = objective(alpha);
  if (is_complete) {
    // The past products give the new one, but for the few variables that left the parabola.
    std::ranges::transform(guess, blend, blend.begin(), std::minus());
    set_.multiply(blend, product_, problem_.loss->is_quadratic() ? precision_ : step_precision());
    for (Index i = 0; i < ssize(weights); ++i)
      structsparse::add(weights[i], past[i].product, product_);
    w_ = guess;
    move_state(intercepts);
  } else {
    move_to(guess, intercepts);
  }
  if (!(objective(alpha) - state_.intercept_gain() <= before)) {
    move_to(start, start_intercepts);
  }
}

double RestrictedSolver::search_line(double alpha, View goal, int halvings) {
  const Vector start = w_, start_product(state_.product().begin(), state_.product().end());
  const Vector start_intercepts(state_.intercepts().begin(), state_.intercepts().end());
  const double before = objective(alpha);
  Vector change(start_product.size()), response(change.size());
  // A rough product serves for the step alone. An exact one also clears the rounding of past steps.
  const Precision precision = step_precision();
  Vector factors(goal.begin(), goal.end());
  if (precision == Precision::rough) structsparse::add(-1, start, factors);
  set_.multiply(factors, change, precision);
  if (precision == Precision::exact) structsparse::add(-1, start_product, change);
  // The intercepts take their own Newton step, less what the change in w does for them.
  state_.curvature().multiply(change, response);
  Vector intercept_change(state_.intercept_step().begin(), state_.intercept_step().end());
  structsparse::add(-1, state_.curvature().center(response), intercept_change);
  const double promise = std::min(
      alpha * penalty_->value(goal) + state_.value() - before - dot(change, state_.residual()),
      0.0);
  const double rounding = 32 * kEpsilon * (std::abs(before) + problem_.loss->cancellation());

  const auto move = [&](double length) {
    for (Index j = 0; j < ssize(w_); ++j) w_[j] = start[j] + length * (goal[j] - start[j]);
    Vector intercepts = start_intercepts;
    structsparse::add(length, intercept_change, intercepts);
    product_ = start_product;
    structsparse::add(length, change, product_);
    state_.move_to(product_, intercepts);
  };
  for (double length = 1; halvings-- >= 0; length /= 2) {
    poll_interrupt();
    move(length);
    if (objective(alpha) <= before + 0.01 * length * promise + rounding) {
      descents_.clear();
      return length;
    }
  }
  w_ = start;
  state_.move_to(start_product, start_intercepts);
  return 0;
}

/// A stored Hessian is kept until the extra steps that it causes have cost as much as a new one.
/// Meanwhile, extrapolation makes up for some of its error.
void RestrictedSolver::take_newton_steps(double alpha, double target) {
  Anderson anderson(6);
  double last_gap = kInfinity, earlier_gap = kInfinity;
  bool must_refresh = false;
  const bool is_tiny = problem_.is_tiny();
  const double slow_progress = problem_.outputs() == 1 ? kSlowProgress : kSlowProgressOfMany;
  int extra_steps = 0;
  for (int step = 0; step < kMaxNewtonSteps; ++step) {
    double gap = gap_estimate(alpha, target)(w_, descents()) + state_.intercept_gain();
    // The intercepts' step can push the dual point out of a bounded domain.
    if (const double scale = problem_.loss->largest_scale(state_.residual()); scale < 1) {
      gap += (1 - scale) * objective(alpha) +
             problem_.loss->mismatch(state_.predictor(), state_.residual(), scale);
    }
    if (step == 1) {
      contraction_ = gap / last_gap;
      unchecked_fits_ = 0;
    }
    // Free variables that separate the classes have no optimum, but the objective bounds the gap.
    if (objective(alpha) <= 1e-3 * target) return;
    // Steps on a tiny problem take microseconds, and a few more make the result independent of the
    // order of the rows and of their storage.
    if (gap <= target &&
        (!is_tiny || gap <= 1e-9 * target || (++extra_steps > 5 && gap > last_gap / 2)))
      return;
    if (step >= kFreshSteps) {
      staleness_cost_ +=
          2 * set_.cost() + 4 * square(set_.size()) + kEvaluationCost * ssize(product_);
    }
    const bool is_slow = step >= 2 && gap > slow_progress * earlier_gap;
    if (is_slow && step_precision() == Precision::rough) {
      set_precision(Precision::exact);
      recompute_product();
    }
    const bool is_fresh = must_refresh || is_tiny ||
                          model_.choice().refresh_cost() < kTrivialRefreshCost || is_slow ||
                          staleness_cost_ >= model_.choice().refresh_cost();
    if (is_fresh) {
      refresh_model();
      anderson.clear();
    }
    earlier_gap = std::exchange(last_gap, gap);

    Vector goal = w_, guess(w_.size());
    const double model_target = std::max(extra_steps > 0 ? 0 : target / 2,
                                         gap * (model_.choice().uses_gram() ? 1e-2 : 3e-2));
    model_.minimize(gap_estimate(alpha, target), model_target,
                    {state_.residual(), [this] { return descents(); }}, goal);
    anderson.record(w_, goal, model_.diagonal());
    if (anderson.extrapolate(guess)) {
      penalty_->confine(goal, guess);
      if (search_line(alpha, guess, 0) > 0) continue;
      anderson.clear();
    }
    const double length = search_line(alpha, goal, is_fresh ? 120 : 2);
    if (length == 0 && is_fresh) return;
    // The certificate checks the result anyway. If first steps have been gaining more than enough,
    // a check here is a pass over the working set for nothing.
    if (step == 0 && !is_tiny && length == 1 && gap * contraction_ <= target / 2 &&
        ++unchecked_fits_ <= 3) {
      return;
    }
    must_refresh = length < 1;
    if (is_fresh) state_.damping = std::clamp(state_.damping * (length < 1 ? 4 : 0.25), 1e-6, 1.0);
  }
}

void RestrictedSolver::minimize(double alpha, double target, std::span<const Past> past,
                                Index fits_left) {
  model_.prepare(w_, fits_left);
  if (!problem_.loss->is_quadratic()) {
    extrapolate(alpha, past);
    take_newton_steps(alpha, target);
    if (step_precision() == Precision::rough) recompute_product();
    return;
  }
  // A Newton step from the last solution is itself the best prediction. Other methods on a Gram
  // matrix reach theirs without touching the columns.
  const MethodChooser& choice = model_.choice();
  std::optional<Prediction> prediction;
  if (!choice.uses_gram()) extrapolate(alpha, past);
  if (choice.method() == Method::iterate_on_gram) prediction = predict(alpha, past);
  Vector goal = w_;
  model_.minimize(gap_estimate(alpha, target), target,
                  {state_.residual(), [this] { return descents(); },
                   prediction ? View(prediction->guess) : View()},
                  goal);
  w_ = std::move(goal);
  recompute_product();
  descents_.assign(model_.descents().begin(), model_.descents().end());
}

}  // namespace structsparse
