#include "solvers/model_solver.hpp"

#include <utility>

#include "base/interrupt.hpp"
#include "solvers/long_steps.hpp"
#include "solvers/radial_step.hpp"
#include "solvers/sweeps.hpp"

namespace structsparse {
namespace {

// Steps of FISTA between two looks at the gap, which costs about as much as a prox.
constexpr int kStepsPerCheck = 2;
constexpr double kFarFromTarget = 4;
// Well-conditioned problems end within this many steps, each cheaper than one of splitting.
constexpr double kLeastStepsBeforeSplitting = 150;
// Rounds without a smaller gap after which a method gives up.
constexpr int kPatience = 25;
// Long steps are given up after stalling this often.
constexpr int kMostLongStepStalls = 3;
// These few settle most of a squared norm's split, which saves a third of Newton's time at k near
// n.
constexpr int kStepsBeforeNewton = 4;

/// Tells when a sequence of gaps has stopped reaching new lows.
class StallWatch {
 public:
  explicit StallWatch(Index patience) : patience_(patience) {}

  bool has_stalled(double gap) {
    ++rounds_;
    if (gap < 0.99 * lowest_) {
      lowest_ = gap;
      last_progress_ = rounds_;
    }
    return rounds_ > 2 * last_progress_ + patience_;
  }

 private:
  Index patience_;
  double lowest_ = kInfinity;
  Index rounds_ = 0;
  Index last_progress_ = 0;
};

/// A quadratic model for FISTA. A point's image is the negative gradient there.
class SmoothModel final : public Smooth {
 public:
  SmoothModel(Quadratic& model, View origin, std::function<bool(View, View)> is_solved)
      : model_(model),
        origin_(origin.begin(), origin.end()),
        all_(index_range(0, ssize(origin))),
        origin_descents_(origin.size()),
        is_solved_(std::move(is_solved)) {
    model.descents(origin_descents_);
  }

  Vector image(View w) override {
    Vector result(w.size());
    std::ranges::transform(w, origin_, result.begin(), std::minus());
    model_.probe(result);
    model_.curvature_along(all_, result);
    std::ranges::transform(origin_descents_, result, result.begin(), std::minus());
    return result;
  }

  void descent(View image, Span out) override { copy(image, out); }

  double bend(View step, View from_image, View to_image) override {
    double total = 0;
    for (Index j = 0; j < ssize(step); ++j) total += step[j] * (from_image[j] - to_image[j]);
    return total;
  }

  bool is_solved(View w, View image) override { return is_solved_(w, image); }

 private:
  Quadratic& model_;
  Vector origin_;
  Indices all_;
  Vector origin_descents_;
  std::function<bool(View, View)> is_solved_;
};

}  // namespace

ModelSolver::ModelSolver(const WorkingSet& set)
    : set_(set),
      hessian_(set),
      gram_(hessian_),
      columns_(hessian_),
      shared_(hessian_),
      sample_system_(hessian_),
      fista_(kStepsPerCheck),
      splitting_(hessian_),
      chooser_(set) {}

void ModelSolver::set_penalty(const Penalty& penalty) {
  penalty_ = &penalty;
  sweeper_ = penalty.make_sweeper();
  splitting_.forget();
}

void ModelSolver::keep(IndexView places) {
  sample_system_.keep(places);
  newton_.keep(places, set_.size());
  gram_.keep(places);
  hessian_.keep(places);
}

void ModelSolver::refresh(const Curvature& curvature) {
  hessian_.freeze(curvature);
  gram_.forget();
  splitting_.forget();
  newton_.forget();
  sample_system_.forget();
  if (sweeper_) sweeper_->forget();
}

View ModelSolver::diagonal() {
  hessian_.extend();
  return hessian_.diagonal();
}

void ModelSolver::prepare(View w, Index fits_left) {
  chooser_.start_alpha(fits_left);
  choose_method(w);
}

bool ModelSolver::choose_method(View w) {
  Expansion expansion;
  is_smooth_ = sweeper_ && penalty_->expand(w, expansion);
  return chooser_.choose(is_smooth_ ? &expansion : nullptr, count_nonzero(w),
                         {gram_.size(), sample_system_.is_ready()});
}

bool ModelSolver::count_sweeps(double sweeps, View w) {
  if ((steps_left_ -= sweeps) <= 0) return true;
  const bool was_proximal = chooser_.prefers_proximal_steps();
  return chooser_.count_iterations(sweeps) &&
         (choose_method(w) || was_proximal != chooser_.prefers_proximal_steps());
}

bool ModelSolver::iterates_by_prox() const {
  // A sweep on remote columns would take a round trip for each.
  return !sweeper_ || (set_.is_remote() && !chooser_.uses_gram()) ||
         (chooser_.prefers_proximal_steps() && chooser_.method() != Method::newton_on_gram);
}

double ModelSolver::steps_before_splitting() const {
  if (is_smooth_) return kInfinity;
  const double steps =
      splitting_.setup_cost() / (2 * set_.cost() + 4 * kVisitCost * set_.size() + 1);
  return has_split_ && steps < kLeastStepsBeforeSplitting
             ? 0
             : std::max(steps, kLeastStepsBeforeSplitting);
}

bool ModelSolver::is_solved(Quadratic& model, const GapEstimate& gap, double target, View w) {
  model.descents(descents_);
  last_gap_ = gap(w, descents_);
  return last_gap_ <= target;
}

ModelSolver::Outcome ModelSolver::run_sweeps(Quadratic& model, const GapEstimate& gap,
                                             double target, Span w) {
  Vector costs(w.size(), ssize(w));
  for (Index j = 0; j < ssize(w) && !chooser_.uses_gram(); ++j)
    costs[j] = set_.columns(set_.output(j)).cost(set_.slot(j));
  RadialStep radial(model);
  SharedNewton shared_newton(shared_);
  Corrector& corrector = &model == &shared_ ? static_cast<Corrector&>(shared_newton) : radial;
  Sweeps sweeps(model, *penalty_, *sweeper_, corrector, gap, costs, w);
  StallWatch watch(kPatience * Sweeps::kCycle);
  while (true) {
    poll_interrupt();
    const double work = sweeps.advance();
    has_corrected_ = sweeps.has_just_corrected() && &corrector == &radial;
    // The gap costs half a sweep on columns, so it waits until the trend says that it will do.
    if (chooser_.uses_gram() || sweeps.has_just_corrected() || !(sweeps.expected_gap() > target)) {
      if (is_solved(model, gap, target, w)) return Outcome::solved;
      sweeps.visit_all_next();
    }
    if (count_sweeps(work, w)) return Outcome::switched;
    if (watch.has_stalled(sweeps.expected_gap())) return Outcome::stalled;
  }
}

ModelSolver::Outcome ModelSolver::run_newton(const GapEstimate& gap, double target, Span w) {
  if (chooser_.has_restless_split()) {
    LongSteps steps(gram_, gap, target, w);
    for (int count = 0; count < kStepsBeforeNewton && !steps.is_solved() && steps.advance();
         ++count) {
    }
    steps.finish(w, descents_);
    if (steps.is_solved()) return Outcome::solved;
  }
  StallWatch watch(kPatience);
  for (int round = 1;; ++round) {
    poll_interrupt();
    const double work = newton_.work();
    const bool is_optimal_on_support = newton_.step(gram_, *penalty_, gap.alpha, w);
    chooser_.count_newton_work(newton_.work() - work + (1.5 * count_nonzero(w) + 300) * ssize(w));
    if (is_solved(gram_, gap, target, w)) return Outcome::solved;
    if (watch.has_stalled(last_gap_)) return Outcome::stalled;
    Mask chosen(w.size());
    for (Index j = 0; j < ssize(w); ++j) chosen[j] = w[j] == 0 || !is_optimal_on_support;
    sweeper_->sweep(gram_, gap.alpha, chosen, w, descents_);
    if (is_solved(gram_, gap, target, w)) return Outcome::solved;
    if (count_nonzero(w) > 2 * set_.problem().rows() && choose_method(w)) return Outcome::switched;
  }
}

ModelSolver::Outcome ModelSolver::run_long_steps(Quadratic& model, const GapEstimate& gap,
                                                 double target, Span w) {
  if (long_step_stalls_ == kMostLongStepStalls) return Outcome::stalled;
  LongSteps steps(model, gap, target, w);
  StallWatch watch(kPatience);
  bool has_switched = false;
  while (!steps.is_solved() && !has_switched && steps.advance() &&
         !watch.has_stalled(steps.distance())) {
    has_switched = count_sweeps(1, steps.point());
  }
  steps.finish(w, descents_);
  if (steps.is_solved()) return Outcome::solved;
  long_step_stalls_ += !has_switched;
  return has_switched ? Outcome::switched : Outcome::stalled;
}

ModelSolver::Outcome ModelSolver::run_fista(Quadratic& model, const GapEstimate& gap, double target,
                                            Span w) {
  const bool is_first_choice = iterates_by_prox();
  Outcome outcome = Outcome::stalled;
  StallWatch watch(5 * kPatience);
  double found = kInfinity;
  bool is_far = false;
  SmoothModel smooth(model, w, [&](View point, View descents) {
    copy(descents, descents_);
    // Far from the target, every other look is enough.
    const bool looks = !std::exchange(is_far, false);
    if (looks) {
      found = gap(point, descents);
      is_far = found > kFarFromTarget * target;
    }
    if (found <= target) outcome = Outcome::solved;
    if (found > target && is_first_choice && count_sweeps(kStepsPerCheck, point)) {
      outcome = Outcome::switched;
    }
    return outcome != Outcome::stalled || watch.has_stalled(found);
  });
  fista_.minimize(smooth, *penalty_, gap.alpha, std::numeric_limits<Index>::max(), w);
  return outcome;
}

Quadratic& ModelSolver::start_model(const Anchor& anchor) {
  if (chooser_.uses_gram()) {
    gram_.start(anchor.descents());
    return gram_;
  }
  if (chooser_.method() == Method::iterate_on_shared) {
    shared_.start(anchor.residual, anchor.descents);
    return shared_;
  }
  columns_.start(anchor.residual, steps_left_ > 0 ? precision_ : Precision::exact);
  return columns_;
}

void ModelSolver::minimize(const GapEstimate& gap, double target, const Anchor& anchor, Span w) {
  const Vector origin(w.begin(), w.end());
  hessian_.extend();
  steps_left_ = steps_before_splitting();
  View guess = anchor.guess;
  for (Outcome outcome = Outcome::switched; outcome == Outcome::switched;) {
    descents_.clear();
    has_corrected_ = false;
    if (chooser_.method() == Method::sample_space) {
      if (minimize_in_sample_space(hessian_, sample_system_, gap, target, origin, anchor.residual,
                                   precision_, first_proximal_length_, w))
        return;
      chooser_.ban_sample_space();
      choose_method(w);
      continue;
    }
    Quadratic& model = start_model(anchor);
    Vector moved(w.begin(), w.end());
    add(-1, origin, moved);
    if (count_nonzero(moved) > 0) {
      model.probe(moved);
      model.advance(1);
    }
    if (!guess.empty()) descend(model, *penalty_, gap.alpha, std::exchange(guess, {}), 0, w);
    if (steps_left_ <= 0) {
      SmoothModel smooth(model, w, nullptr);
      if ((has_split_ = splitting_.minimize(smooth, gap, target, w))) return;
      steps_left_ = kInfinity;
      continue;
    }
    descents_.resize(w.size());
    outcome = iterates_by_prox()                            ? run_long_steps(model, gap, target, w)
              : chooser_.method() == Method::newton_on_gram ? run_newton(gap, target, w)
                                                            : run_sweeps(model, gap, target, w);
    // Block updates can be trapped where the penalty is not separable. Proximal steps cannot.
    if (outcome == Outcome::stalled) outcome = run_fista(model, gap, target, w);
    if (outcome == Outcome::stalled && steps_left_ < kInfinity) {
      steps_left_ = 0;
      outcome = Outcome::switched;
    }
  }
}

}  // namespace structsparse
