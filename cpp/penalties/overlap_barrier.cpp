// With a multiplier μ_g on each dual's ball, and a = d²/μ_g for each membership, the prox is
// xⱼ = vⱼ/(1 + Σ a) and the duals are a·xⱼ. What remains is ‖ξ_g/d_g‖² + s_g = c_g² and μ_g·s_g =
// 0, for μ, s ≥ 0. Newton steps follow μ_g·s_g = τ as τ falls.
#include "penalties/overlap_barrier.hpp"

#include "base/interrupt.hpp"
#include "base/runs.hpp"
#include "base/sparse_cholesky.hpp"

namespace structsparse {
namespace {

// With these, windows and graphs took 20 to 60 steps. A fall of 0.1 that waits for errors within
// 3 slacks took up to 80.
constexpr int kMostSteps = 200;
constexpr double kFall = 0.03;
constexpr double kNear = 300;
// A step goes at most this share of the way to zero.
constexpr double kReach = 0.95;
// Of the first τ. A group on the verge of zero keeps about √τ.
constexpr double kLeastShare = 1e-24;
constexpr double kRidge = 1e-14;

class Barrier {
 public:
  Barrier(const Groups& groups, View v);

  Vector solve(double gap, double budget);

 private:
  /// Updates all that follows from μ.
  void evaluate();
  /// The largest error in a group's equation, as a share of its slack.
  double error() const;
  bool step(double target, double budget);

  const Groups& groups_;
  View v_;
  Runs runs_;                              // of `by_variable_`
  Indices by_variable_;                    // memberships
  Indices group_of_;                       // memberships
  Vector multipliers_, slacks_, squares_;  // μ, s and ‖ξ_g/d_g‖²
  Vector shares_;                          // a
  Vector divisors_, x_;
  Vector diagonal_, changes_;  // of μ, as shares of it
  SparseCholesky matrix_;
};

Barrier::Barrier(const Groups& groups, View v)
    : groups_(groups),
      v_(v),
      squares_(groups.count()),
      shares_(groups.members.size()),
      divisors_(v.size()),
      x_(v.size()),
      diagonal_(groups.count()),
      changes_(groups.count()) {
  runs_.sort_into(by_variable_, ssize(v), [&](auto visit) {
    for (Index e = 0; e < ssize(groups.members); ++e) visit(groups.members[e], e);
  });
  double start = 0;
  for (Index g = 0; g < groups.count(); ++g) {
    for (Index e = groups.starts[g]; e < groups.starts[g + 1]; ++e) {
      group_of_.push_back(g);
      start += groups.weights[g] * groups.member_weight(e) * std::abs(v[groups.members[e]]);
    }
  }
  for (const double weight : groups.weights) {
    slacks_.push_back(square(weight));
    multipliers_.push_back(start / groups.count() / square(weight));
  }
}

void Barrier::evaluate() {
  fill(divisors_, 1);
  fill(squares_, 0);
  for (Index e = 0; e < ssize(shares_); ++e) {
    shares_[e] = square(groups_.member_weight(e)) / multipliers_[group_of_[e]];
    divisors_[groups_.members[e]] += shares_[e];
  }
  std::ranges::transform(v_, divisors_, x_.begin(), std::divides());
  for (Index e = 0; e < ssize(shares_); ++e)
    squares_[group_of_[e]] +=
        square(shares_[e] * x_[groups_.members[e]] / groups_.member_weight(e));
}

double Barrier::error() const {
  double largest = 0;
  for (Index g = 0; g < groups_.count(); ++g) {
    const double radius = square(groups_.weights[g]);
    const double miss = std::abs(squares_[g] + slacks_[g] - radius) - 10 * kRidge * radius;
    if (std::isnan(miss / slacks_[g])) return kInfinity;
    largest = std::max(largest, miss / slacks_[g]);
  }
  return largest;
}

/// The matrix is a graph's Laplacian plus a diagonal, and is summed as one, without cancellation.
bool Barrier::step(double target, double budget) {
  const auto for_each_link = [&](Index g, auto visit) {
    for (Index e = groups_.starts[g]; e < groups_.starts[g + 1]; ++e) {
      const Index j = groups_.members[e];
      const double own = 2 * shares_[e] * x_[j] * (x_[j] / divisors_[j]);
      for (const Index other : runs_.of(j, by_variable_))
        visit(group_of_[other], other == e ? own : own * shares_[other]);
    }
  };
  for (Index g = 0; g < groups_.count(); ++g) {
    double total = 0;
    for_each_link(g, [&](Index, double link) { total += link; });
    diagonal_[g] = total * (1 + kRidge) + multipliers_[g] * slacks_[g];
    changes_[g] = target - multipliers_[g] * (square(groups_.weights[g]) - squares_[g]);
  }
  matrix_.reset(diagonal_);
  for (Index g = 0; g < groups_.count(); ++g) {
    for_each_link(g, [&](Index other, double link) {
      if (other != g) matrix_.add(g, other, -link);
    });
  }
  if (!matrix_.factor(budget)) return false;
  matrix_.solve(changes_);

  const auto slack_change = [&](Index g) {
    return target / (multipliers_[g] * slacks_[g]) - 1 - changes_[g];
  };
  double deepest = kReach;
  for (Index g = 0; g < groups_.count(); ++g)
    deepest = std::max({deepest, -changes_[g], -slack_change(g)});
  const double length = kReach / deepest;
  for (Index g = 0; g < groups_.count(); ++g) {
    slacks_[g] *= 1 + length * slack_change(g);
    multipliers_[g] *= 1 + length * changes_[g];
  }
  return true;
}

Vector Barrier::solve(double gap, double budget) {
  for (Index j = 0; j < runs_.count(); ++j) budget -= square(runs_.length(j));
  const auto mean = [&] { return dot(multipliers_, slacks_) / groups_.count(); };
  const double least = std::max(gap / groups_.count(), kLeastShare * mean());
  double target = mean();
  for (int count = 0; count < kMostSteps && budget > 0; ++count) {
    poll_interrupt();
    evaluate();
    if (!std::isfinite(mean())) break;
    // An error below the slack leaves each dual inside its ball.
    if (mean() <= 2 * least && error() <= 0.5) {
      for (Index e = 0; e < ssize(shares_); ++e) shares_[e] *= x_[groups_.members[e]];
      return std::move(shares_);
    }
    if (mean() <= 2 * target && error() <= kNear) target = std::max(kFall * target, least);
    if (!step(target, budget)) break;
  }
  return {};
}

}  // namespace

Vector find_duals_by_barrier(const Groups& groups, View v, double gap, double budget) {
  return Barrier(groups, v).solve(gap, budget);
}

}  // namespace structsparse
