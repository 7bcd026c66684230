#include "solvers/path.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "solvers/compression.hpp"
#include "solvers/full_problem.hpp"

namespace structsparse {
namespace {

// The least gap that is asked for, relative to the terms that it is computed from.
constexpr double kRoundingFloor = 200 * kEpsilon;
// A gap of this share of the null objective can be reached with columns in single precision.
constexpr double kLeastRoughGap = 2e-7;
// A dual point is scaled by the gradient's error over alpha, so the penalty must be this share of
// the terms that single precision rounds.
constexpr double kLeastRoughPenalty = 1e-4;
// The fewest variables that a round may add. It may always double the support.
constexpr Index kLeastGrowth = 64;
// A batch of over four alphas saves a pass, which is worth this many variables.
constexpr Index kLongBatchGrowth = 4 * kLeastGrowth;
// A round on a remote matrix is dear, so it may add this many times the support.
constexpr Index kRemoteGrowth = 2;
// With many outputs, the correlations of one batch of alphas take at most about 80 MB.
constexpr Index kBatchNumbers = 10'000'000;
// Rounds that add no variable and shrink no gap, after which an alpha is given up.
constexpr int kMaxIdleRounds = 4;
// Solutions that predict the next one.
constexpr Index kHistory = 3;

/// The variables whose columns come from a remote matrix in the time of one round, or 0.
Index count_per_round(const Problem& problem) {
  if (!problem.design().storage().is_remote()) return 0;
  // Measured: an entry that travels takes as long as a hundred in a pass, and two round trips as
  // long as two million that travel. Beyond a thousand, the solver's own time takes over.
  const Index columns = problem.width() / 100 + 2'000'000 / (problem.rows() + 1);
  return std::clamp<Index>(columns, 8, 1000) * problem.outputs();
}

}  // namespace

PathSolver::PathSolver(Problem problem, PathOptions options)
    : problem_(std::move(problem)),
      options_(options),
      engine_(std::make_unique<Engine>(problem_)),
      forecast_(problem_.penalty->degree(),
                count_per_round(problem_) / (options.expected_fits > 1 ? 3 : 8)),
      dense_(problem_.variables(), 0.0) {
  require(std::isfinite(engine_->solver.state().value()),
          "The loss overflows at the null model: check y and offset");
  intercept_only_objective_ = engine_->solver.state().value();
  compress_if_cheaper(engine_->solver.set().size());
  RestrictedSolver& solver = engine_->solver;
  if (solver.has_free_variables()) solver.minimize(1, 1e-11 * intercept_only_objective_, {}, 1);
  null_objective_ = std::max(solver.state().value(), 0.0);
}

void PathSolver::compress_if_cheaper(Index working_set_size) {
  if (options_.use_fista || engine_->problem.designs != problem_.designs ||
      !should_compress(problem_, working_set_size, options_.expected_fits)) {
    return;
  }
  Point point = engine_->solver.point();
  const Indices variables(engine_->solver.set().variables().begin(),
                          engine_->solver.set().variables().end());
  engine_ = std::make_unique<Engine>(compress(problem_));
  engine_->solver.add(variables);
  engine_->solver.move_to(point);
  start_.reset();
  for (Trial& trial : trials_) trial.product = Vector();
}

double PathSolver::allowed_gap() {
  const double size = std::abs(intercept_only_objective_) + problem_.loss->cancellation();
  const double rounding = size + engine_->solver.gross_predictor() * std::sqrt(2 * size);
  return std::max(options_.tolerance * null_objective_, kRoundingFloor * rounding);
}

Evidence PathSolver::collect(const Point& point, bool as_unpenalized) {
  const RestrictedSolver& solver = engine_->solver;
  return engine_->certifier.collect(solver.state(), point, solver.penalty_value(), as_unpenalized);
}

template <class Use>
auto PathSolver::with_dense(const Point& point, Use use) {
  put(point.values, point.variables, dense_);
  auto result = use(View(dense_));
  for (const Index variable : point.variables) dense_[variable] = 0;
  return result;
}

Vector PathSolver::scores_at(const Point& point, View correlations, double alpha) {
  return with_dense(point, [&](View w) {
    Vector scores(w.size());
    problem_.penalty->score(correlations, alpha, w, scores);
    return scores;
  });
}

const PathSolver::Start& PathSolver::start(double alpha) {
  if (!start_ || start_->evidence.is_unpenalized != (alpha == 0)) {
    start_ = {collect(engine_->solver.point(), alpha == 0), Vector(problem_.variables())};
    engine_->problem.correlate(start_->evidence.dual, start_->correlations);
  }
  return *start_;
}

double PathSolver::reference_alpha() {
  const double size = std::abs(intercept_only_objective_) + problem_.loss->cancellation();
  if (null_objective_ <= kRoundingFloor * size) return 0;
  const Penalty& penalty = *problem_.penalty;
  Vector direction = start(1).correlations;
  if (penalty.degree() == 1) return penalty.alpha_max(direction);

  // Under a very strong penalty, the solution lies along the prox of the gradient.
  for (const Index variable : problem_.free_variables(1)) direction[variable] = 0;
  penalty.prox(direction, 1e8, direction);
  scale(unit_scale(max_magnitude(direction)), direction);
  const double value = penalty.value(direction);
  if (value == 0) return 0;
  const Curvature& curvature = engine_->solver.state().curvature();
  Vector product(curvature.values().size(), 0.0), response(product.size());
  engine_->problem.add_product(direction, product);
  curvature.multiply(product, response);
  curvature.center(response);
  return std::max(dot(product, response), 0.0) / (2 * value);
}

void PathSolver::start_from(Point point, double alpha) {
  point = from_user_units(problem_, std::move(point));
  if (!engine_->problem.has_intercept) fill(point.intercepts, 0);
  // A prox with no step moves the point into the penalty's domain.
  Vector w = with_dense(point, [](View dense) { return Vector(dense.begin(), dense.end()); });
  problem_.penalty->prox(w, 0, w);
  RestrictedSolver& solver = engine_->solver;
  const Point null_point = solver.point();
  solver.move_to(make_point(index_range(0, ssize(w)), w, point.intercepts));
  if (!(solver.state().value() + alpha * solver.penalty_value() <= null_objective_)) {
    solver.move_to(null_point);
  }
  start_.reset();
}

void PathSolver::accept_start_while_optimal() {
  const Point point = engine_->solver.point();
  for (; next_ < ssize(trials_) && !has_moved_; ++next_) {
    Trial& trial = trials_[next_];
    const Start& found = start(trial.alpha);
    trial.rounds = 1;
    trial.allowed_gap = allowed_gap();
    trial.gap = with_dense(point, [&](View w) {
      return engine_->certifier.gap(found.evidence, found.correlations, w, trial.alpha);
    });
    if (trial.gap > trial.allowed_gap) {
      forecast_.observe(trial.alpha, scores_at(point, found.correlations, trial.alpha));
      has_moved_ = true;
      start_.reset();
      return;
    }
    trial.point = point;
    current_ = next_;
  }
}

Index PathSolver::growth(Index alphas) const {
  const Index least = kLeastGrowth * (1 + problem_.outputs() / 4);
  const Index support = count_nonzero(engine_->solver.values());
  if (!engine_->problem.design().storage().is_remote()) {
    return std::max({least, support, alphas > 4 ? kLongBatchGrowth : 0});
  }
  return std::max({least, count_per_round(problem_) / (options_.expected_fits > 1 ? 1 : 2),
                   kRemoteGrowth * support});
}

/// Tops the batch up with the alphas that the forecast can see without doubling the support.
void PathSolver::fill_batch() {
  const RestrictedSolver& solver = engine_->solver;
  const Storage& storage = engine_->problem.design().storage();
  const Index vectors = storage.vectors_per_pass();
  const Index room = kBatchNumbers / (problem_.variables() + problem_.loss->size());
  const Index reach =
      problem_.outputs() == 1 ? vectors : std::min(room, storage.is_remote() ? vectors : 4);
  Index count = std::min(std::max<Index>(reach, 1) - ssize(batch_), ssize(trials_) - next_);
  const Index least = batch_.empty() ? 1 : 0;
  for (; count > least; count = count > 4 ? (count - 1) / 4 * 4 : count / 2) {
    const double alpha = trials_[next_ + count - 1].alpha;
    const double entering = alpha > 0 ? forecast_.count_entering(solver.set(), alpha) : kInfinity;
    if (entering <= (count > 4 && !storage.is_remote() ? kLongBatchGrowth : growth(count))) break;
  }
  for (; count > 0; --count) batch_.push_back(next_++);
}

/// True if the set is known to lack variables.
bool PathSolver::update_working_set() {
  if (problem_.penalty->is_dense()) return false;
  const Trial& last = trials_[batch_.back()];
  if (last.alpha == 0 || problem_.is_tiny()) {
    engine_->solver.add(problem_.free_variables(0));
    return false;
  }
  // A penalty of degree 2 starts with many variables, and its scores name exactly those.
  const bool is_first_step =
      problem_.penalty->degree() == 2 && engine_->solver.penalty_value() == 0;
  const Index limit = is_first_step ? problem_.variables() : growth(ssize(batch_));
  // Points that are to be resumed need their variables.
  Vector needed(engine_->solver.values().begin(), engine_->solver.values().end());
  for (const Index i : batch_) {
    if (!trials_[i].point) continue;
    const Vector own = engine_->solver.set().spread(*trials_[i].point);
    for (Index j = 0; j < ssize(own); ++j) needed[j] = own[j] != 0 ? own[j] : needed[j];
  }
  const Forecast::Plan plan = forecast_.plan(engine_->solver.set(), needed, last.alpha, limit);
  compress_if_cheaper(ssize(plan.kept) + ssize(plan.added));

  RestrictedSolver& solver = engine_->solver;
  // Retries keep what the set has gained, or the same variables could leave and enter for ever.
  const bool may_shrink = plan.is_cramped || std::ranges::all_of(batch_, [&](Index i) {
                            return !trials_[i].point || (i == current_ && trials_[i].rounds < 20);
                          });
  if (may_shrink && ssize(plan.kept) < solver.set().size()) {
    solver.keep(plan.kept);
  }
  solver.add(plan.added);
  return plan.is_partial;
}

void PathSolver::solve_on_working_set(Index index, bool is_partial) {
  RestrictedSolver& solver = engine_->solver;
  Trial& trial = trials_[index];
  const Index origin = trial.point ? index : index - 1;
  if (origin != current_) solver.move_to(*trials_[origin].point);
  std::vector<RestrictedSolver::Past> past;
  for (Index i = index - 1; !trial.point && i >= std::max<Index>(index - kHistory, 0); --i) {
    past.push_back({trials_[i].alpha, &*trials_[i].point, trials_[i].product});
  }
  double target = trial.strictness * allowed_gap();
  // Precision is wasted on a set that is still growing fast.
  if (is_partial) target = std::max(target, 1e-3 * std::min(trial.gap, null_objective_));
  const bool may_be_rough = trial.loose_rounds == 0 && target > kLeastRoughGap * null_objective_ &&
                            trial.alpha * solver.penalty_value() >=
                                kLeastRoughPenalty * solver.gross_predictor() *
                                    std::sqrt(2 * std::max(solver.state().value(), 0.0));
  solver.set_precision(may_be_rough ? Precision::rough : Precision::exact);
  solver.minimize(trial.alpha, target, past,
                  std::max<Index>(options_.expected_fits - fits_done_, 1));
  fits_done_ += !trial.point;
  current_ = index;
  trial.point = solver.point();
  trial.product.assign(solver.state().product().begin(), solver.state().product().end());
  if (index >= kHistory) trials_[index - kHistory].product = Vector();
  trial.allowed_gap = allowed_gap();
  // An alpha can be too small for the usual dual point, so retries alternate between the two kinds.
  const bool tries_unpenalized =
      trial.loose_rounds % 2 == 1 &&
      engine_->certifier.may_ignore(trial.alpha * solver.penalty_value(), trial.allowed_gap);
  trial.evidence = collect(*trial.point, trial.alpha == 0 || tries_unpenalized);
}

void PathSolver::certify_batch() {
  Vector duals;
  for (const Index i : batch_) {
    duals.insert(duals.end(), trials_[i].evidence.dual.begin(), trials_[i].evidence.dual.end());
  }
  Vector all_correlations(problem_.variables() * batch_.size());
  engine_->problem.correlate(duals, all_correlations);

  Indices failed;
  bool has_missed = false;
  for (Index b = 0; b < ssize(batch_); ++b) {
    poll_interrupt();
    Trial& trial = trials_[batch_[b]];
    const View correlations = as_const_block(all_correlations, ssize(batch_)).column(b);
    const double last_gap =
        std::exchange(trial.gap, with_dense(*trial.point, [&](View w) {
                        return engine_->certifier.gap(trial.evidence, correlations, w, trial.alpha);
                      }));
    trial.evidence = {};
    ++trial.rounds;
    const bool is_certified = trial.gap <= trial.allowed_gap, is_furthest = batch_[b] == next_ - 1;
    if (is_certified && !is_furthest) continue;

    Vector scores = scores_at(*trial.point, correlations, trial.alpha);
    if (is_furthest) forecast_.observe(trial.alpha, scores);
    if (is_certified) continue;
    forecast_.observe_failure(scores);
    for (const Index variable : engine_->solver.set().variables()) scores[variable] = 0;
    if (max_magnitude(scores) > 1 && trial.alpha > 0) {
      has_missed = true;
    } else {
      ++trial.loose_rounds;
      const bool is_idle = !(trial.gap < 0.9 * last_gap);
      trial.idle_rounds = is_idle ? trial.idle_rounds + 1 : 0;
      trial.strictness *=
          is_idle ? 0.01 : std::clamp(0.5 * trial.allowed_gap / trial.gap, 0.01, 0.3);
    }
    if (trial.rounds <= options_.max_rounds && trial.idle_rounds < kMaxIdleRounds) {
      failed.push_back(batch_[b]);
    }
  }
  if (batch_.size() > 1 || !has_missed) forecast_.learn(has_missed);
  batch_ = failed;
}

void PathSolver::solve_by_fista() {
  Point point = next_ > 0 ? *trials_[next_ - 1].point : engine_->solver.point();
  for (; next_ < ssize(trials_); ++next_) {
    Trial& trial = trials_[next_];
    trial.allowed_gap = allowed_gap();
    FullProblem smooth(problem_, engine_->certifier, trial.alpha, trial.allowed_gap);
    Vector w = with_dense(point, [](View dense) { return Vector(dense.begin(), dense.end()); });
    trial.rounds = fista_.minimize(smooth, *problem_.penalty, trial.alpha, options_.max_rounds, w);
    if (smooth.gap() > trial.allowed_gap) smooth.is_solved(w, smooth.image(w));
    trial.gap = smooth.gap();
    trial.point = point = smooth.point();
  }
}

std::vector<Fit> PathSolver::solve(View alphas) {
  const Index first = ssize(trials_);
  for (const double alpha : alphas) {
    require(alpha >= 0 && alpha < kInfinity, "alpha must be finite and non-negative, not ", alpha);
    trials_.emplace_back().alpha = alpha;
  }
  options_.use_fista ? solve_by_fista() : accept_start_while_optimal();
  while (next_ < ssize(trials_) || !batch_.empty()) {
    fill_batch();
    const bool is_partial = update_working_set();
    for (const Index index : batch_) solve_on_working_set(index, is_partial);
    certify_batch();
  }

  std::vector<Fit> fits;
  for (const Trial& trial : std::span(trials_).subspan(first)) {
    fits.push_back({to_user_units(problem_, *trial.point), trial.gap, trial.allowed_gap,
                    std::min(trial.rounds, options_.max_rounds)});
  }
  const Index forgotten = std::max<Index>(ssize(trials_) - kHistory, 0);
  trials_.erase(trials_.begin(), trials_.begin() + forgotten);
  next_ -= forgotten;
  current_ -= forgotten;
  return fits;
}

}  // namespace structsparse
