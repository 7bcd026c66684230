// Sweeps of exact updates find which multipliers are positive, but crawl along chains of groups.
// Newton steps finish each connected cluster of them, or where its factor would be too dense,
// extrapolation does.
#include "penalties/latent_multipliers.hpp"

#include <utility>

#include "base/anderson.hpp"
#include "base/interrupt.hpp"
#include "base/runs.hpp"
#include "base/sparse_cholesky.hpp"
#include "penalties/block_norm.hpp"

namespace structsparse {
namespace {

// Sweeps end when no Λ moves by more than this share of offset + Λ.
constexpr double kAccuracy = 1e-13;
// A group whose equation holds to this share is left alone, or rounding would move it for ever.
constexpr double kRoundingError = 2e-14;
constexpr int kMostSweeps = 20000;
constexpr int kSweepsPerExtrapolation = 6;
constexpr Index kGroupsPerPoll = 4096;

// With these, windows and small grids took 20 to 60 sweeps, and up to 700 for entries that span
// twelve orders of magnitude. A damping of 1 took twice the steps on constant vectors.
constexpr int kSweepsBeforeNewton = 8;
constexpr int kSweepsPerNewton = 2;
constexpr int kMostNewtonSteps = 300;
constexpr double kDamping = 0.2;
constexpr double kRidge = 1e-12;
// A step may read this many entries of Hessians for each membership, and more as sweeps add up.
constexpr double kLeastNewtonBudget = 40;
// Only sweeps set a λ to zero, since they know whether its variables have another group.
constexpr double kLargestFall = 0.99;
// Shares of a Newton step: the least that is tried, and the least that counts as not blocked.
constexpr double kLeastLength = 1e-6;
constexpr double kShortLength = 0.1;
constexpr int kMostAttempts = 3;

class Multipliers {
 public:
  Multipliers(const Groups& groups, View v, double offset)
      : groups_(groups),
        v_(v),
        offset_(offset),
        lambda_(groups.count(), 0.0),
        sums_(v.size(), 0.0),
        has_moved_(groups.count()) {}

  Vector solve();

 private:
  double best_multiplier(Index g);
  /// False if nothing moved.
  bool sweep();
  double objective(View lambda) const;
  void extrapolate(Anderson& anderson);

  /// These return false if the budget, in entries of the Hessian, runs out.
  bool step_on_clusters(double budget);
  bool step_on_cluster(double& budget);
  bool find_step(double& budget);
  void list_owners();
  void find_cluster(Index seed);
  /// Moves the cluster by `length` times `step_`, cut off short of zero, if that lowers the
  /// objective.
  bool try_step(double length);

  const Groups& groups_;
  View v_;
  double offset_;
  Vector lambda_;
  Vector sums_;     // Λ
  Mask has_moved_;  // in the last sweep
  Vector a_, b_;

  Runs owner_runs_;  // for each variable
  Indices owners_;   // the groups with a positive multiplier, for the variables that are not zero
  Indices cluster_, variables_;
  Indices places_;                     // of groups in their cluster, or −1
  Mask is_held_;                       // of groups
  Mask is_seen_;                       // of variables
  Vector curvatures_, changes_;        // of variables
  Vector diagonal_, descents_, step_;  // of the cluster
  SparseCholesky hessian_;
};

/// The λ_g that makes Σ (vⱼ/(offset + Λⱼ))² equal c_g². One Newton step from the present value
/// lands at or below it, and usually near enough.
double Multipliers::best_multiplier(Index g) {
  const double now = lambda_[g];
  groups_.gather(g, v_, 1 / groups_.weights[g], a_);
  groups_.gather(g, sums_, 1, b_);
  double total = 0, slope = 0, steepest = 0;
  for (Index i = 0; i < ssize(a_); ++i) {
    b_[i] = offset_ + std::max(b_[i] - now, 0.0);
    const double inverse = a_[i] != 0 ? 1 / (b_[i] + now) : 0, term = square(a_[i] * inverse);
    total += term;
    slope += term * inverse;
    steepest = std::max(steepest, inverse);
  }
  if ((now == 0 && total <= 1) || std::abs(total - 1) <= kRoundingError) return now;
  const double change = (std::sqrt(total) - 1) * total / slope;
  return std::abs(change) * steepest < 1e-3 ? std::max(now + change, 0.0) : secular_root(a_, b_);
}

bool Multipliers::sweep() {
  sums_ = sum_over_groups(groups_, lambda_);
  for (Index g = 0; g < groups_.count(); ++g) {
    if (g % kGroupsPerPoll == 0) poll_interrupt();
    const double next = best_multiplier(g), change = next - std::exchange(lambda_[g], next);
    has_moved_[g] = false;
    if (change == 0) continue;
    for (const Index j : groups_.of(g)) {
      sums_[j] += change;
      has_moved_[g] |= v_[j] != 0 && std::abs(change) > kAccuracy * (offset_ + sums_[j]);
    }
  }
  return std::ranges::count(has_moved_, true) > 0;
}

double Multipliers::objective(View lambda) const {
  const Vector sums = sum_over_groups(groups_, lambda);
  double total = 0;
  for (Index j = 0; j < ssize(v_); ++j) {
    if (v_[j] != 0 && groups_.roles[j] == Role::penalized)
      total += square(v_[j]) / (offset_ + sums[j]);
  }
  for (Index g = 0; g < groups_.count(); ++g) total += lambda[g] * square(groups_.weights[g]);
  return total;
}

void Multipliers::extrapolate(Anderson& anderson) {
  Vector guess(lambda_.size());
  if (!anderson.extrapolate(guess)) return;
  for (double& entry : guess) entry = std::max(entry, 0.0);
  if (objective(guess) <= objective(lambda_) * (1 + 2 * kEpsilon)) lambda_ = guess;
}

void Multipliers::list_owners() {
  owner_runs_.sort_into(owners_, ssize(v_), [&](auto visit) {
    for (Index g = 0; g < groups_.count(); ++g) {
      for (const Index j : lambda_[g] > 0 ? groups_.of(g) : IndexView()) {
        if (v_[j] != 0) visit(j, g);
      }
    }
  });
}

void Multipliers::find_cluster(Index seed) {
  cluster_.assign(1, seed);
  places_[seed] = 0;
  variables_.clear();
  for (Index i = 0; i < ssize(cluster_); ++i) {
    for (const Index j : groups_.of(cluster_[i])) {
      if (v_[j] == 0 || std::exchange(is_seen_[j], true)) continue;
      variables_.push_back(j);
      for (const Index g : owner_runs_.of(j, owners_)) {
        if (places_[g] >= 0) continue;
        places_[g] = ssize(cluster_);
        cluster_.push_back(g);
      }
    }
  }
}

bool Multipliers::try_step(double length) {
  const auto change_of = [&](Index i) {
    return std::max(length * step_[i], -kLargestFall * lambda_[cluster_[i]]);
  };
  for (const Index j : variables_) changes_[j] = 0;
  double rise = 0;
  for (Index i = 0; i < ssize(cluster_); ++i) {
    const double change = change_of(i);
    rise -= change * descents_[i];
    for (const Index j : groups_.of(cluster_[i])) changes_[j] += change;
  }
  for (const Index j : variables_) {
    const double before = offset_ + sums_[j];
    rise += curvatures_[j] / 2 * square(changes_[j]) * (before / (before + changes_[j]));
  }
  if (!(rise < 0)) return false;
  for (Index i = 0; i < ssize(cluster_); ++i) lambda_[cluster_[i]] += change_of(i);
  for (const Index j : variables_) sums_[j] += changes_[j];
  return true;
}

/// The Hessian may be singular. Adding a share of |gradient|/λ to its diagonal keeps each step near
/// the size of its λ, and fades at the solution.
bool Multipliers::find_step(double& budget) {
  for (const Index j : variables_) {
    curvatures_[j] = 2 * square(v_[j] / (offset_ + sums_[j])) / (offset_ + sums_[j]);
    budget -= square(owner_runs_.length(j));
  }
  if (budget < 0) return false;
  diagonal_.clear();
  descents_.clear();
  for (const Index g : cluster_) {
    double curvature = 0, descent = -square(groups_.weights[g]);
    for (const Index j : groups_.of(g)) {
      curvature += curvatures_[j];
      descent += curvatures_[j] * (offset_ + sums_[j]) / 2;
    }
    diagonal_.push_back(curvature * (1 + kRidge) + kDamping * std::abs(descent) / lambda_[g]);
    descents_.push_back(is_held_[g] ? 0 : descent);
  }
  hessian_.reset(diagonal_);
  for (Index i = 0; i < ssize(cluster_); ++i) {
    if (is_held_[cluster_[i]]) continue;
    for (const Index j : groups_.of(cluster_[i])) {
      for (const Index g : owner_runs_.of(j, owners_)) {
        if (g != cluster_[i] && !is_held_[g]) hessian_.add(i, places_[g], curvatures_[j]);
      }
    }
  }
  if (!hessian_.factor(budget)) return false;
  step_ = descents_;
  hessian_.solve(step_);
  return true;
}

/// A small λ that would cross zero can block the whole cluster. It is then held, for another step.
bool Multipliers::step_on_cluster(double& budget) {
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    double spare = budget;
    if (!find_step(attempt == 0 ? budget : spare)) return attempt > 0;
    double length = 1;
    while (length > kLeastLength && !try_step(length)) length /= 3;
    if (length > kShortLength) break;
    bool is_blocked = false;
    for (Index i = 0; i < ssize(cluster_); ++i) {
      if (3 * length * step_[i] >= -lambda_[cluster_[i]]) continue;
      is_held_[cluster_[i]] = true;
      is_blocked = true;
    }
    if (!is_blocked) break;
  }
  return true;
}

bool Multipliers::step_on_clusters(double budget) {
  list_owners();
  places_.assign(groups_.count(), -1);
  is_held_.assign(groups_.count(), false);
  is_seen_.assign(v_.size(), false);
  curvatures_.assign(v_.size(), 0.0);
  changes_.resize(v_.size());
  for (Index g = 0; g < groups_.count(); ++g) {
    if (g % kGroupsPerPoll == 0) poll_interrupt();
    if (!has_moved_[g] || lambda_[g] == 0 || places_[g] >= 0) continue;
    find_cluster(g);
    if (cluster_.size() > 1 && !step_on_cluster(budget)) return false;
  }
  return true;
}

Vector Multipliers::solve() {
  Vector before;
  Anderson anderson(kSweepsPerExtrapolation);
  for (int count = 1, newton_steps = 0, next_newton = kSweepsBeforeNewton; count <= kMostSweeps;
       ++count) {
    before = lambda_;
    if (!sweep()) break;
    if (count == next_newton && ++newton_steps <= kMostNewtonSteps) {
      const double budget = (kLeastNewtonBudget + count / 2) * ssize(groups_.members);
      next_newton += step_on_clusters(budget) ? kSweepsPerNewton : count;
      anderson.clear();
      continue;
    }
    anderson.record(before, lambda_);
    if (anderson.size() < kSweepsPerExtrapolation) continue;
    extrapolate(anderson);
    anderson.clear();
  }
  return std::move(lambda_);
}

}  // namespace

Vector find_latent_multipliers(const Groups& groups, View v, double offset) {
  return Multipliers(groups, v, offset).solve();
}

Vector sum_over_groups(const Groups& groups, View numbers) {
  Vector sums(groups.variables(), 0.0);
  for (Index g = 0; g < groups.count(); ++g) {
    if (numbers[g] == 0) continue;
    for (const Index j : groups.of(g)) sums[j] += numbers[g];
  }
  return sums;
}

}  // namespace structsparse
