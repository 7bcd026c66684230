#include "penalties/overlap_prox.hpp"

#include <utility>

#include "base/interrupt.hpp"
#include "penalties/clipping_flow.hpp"
#include "penalties/overlap_barrier.hpp"

namespace structsparse {
namespace {

constexpr int kMostSweeps = 5000;
// The gap costs about as much as a sweep. The wait grows with the sweeps so far.
constexpr int kSweepsPerCheck = 2;
// Most of a large problem settles early. Between full sweeps, only the groups that still move are
// seen.
constexpr int kSweepsPerFullSweep = 12;
// Momentum on sweeps in one direction can diverge, so it restarts when their squared steps grow by
// this factor. Sweeps there and back are symmetric and stable, but took 1.5 times as long in fits,
// so only long solves turn to them.
constexpr double kLargestGrowth = 2;
constexpr int kOneWaySweeps = 100;
// The interior-point method costs some hundreds of sweeps on windows. Beyond this many entries of
// its matrix for each membership, as on large grids, it would cost more than all the sweeps.
constexpr int kSweepsBeforeBarrier = 32 * kSweepsPerFullSweep;
constexpr double kBarrierBudget = 300;

}  // namespace

OverlapProx::OverlapProx(const Groups& groups, NormKind kind)
    : groups_(groups), kind_(kind), duals_(groups.members.size(), 0.0) {}

void OverlapProx::peel(View v, double step) {
  Vector rest(v.begin(), v.end());
  is_settled_.assign(v.size(), false);
  Indices& open = open_groups_ = index_range(0, groups_.count());
  // A group whose ball holds all that is left of it is zero, and so are its members in other
  // groups.
  for (Index before = 2 * ssize(open) + 1; ssize(open) < 0.98 * before;) {
    poll_interrupt();
    before = ssize(open);
    std::erase_if(open, [&](Index g) {
      if (norm_of(g).dual(groups_.gather(g, rest, 1, room_)) > step * groups_.weights[g])
        return false;
      for (Index i = 0; i < ssize(room_); ++i) {
        dual_of(g)[i] = room_[i] / step;
        rest[groups_.of(g)[i]] = 0;
        is_settled_[groups_.of(g)[i]] = true;
      }
      return true;
    });
  }
  open_ = {};
  origins_.clear();
  open_duals_.clear();
  for (const Index g : open) {
    for (Index e = groups_.starts[g]; e < groups_.starts[g + 1]; ++e) {
      const double dual = std::exchange(duals_[e], 0);
      if (is_settled_[groups_.members[e]]) continue;
      origins_.push_back(e);
      open_duals_.push_back(step * dual);
    }
    open_.starts.push_back(ssize(origins_));
    open_.weights.push_back(step * groups_.weights[g]);
  }
  open_.members = take(groups_.members, origins_);
  if (!groups_.member_weights.empty())
    open_.member_weights = take(groups_.member_weights, origins_);
  vanishes_.assign(open.size(), false);
}

void OverlapProx::subtract_duals(View v, Span residual) const {
  for (Index j = 0; j < ssize(v); ++j) residual[j] = is_settled_[j] ? 0 : v[j];
  for (Index e = 0; e < ssize(open_duals_); ++e) residual[open_.members[e]] -= open_duals_[e];
}

OverlapProx::Progress OverlapProx::sweep(bool returns, View previous, double least_change,
                                         Span residual) {
  double change = 0, agreement = 0, squares = 0;
  const Index count = ssize(moving_), visits = returns ? 2 * count - 1 : count;
  for (Index visit = 0; visit < visits; ++visit) {
    const Index g = moving_[visit < count ? visit : visits - 1 - visit];
    const IndexView members = open_.of(g);
    const Index first = open_.starts[g];
    double* dual = open_duals_.data() + first;
    room_.resize(members.size());
    for (Index i = 0; i < ssize(members); ++i) room_[i] = dual[i] + residual[members[i]];
    vanishes_[g] = !BlockNorm{kind_, open_.member_weights_of(g)}.prox(room_, open_.weights[g]);
    for (Index i = 0; i < ssize(members); ++i) {
      const double step = std::exchange(residual[members[i]], room_[i]) - room_[i];
      dual[i] += step;
      change = std::max(change, std::abs(step));
      is_moving_[members[i]] |= std::abs(step) > least_change;
      squares += step * step;
      agreement += step * (dual[i] - previous[first + i]);
    }
  }
  return {change, agreement, squares};
}

double OverlapProx::gap(View residual, Span x) {
  copy(residual, x);
  double total = 0;
  for (Index g = 0; g < open_.count(); ++g) {
    if (!vanishes_[g]) continue;
    for (const Index j : open_.of(g)) total += square(std::exchange(x[j], 0)) / 2;
  }
  for (Index g = 0; g < open_.count(); ++g) {
    if (vanishes_[g]) continue;
    const View own = open_.gather(g, x, 1, room_);
    total += open_.weights[g] * BlockNorm{kind_, open_.member_weights_of(g)}.value(own) -
             std::inner_product(own.begin(), own.end(), open_duals_.begin() + open_.starts[g], 0.0);
  }
  return total;
}

void OverlapProx::accelerate(double momentum, Vector& previous, Span residual) {
  for (const Index g : moving_) {
    for (Index e = open_.starts[g]; e < open_.starts[g + 1]; ++e) {
      const double step = momentum * (open_duals_[e] - std::exchange(previous[e], open_duals_[e]));
      open_duals_[e] += step;
      residual[open_.members[e]] -= step;
    }
  }
}

void OverlapProx::solve(View v, double step, AllowedGap allowed, Span x) {
  peel(v, step);
  if (kind_ == NormKind::linf && groups_.member_weights.empty()) {
    clip(v, x);
  } else {
    ascend(v, step, allowed, x);
  }
  for (Index e = 0; e < ssize(origins_); ++e) duals_[origins_[e]] = open_duals_[e] / step;
}

void OverlapProx::clip(View v, Span x) {
  const Index size = ssize(v);
  for (Index j = 0; j < size; ++j) x[j] = is_settled_[j] ? 0 : v[j];
  Indices labels = std::exchange(labels_, Indices(size + groups_.count(), 0));
  labels.resize(labels_.size(), 0);
  for (Index g = 0; g < open_.count(); ++g) labels[size + g] = labels[size + open_groups_[g]];
  labels.resize(size + open_.count());
  clip_by_flow(open_, x, open_duals_, labels, x);
  std::copy_n(labels.begin(), size, labels_.begin());
  for (Index g = 0; g < open_.count(); ++g) labels_[size + open_groups_[g]] = labels[size + g];
}

bool OverlapProx::jump(View v, double allowed_gap) {
  if (kind_ != NormKind::l2) return false;
  Vector duals =
      find_duals_by_barrier(open_, v, allowed_gap / 10, kBarrierBudget * ssize(open_duals_));
  if (duals.empty()) return false;
  open_duals_ = std::move(duals);
  return true;
}

void OverlapProx::ascend(View v, double step, AllowedGap allowed, Span x) {
  Vector residual(v.size()), primal(v.size()), previous = open_duals_;
  // A gap at rounding level still leaves half of the digits open, so exact solves go by the steps.
  const double least_change =
      1e-14 * std::min(max_magnitude(v), step * max_magnitude(groups_.weights)) +
      2 * kEpsilon * max_magnitude(v);
  // Momentum restarts whenever it points against the sweep.
  // A sweep makes the duals feasible again, whatever they were.
  double best_change = kInfinity, least_squares = 0;
  for (int count = 0, run = 0, best_count = 0, next_check = 0;; ++count) {
    poll_interrupt();
    const bool is_full = count % kSweepsPerFullSweep == 0;
    const bool has_jumped = count == kSweepsBeforeBarrier && jump(v, allowed.amount);
    if (is_full) {
      moving_ = index_range(0, open_.count());
      is_moving_.assign(v.size(), false);
      subtract_duals(v, residual);
    }
    const bool returns = count >= kOneWaySweeps;
    const auto [change, agreement, squares] = sweep(returns, previous, least_change, residual);
    if (is_full) {
      std::erase_if(moving_, [&](Index g) {
        return std::ranges::none_of(open_.of(g), [&](Index j) { return is_moving_[j]; });
      });
    }
    if (change < 0.9 * best_change) {
      best_change = change;
      best_count = count;
    }
    const int patience = best_change < 1e3 * least_change ? kOneWaySweeps : kSweepsBeforeBarrier;
    const bool is_last = has_jumped || (is_full && change <= least_change) ||
                         count > 2 * best_count + patience || count == kMostSweeps;
    if (is_last || (allowed.amount + allowed.share > 0 && count == next_check)) {
      next_check += kSweepsPerCheck + count / 3;
      const double found = gap(residual, primal);
      if (is_last || found <= allowed.amount + allowed.share * dot(primal, primal)) break;
    }
    least_squares = run == 0 ? squares : std::min(least_squares, squares);
    const bool diverges = !returns && squares > kLargestGrowth * least_squares;
    run = agreement < 0 || diverges || change <= least_change ? 0 : run + 1;
    accelerate(momentum_after(run), previous, residual);
  }
  copy(primal, x);
}

}  // namespace structsparse
