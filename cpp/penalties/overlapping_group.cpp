#include "penalties/overlapping_group.hpp"

#include <utility>

namespace structsparse {
namespace {

// Within an iteration, a prox's duality gap may be this share of the last output's squared change.
// The certificate of ℓ∞ needs its ties nearly exact: at 0.01, some small fits stopped short of it.
constexpr double kInexactness = 1e-2;
constexpr double kInexactnessOfTies = 1e-4;
// While the dual norm's bound rises by more than the first share, a prox's gap may be the second of
// ‖x‖². Any share below ½ still raises the bound.
constexpr double kRoughGain = 1e-3;
constexpr double kRoughGap = 0.1;

}  // namespace

OverlappingGroup::OverlappingGroup(Groups groups, NormKind kind, bool remembers)
    : groups_(std::move(groups)), kind_(kind) {
  if (remembers) last_prox_.emplace(groups_, kind_);
}

Vector OverlappingGroup::penalized_part(View x, double scale) const {
  Vector part(x.size());
  for (Index j = 0; j < size(); ++j) part[j] = role(j) == Role::penalized ? scale * x[j] : 0;
  return part;
}

double OverlappingGroup::value(View w) const {
  if (groups_.is_outside_domain(w)) return kInfinity;
  const double unit = unit_scale(max_magnitude(w));
  double total = 0;
  Vector room;
  for (Index g = 0; g < groups_.count(); ++g)
    total += groups_.weights[g] * norm_of(g).value(groups_.gather(g, w, unit, room));
  return total / unit;
}

void OverlappingGroup::prox(View v, double step, Span x) const {
  const double unit = finite_unit_scale(v);
  Vector scaled = penalized_part(v, unit);
  if (step * unit > 1e-100) {
    std::optional<OverlapProx> fresh;
    OverlapProx& solver = last_prox_ ? *last_prox_ : fresh.emplace(groups_, kind_);
    const double share = kind_ == NormKind::l2 ? kInexactness : kInexactnessOfTies;
    solver.solve(scaled, std::min(step * unit, 1e100), {share * last_change_ * square(unit)},
                 scaled);
  }
  groups_.prox_outside(v, x);
  for (Index j = 0; j < size(); ++j) {
    if (role(j) == Role::penalized) x[j] = scaled[j] / unit;
  }
  if (!last_prox_) return;
  last_change_ = 0;
  for (Index j = 0; j < ssize(last_output_); ++j) last_change_ += square(x[j] - last_output_[j]);
  last_output_.assign(x.begin(), x.end());
}

Vector OverlappingGroup::first_guess(View u) const {
  Vector costs(u.size(), 0.0);
  for (Index g = 0; g < groups_.count(); ++g) {
    for (Index e = groups_.starts[g]; e < groups_.starts[g + 1]; ++e)
      costs[groups_.members[e]] += groups_.weights[g] * groups_.member_weight(e);
  }
  Index best = -1;
  double ratio = dot(u, u) / value(u);
  for (Index j = 0; j < size(); ++j) {
    if (!(std::abs(u[j]) > ratio * costs[j])) continue;
    best = j;
    ratio = std::abs(u[j]) / costs[j];
  }
  Vector x(u.begin(), u.end());
  for (Index j = 0; j < size() && best >= 0; ++j) x[j] = j == best ? u[j] : 0;
  return x;
}

/// Dinkelbach's method: uᵀx/Ω(x) is a lower bound for any x, and the prox at one bound gives a
/// better.
double OverlappingGroup::dual_norm(View u) const {
  const double unit = unit_scale(max_magnitude(u));
  const Vector scaled = penalized_part(u, unit);
  Vector x = first_guess(scaled);
  OverlapProx solver(groups_, kind_);
  double bound = 0, carried = 1e-3;
  bool is_rough = true;
  for (int round = 0; round < 300 && count_nonzero(x) > 0; ++round) {
    const double next = dot(scaled, x) / value(x);
    const bool has_settled = !is_rough && (!(next > bound * (1 + 1e-13)) || round % 60 == 59);
    is_rough &= next > bound * (1 + kRoughGain);
    bound = std::max(bound, next);
    if (has_settled) carried *= kind_ == NormKind::l2 ? 20 : 1e-3;
    if (carried > 1 || carried < 1e-10) break;
    // Near the answer the prox of u alone shrinks to nothing and converges slowly. A little of the
    // last x keeps it at a fixed size, and changes no fixed point. For ℓ2, more of it then sharpens
    // x; for ℓ∞, less of it crosses the nearly flat faces.
    scale(carried * unit_scale(max_magnitude(x)), x);
    add(1, scaled, x);
    solver.solve(x, bound, {.share = is_rough ? kRoughGap : 0}, x);
  }
  return bound / unit;
}

PenaltyPointer OverlappingGroup::restrict_to(IndexView variables) const {
  return std::make_shared<OverlappingGroup>(groups_.restrict_to(variables), kind_, true);
}

/// At an optimum the prox of any multiple of w, plus u/alpha, is that multiple, and its duals are
/// the parts. A larger multiple settles the small groups sooner but leaves fewer digits, and for ℓ∞
/// it magnifies the error in ties.
OverlappingGroup::Decomposition OverlappingGroup::decompose(View u, double alpha, View w) const {
  Vector v = penalized_part(u, 1 / alpha);
  Vector base = penalized_part(w, 1);
  const double pull = max_magnitude(v);
  scale((kind_ == NormKind::l2 ? 1e4 : 4) * unit_scale(max_magnitude(base)) * pull, base);
  add(1, base, v);
  OverlapProx solver(groups_, kind_);
  // A gap of g leaves an error of √(2g). The rest matters to one digit, however small it is.
  Vector rest(v.size());
  for (double error = 0.1 * pull;;) {
    const bool is_exact = square(error) <= 1e-13 * pull * max_magnitude(v);
    solver.solve(v, 1, {is_exact ? 0 : square(error) / 2}, rest);
    add(-1, base, rest);
    const double size = euclidean_norm(rest);
    if (is_exact || error <= size / 2) break;
    error = std::clamp(size / 4, error / 100, error / 2);
  }
  return {Vector(solver.duals().begin(), solver.duals().end()), std::move(rest)};
}

/// Any split of u among the groups bounds its dual norm, however roughly it was found.
Conjugate OverlappingGroup::conjugate(View u, double alpha, View w) const {
  if (!(max_magnitude(u) < 1e100 * alpha)) return {};
  // As an iteration converges, the duals of its proxes become the parts.
  Vector parts = last_output_.empty()
                     ? decompose(u, alpha, w).parts
                     : Vector(last_prox_->duals().begin(), last_prox_->duals().end());
  Vector missing = penalized_part(u, 1 / alpha), shares(u.size(), 0.0);
  for (Index e = 0; e < ssize(parts); ++e) {
    missing[groups_.members[e]] -= parts[e];
    shares[groups_.members[e]] += groups_.member_weight(e);
  }
  for (Index e = 0; e < ssize(parts); ++e) {
    const Index j = groups_.members[e];
    parts[e] += missing[j] * groups_.member_weight(e) / shares[j];
  }
  double largest = 1;
  for (Index g = 0; g < groups_.count(); ++g) {
    const View own = View(parts).subspan(groups_.starts[g], groups_.size_of(g));
    largest = std::max(largest, norm_of(g).dual(own) / groups_.weights[g]);
  }
  return {1 / largest, kInfinity};
}

void OverlappingGroup::score(View u, double alpha, View w, Span scores) const {
  alpha = std::max({alpha, 1e-100 * max_magnitude(u), 1e-150});
  const auto [parts, rest] = decompose(u, alpha, w);
  // A variable that is held at zero is as near to entering as the slackest of its groups is to
  // full.
  for (Index j = 0; j < size(); ++j) scores[j] = role(j) == Role::penalized;
  for (Index g = 0; g < groups_.count(); ++g) {
    const View own = View(parts).subspan(groups_.starts[g], groups_.size_of(g));
    const double fullness = norm_of(g).dual(own) / groups_.weights[g];
    for (const Index j : groups_.of(g)) scores[j] = std::min(scores[j], fullness);
  }
  for (Index j = 0; j < size(); ++j) {
    if (rest[j] != 0) scores[j] = 1 + 1e-9 + std::abs(rest[j]);
  }
}

}  // namespace structsparse
