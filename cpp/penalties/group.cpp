#include "penalties/group.hpp"

#include <utility>

#include "base/errors.hpp"

namespace structsparse {
namespace {

// A larger group's Hessian costs more than block updates save.
constexpr Index kLargestBlock = 600;
// A block's own problem is solved until a step is this small beside the first, or for this many.
constexpr double kBlockAccuracy = 0.03;
constexpr int kMostBlockSteps = 20;

}  // namespace

/// Each block is minimised by accelerated proximal steps on its own Hessian, which stays in cache,
/// or directly if that is diagonal.
class Group::Updates final : public Sweeper {
 public:
  explicit Updates(const Group& penalty) : penalty_(penalty), blocks_(penalty.groups_.count()) {
    for (Index j = 0; j < penalty.size(); ++j) {
      if (penalty.role(j) == Role::free) free_.push_back(j);
    }
  }

  void forget() override {
    for (BlockHessian& block : blocks_) block.lipschitz = 0;
  }

  void sweep(Coordinates& model, double alpha, const Mask& chosen, Span w, Span seen) override {
    const Groups& groups = penalty_.groups_;
    for (const Index j : free_) {
      seen[j] = model.descent(j);
      if (model.diagonal()[j] == 0) continue;
      const double step = seen[j] / model.diagonal()[j];
      model.move(j, step);
      w[j] += step;
    }
    for (Index g = 0; g < groups.count(); ++g) {
      const IndexView members = groups.of(g);
      if (std::ranges::none_of(members, [&](Index j) { return chosen[j]; })) continue;
      descents_.resize(members.size());
      model.descents_of(members, descents_);
      put(descents_, members, seen);
      groups.gather(g, w, 1, x_);
      trial_ = descents_;
      if (count_nonzero(x_) == 0 && !penalty_.prox_block(g, trial_, alpha)) continue;
      if (blocks_[g].lipschitz == 0) prepare(model, members, blocks_[g]);
      blocks_[g].entries.empty() ? minimize_diagonal(g, alpha) : minimize(g, alpha);
      for (Index i = 0; i < ssize(members); ++i)
        trial_[i] = x_[i] - std::exchange(w[members[i]], x_[i]);
      model.move_all(members, trial_);
    }
  }

 private:
  struct BlockHessian {
    /// Empty for a diagonal Hessian.
    Vector entries;
    /// For one that is not a multiple of the identity, its inverse square root.
    Vector inverse_roots;
    /// At least the curvature along every step so far, or 0 if the entries are unknown.
    double lipschitz = 0;
  };

  void prepare(Coordinates& model, IndexView members, BlockHessian& block) const {
    const Vector diagonal = take(model.diagonal(), members);
    const auto [least, largest] = std::ranges::minmax(diagonal);
    block = {{}, {}, std::max(largest, 1e-150)};
    const bool is_uniform = least >= (1 - 1e-9) * largest;
    if (!model.are_independent(members) || (penalty_.l1_ > 0 && !is_uniform)) {
      block.entries.resize(members.size() * members.size());
      model.entries(members, members, as_block(block.entries, ssize(members)));
    } else if (!is_uniform) {
      for (const double entry : diagonal)
        block.inverse_roots.push_back(1 / std::sqrt(std::max(entry, 1e-16 * largest)));
    }
  }

  /// In units that make the Hessian the identity, this is the prox of a weighted norm.
  void minimize_diagonal(Index g, double alpha) {
    const auto& [entries, units, lipschitz] = blocks_[g];
    if (units.empty()) {
      add(1 / lipschitz, descents_, x_);
      penalty_.prox_block(g, x_, alpha / lipschitz);
      return;
    }
    for (Index i = 0; i < ssize(x_); ++i) x_[i] = x_[i] / units[i] + descents_[i] * units[i];
    BlockNorm{penalty_.norm_.kind, units}.prox(x_, alpha * penalty_.strength(g));
    for (Index i = 0; i < ssize(x_); ++i) x_[i] *= units[i];
  }

  /// out = Hessian·x
  void multiply(const BlockHessian& block, View x, Vector& out) {
    while (all_.size() < x.size()) all_.push_back(ssize(all_));
    out.resize(x.size());
    dot_columns(as_const_block(block.entries, ssize(x)), IndexView(all_).first(x.size()), x, out);
  }

  /// Moves `x_`, at which the negative gradient is `descents_`.
  void minimize(Index g, double alpha) {
    BlockHessian& block = blocks_[g];
    const Index size = ssize(x_);
    ahead_ = x_;
    ahead_descents_ = descents_;
    step_.resize(size);
    double first_length = 0;
    for (int count = 0, momentum_steps = 0; count < kMostBlockSteps;) {
      for (Index i = 0; i < size; ++i) trial_[i] = ahead_[i] + ahead_descents_[i] / block.lipschitz;
      penalty_.prox_block(g, trial_, alpha / block.lipschitz);
      double length = 0, agreement = 0;
      for (Index i = 0; i < size; ++i) {
        step_[i] = trial_[i] - ahead_[i];
        length += square(step_[i]);
        agreement += step_[i] * (trial_[i] - x_[i]);
      }
      multiply(block, step_, product_);
      if (const double curvature = dot(step_, product_);
          curvature > (1 + 1e-9) * block.lipschitz * length && length > 0) {
        block.lipschitz = 1.1 * curvature / length;
        continue;
      }
      momentum_steps = agreement < 0 ? 0 : momentum_steps + 1;
      const double momentum = momentum_after(momentum_steps);
      for (Index i = 0; i < size; ++i) {
        const double descent = ahead_descents_[i] - product_[i];
        ahead_[i] = trial_[i] + momentum * (trial_[i] - std::exchange(x_[i], trial_[i]));
        ahead_descents_[i] = descent + momentum * (descent - std::exchange(descents_[i], descent));
      }
      if (count++ == 0) first_length = length;
      if (length <= square(kBlockAccuracy) * first_length || size == 1) return;
    }
  }

  const Group& penalty_;
  std::vector<BlockHessian> blocks_;
  Indices free_;
  Indices all_;
  Vector x_, descents_, ahead_, ahead_descents_, trial_, step_, product_;
};

Group::Group(Groups groups, NormKind kind, double l1_ratio)
    : groups_(std::move(groups)), norm_{kind}, l1_(l1_ratio) {
  require(l1_ratio >= 0 && l1_ratio <= 1, "l1_ratio must be between 0 and 1, not ", l1_ratio);
}

bool Group::prox_block(Index g, Span x, double step) const {
  if (l1_ > 0) {
    for (double& entry : x) entry = soft_threshold(entry, step * l1_);
  }
  return norm_.prox(x, step * strength(g));
}

/// The least t at which the prox vanishes. The dual norm of what soft thresholding leaves is convex
/// in t, so Newton's method rises to it.
double Group::dual_block(Index g, View u, double floor) const {
  if (l1_ == 0) return std::max(norm_.dual(u) / strength(g), floor);
  if (strength(g) == 0) return std::max(max_magnitude(u) / l1_, floor);
  for (double t = floor;;) {
    double count = 0, total = 0, squares = 0;
    for (const double entry : u) {
      const double excess = std::max(std::abs(entry) - t * l1_, 0.0);
      count += excess > 0;
      total += excess;
      squares += square(excess);
    }
    if (total == 0) return t;
    const bool is_l2 = norm_.kind == NormKind::l2;
    const double size = is_l2 ? std::sqrt(squares) : total, rate = is_l2 ? total / size : count;
    const double next = t + (size - t * strength(g)) / (l1_ * rate + strength(g));
    if (!(next > t)) return t;
    t = next;
  }
}

double Group::value(View w) const {
  if (groups_.is_outside_domain(w)) return kInfinity;
  const double unit = unit_scale(max_magnitude(w));
  double total = 0;
  Vector room;
  for (Index g = 0; g < groups_.count(); ++g) {
    const View x = groups_.gather(g, w, unit, room);
    total += strength(g) * norm_.value(x);
    if (l1_ > 0) total += l1_ * BlockNorm{NormKind::linf}.dual(x);
  }
  return total / unit;
}

void Group::prox(View v, double step, Span x) const {
  const double unit = finite_unit_scale(v), inverse = 1 / unit;
  groups_.prox_outside(v, x);
  Vector room;
  for (Index g = 0; g < groups_.count(); ++g) {
    prox_block(g, groups_.gather(g, v, unit, room), std::min(step * unit, 1e200));
    scale(inverse, room);
    put(room, groups_.of(g), x);
  }
}

double Group::dual_norm(View u) const {
  const double unit = unit_scale(max_magnitude(u));
  double largest = 0;
  Vector room;
  for (Index g = 0; g < groups_.count(); ++g)
    largest = dual_block(g, groups_.gather(g, u, unit, room), largest);
  return largest / unit;
}

PenaltyPointer Group::restrict_to(IndexView variables) const {
  return std::make_shared<Group>(groups_.restrict_to(variables), norm_.kind, l1_);
}

void Group::score(View u, double alpha, View, Span scores) const {
  fill(scores, 0);
  Vector room;
  for (Index g = 0; g < groups_.count(); ++g) {
    const double own = dual_block(g, groups_.gather(g, u, 1, room), 0) / std::max(alpha, 1e-150);
    for (const Index j : groups_.of(g)) scores[j] = own;
  }
}

std::unique_ptr<Sweeper> Group::make_sweeper() const {
  for (Index g = 0; g < groups_.count(); ++g) {
    if (groups_.size_of(g) > kLargestBlock) return nullptr;
  }
  return std::make_unique<Updates>(*this);
}

bool Group::expand(View w, Expansion& expansion) const {
  if (norm_.kind != NormKind::l2) return false;
  expansion.is_sum_of_blocks = true;
  for (Index j = 0; j < size(); ++j) {
    if (role(j) == Role::free && w[j] != 0) expansion.add(j, 0, 0, false);
  }
  Vector room;
  for (Index g = 0; g < groups_.count(); ++g) {
    const double length = norm_.value(groups_.gather(g, w, 1, room));
    if (length == 0) continue;
    // Along one variable the norm is an absolute value.
    const bool is_line = count_nonzero(room) == 1 || strength(g) == 0;
    const double curvature = strength(g) / length;
    Expansion::Term term{-curvature, {}, {}};
    term.places.reserve(room.size());
    term.vector.reserve(room.size());
    for (const Index j : groups_.of(g)) {
      if (w[j] == 0) continue;
      term.places.push_back(ssize(expansion.variables));
      term.vector.push_back(w[j] / length);
      expansion.add(j, curvature * w[j] + std::copysign(l1_, w[j]), is_line ? 0 : curvature,
                    is_line || l1_ > 0);
    }
    if (!is_line) expansion.terms.push_back(std::move(term));
  }
  return true;
}

void Group::confine(View w, Span guess) const {
  for (Index g = 0; g < groups_.count(); ++g) {
    double agreement = 0;
    for (const Index j : groups_.of(g)) agreement += w[j] * guess[j];
    for (const Index j : groups_.of(g)) {
      if (agreement <= 0 || (l1_ > 0 && w[j] * guess[j] <= 0)) guess[j] = 0;
    }
  }
}

}  // namespace structsparse
