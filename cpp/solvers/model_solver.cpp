#include "solvers/model_solver.hpp"

#include <utility>

#include "base/blas.hpp"
#include "base/interrupt.hpp"
#include "solvers/anderson.hpp"
#include "solvers/newton_cg.hpp"
#include "solvers/tune.hpp"

namespace structsparse {
namespace {

// A square matrix of this side takes 200 MB.
constexpr Index kMaxMatrixSide = 5000;
// Multiply-adds that a Cholesky factorisation does in the time of one in a sweep.
constexpr double kCholeskySpeedup = 3;
// Sweeps for one alpha on a well-conditioned problem.
constexpr double kFirstExpectedSweeps = 8;
const int kSweepsPerExtrapolation = TUNE("AND", 5);
// Extrapolations in one solve after which conjugate gradients join in.
constexpr int kCyclesBeforeCg = 8;
// Rounds without a smaller gap after which a method gives up.
constexpr int kPatience = 25;

/// Tells when a sequence of gaps has stopped reaching new lows.
class StallWatch {
 public:
  bool has_stalled(double gap) {
    ++rounds_;
    if (gap < 0.99 * lowest_) {
      lowest_ = gap;
      last_progress_ = rounds_;
    }
    return rounds_ > 2 * last_progress_ + kPatience;
  }

 private:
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
      sample_system_(hessian_),
      expected_sweeps_(kFirstExpectedSweeps), cycles_before_cg_(kCyclesBeforeCg) {}

void ModelSolver::set_penalty(const Penalty& penalty) {
  penalty_ = &penalty;
  sweeper_ = penalty.make_sweeper();
}

void ModelSolver::keep(IndexView places) {
  sample_system_.keep(places);
  newton_.keep(places, set_.size());
  gram_.keep(places);
  hessian_.keep(places);
}

void ModelSolver::refresh(const Curvature& curvature) {
  STAT("refresh", 1);
  hessian_.freeze(curvature);
  gram_.forget();
  newton_.forget();
  sample_system_.forget();
  if (sweeper_) sweeper_->forget();
}

View ModelSolver::diagonal() {
  hessian_.extend();
  return hessian_.diagonal();
}

void ModelSolver::prepare(View w, Index fits_left) {
  if (sweeps_ > 0 && method_ <= Method::gram_sweeps) {
    expected_sweeps_ = std::max((expected_sweeps_ + sweeps_) / 2, 2.0);
  }
  sweeps_ = 0;
  fits_left_ = fits_left;
  choose_method(w);
}

double ModelSolver::gram_cost(Index stored) const {
  // With several outputs, variables share columns.
  const double columns = std::max<Index>(set_.columns().size(), 1);
  return set_.columns().gram_cost() * (square(set_.size()) - square(stored)) / square(columns);
}

double ModelSolver::refresh_cost() const {
  return uses_gram() ? gram_cost(0) + std::pow(set_.size(), 3) / (20 * kCholeskySpeedup) : 0;
}

bool ModelSolver::choose_method(View w) {
  const Problem& problem = set_.problem();
  const bool is_quadratic = problem.loss->is_quadratic();
  Expansion expansion;
  const bool is_smooth = sweeper_ && penalty_->expand(w, expansion);
  const double size = set_.size(), n = problem.rows();
  const double support = std::max<double>(count_nonzero(w), size / 4);
  const double ridges = count_nonzero(expansion.diagonal);
  const bool has_many_terms = ssize(expansion.terms) > Newton::kMaxSeparateTerms;
  // What is built once serves the next few alphas too.
  const double sharing = std::min<Index>(fits_left_, 8);

  double costs[4] = {expected_sweeps_ * set_.cost() * (problem.loss->is_shift_invariant() ? 4 : 2),
                     kInfinity, kInfinity, kInfinity};
  if (size <= kMaxMatrixSide) {
    const double gram = is_quadratic ? gram_cost(gram_.size()) / sharing
                                     : gram_cost(0) * TUNE("GLMGRAM", 0.12);
    const double factorings = has_many_terms ? 4 : ridges > support / 4 ? 0.6 : 0.15;
    costs[1] = gram + expected_sweeps_ * support * size * 1.5;
    if (is_smooth) {
      costs[2] = gram + 8 * support * size +
                 factorings * std::pow(support, 3) / (6 * kCholeskySpeedup);
    }
  }
  if (is_smooth && ridges > 0 && !has_many_terms && support > TUNE("SSN",1) * n && n <= kMaxMatrixSide / 2 &&
      problem.outputs() == 1 && !sample_space_failed_) {
    const double products = sample_system_.is_ready() ? 0 : n * n * support / (2 * blas::kProductSpeedup);
    costs[3] = products / sharing +
               TUNE("SSCOST", 8) * (is_quadratic ? 1 : 2) * (std::pow(n, 3) / (6 * kCholeskySpeedup) + 4 * n * n + 3 * set_.cost());
  }
  // On a small set the differences are lost in overheads, and Newton steps have no bad case.
  if (costs[2] < 3e5) costs[2] = 0;
  auto best = static_cast<Method>(std::ranges::min_element(costs) - costs);
  if (TUNE("METHOD", -1) >= 0 && costs[int(TUNE("METHOD", -1))] < kInfinity) best = Method(int(TUNE("METHOD", -1)));
  return std::exchange(method_, best) != best;
}

bool ModelSolver::count_sweeps(double sweeps, View w) {
  STAT(uses_gram() ? "gram_sweeps" : "sweeps", sweeps);
  sweeps_ += sweeps;
  if (sweeps_ <= 1.5 * expected_sweeps_) return false;
  expected_sweeps_ = 1.5 * sweeps_;
  return choose_method(w);
}

bool ModelSolver::is_solved(Quadratic& model, const GapEstimate& gap, double target, View w) {
  model.descents(descents_);
  last_gap_ = gap(w, descents_);
  return last_gap_ <= target;
}

ModelSolver::Outcome ModelSolver::run_sweeps(Quadratic& model, const GapEstimate& gap,
                                             double target, Span w) {
  Anderson anderson(kSweepsPerExtrapolation);
  StallWatch watch;
  Vector before(w.size()), seen(w.size()), guess(w.size());
  double previous = kInfinity, mark_gap = kInfinity, mark_sweeps = sweeps_, plain_rate = 0;
  int next_cg = cycles_before_cg_;
  bool follows_cg = false;
  for (int cycle = 1;; ++cycle) {
    anderson.clear();
    Visit visit = Visit::support;
    for (int sweep = 0; sweep < kSweepsPerExtrapolation; ++sweep) {
      poll_interrupt();
      copy(w, before);
      sweeper_->sweep(model, gap.alpha, sweep == 0 || TUNE("ALL",0) ? Visit::all : std::exchange(visit, Visit::support), w, seen);
      anderson.record(before, w, model.diagonal());
      // The gradients met on the way give the gap before the sweep for free. The one after it
      // costs half a sweep on columns, so it waits until the trend says that it will do.
      const double estimate = std::abs(gap(before, seen));
      const double rate = previous < kInfinity ? std::min(estimate / previous, 1.0) : 0.3;
      previous = estimate;
      if (count_sweeps(1, w)) return Outcome::switched;
      if (uses_gram() || !(estimate * rate > target)) {
        STAT("checks", 1);
        if (is_solved(model, gap, target, w)) return Outcome::solved;
        visit = Visit::all;
      }
    }
    const double cycle_gap = previous;
    if (watch.has_stalled(cycle_gap)) return Outcome::stalled;
    if (anderson.extrapolate(guess)) {
      penalty_->confine(w, guess);
      if (descend(model, *penalty_, gap.alpha, guess, 3, w) > 0) { STAT("anderson_ok", 1); previous = kInfinity; } else STAT("anderson_no", 1);
    }
    // Conjugate gradients go on for as long as they beat the rate that sweeps had without them.
    const double rate = std::log(cycle_gap / mark_gap) / (sweeps_ - mark_sweeps);
    if (follows_cg && !(rate < plain_rate)) next_cg = cycles_before_cg_ = std::min(2 * cycle, 1000);
    if (follows_cg && rate < plain_rate) cycles_before_cg_ = kCyclesBeforeCg;
    if (!follows_cg) plain_rate = rate;
    if (follows_cg || cycle >= next_cg || cycle == next_cg / 2) {
      mark_gap = cycle_gap;
      mark_sweeps = sweeps_;
    }
    follows_cg = cycle >= next_cg;
    if (follows_cg) {
      const int iterations = std::clamp(3 * cycle, 20, 200);
      STAT("cg", iterations);
      newton_cg_step(model, *penalty_, gap.alpha, iterations, w);
      previous = kInfinity;
      if (count_sweeps(iterations, w)) return Outcome::switched;
    }
  }
}

ModelSolver::Outcome ModelSolver::run_newton(const GapEstimate& gap, double target, Span w) {
  StallWatch watch;
  for (int round = 1;; ++round) {
    poll_interrupt();
    STAT("newton", 1);
    const bool is_optimal_on_support = newton_.step(gram_, *penalty_, gap.alpha, w);
    if (is_solved(gram_, gap, target, w)) return Outcome::solved;
    if (watch.has_stalled(last_gap_)) return Outcome::stalled;
    sweeper_->sweep(gram_, gap.alpha, is_optimal_on_support ? Visit::zeros : Visit::all, w, descents_);
    if (is_solved(gram_, gap, target, w)) return Outcome::solved;
    if (count_nonzero(w) > 2 * set_.problem().rows() && choose_method(w)) return Outcome::switched;
  }
}

ModelSolver::Outcome ModelSolver::run_fista(Quadratic& model, const GapEstimate& gap, double target,
                                            Span w) {
  Outcome outcome = Outcome::stalled;
  StallWatch watch;
  SmoothModel smooth(model, w, [&](View point, View descents) {
    copy(descents, descents_);
    const double found = gap(point, descents);
    if (found <= target) outcome = Outcome::solved;
    if (found > target && !sweeper_ && count_sweeps(Fista::kStepsPerRound, point)) {
      outcome = Outcome::switched;
    }
    return outcome != Outcome::stalled || watch.has_stalled(found);
  });
  STAT("fista", 1);
  fista_.minimize(smooth, *penalty_, gap.alpha, std::numeric_limits<Index>::max(), w);
  return outcome;
}

void ModelSolver::minimize(const GapEstimate& gap, double target, const Anchor& anchor, Span w) {
  const Vector origin(w.begin(), w.end());
  hessian_.extend();
  for (Outcome outcome = Outcome::switched; outcome == Outcome::switched;) {
    STAT(std::string("method") + char('0' + int(method_)), 1);
    descents_.clear();
    if (method_ == Method::sample_space) {
      if (minimize_in_sample_space(hessian_, sample_system_, gap, target, origin, anchor.residual, w)) return;
      sample_space_failed_ = true;
      choose_method(w);
      continue;
    }
    uses_gram() ? gram_.start(anchor.descents()) : columns_.start(anchor.residual);
    Quadratic& model = uses_gram() ? static_cast<Quadratic&>(gram_) : columns_;
    Vector moved(w.begin(), w.end());
    add(-1, origin, moved);
    if (count_nonzero(moved) > 0) {
      model.probe(moved);
      model.advance(1);
    }
    descents_.resize(w.size());
    outcome = !sweeper_                        ? Outcome::stalled
              : method_ == Method::gram_newton ? run_newton(gap, target, w)
                                               : run_sweeps(model, gap, target, w);
    // Block updates can be trapped where the penalty is not separable. Proximal steps cannot.
    if (outcome == Outcome::stalled) outcome = run_fista(model, gap, target, w);
  }
}

}  // namespace structsparse
