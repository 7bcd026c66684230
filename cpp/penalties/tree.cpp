#include "penalties/tree.hpp"

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "penalties/clipping_heaps.hpp"

namespace structsparse {
namespace {

// The time for one node in one pass, in dense multiply-adds.
constexpr double kNodeCost = 6;
// With a vector in each lane, a larger tree leaves the second-level cache.
constexpr Index kMaxLaneNodes = 4096;
// The lanes read each ℓ∞ subtree whole, which beyond this mean depth is slower than heaps.
constexpr Index kMaxLaneDepth = 16;
// A duality gap may be this much too large, which halves the passes that find it.
constexpr double kGapSlack = 0.02;

}  // namespace

Tree::Tree(Forest forest, NormKind kind, bool nonnegative)
    : forest_(std::move(forest)), kind_(kind), nonnegative_(nonnegative), roles_(forest_.size()) {
  require(size() <= INT32_MAX, "A tree may have at most ", INT32_MAX, " variables");
  for (Index i = 0; i < forest_.size(); ++i) {
    const Role above = forest_.parents[i] < 0 ? Role::free : roles_[forest_.parents[i]];
    const double weight = forest_.weights[i];
    roles_[i] = weight == kInfinity                 ? Role::excluded
                : weight > 0 && above == Role::free ? Role::penalized
                                                    : above;
  }
  if (std::max(size(), forest_.size()) <= kMaxLaneNodes) lay_out_subtrees();
}

void Tree::lay_out_subtrees() {
  Indices counts(forest_.size(), 0);
  for (const Index owner : forest_.owners) ++counts[owner];
  for (Index i = forest_.size() - 1; i >= forest_.roots(); --i)
    counts[forest_.parents[i]] += counts[i];
  if (kind_ == NormKind::linf && std::reduce(counts.begin(), counts.end()) > kMaxLaneDepth * size())
    return;
  counts_ = counts;
  Indices next(forest_.size());
  Index next_root = 0;
  for (Index i = 0; i < forest_.size(); ++i) {
    Index& cursor = forest_.parents[i] < 0 ? next_root : next[forest_.parents[i]];
    firsts_.push_back(next[i] = cursor);
    cursor += counts[i];
  }
  for (const Index owner : forest_.owners) places_.push_back(next[owner]++);
}

Vector Tree::norms(View w) const {
  const double unit = unit_scale(max_magnitude(w));
  const bool is_l2 = kind_ == NormKind::l2;
  const auto absorb = [is_l2](double& total, double part) {
    total = is_l2 ? total + part : std::max(total, part);
  };
  Vector totals(forest_.size(), 0.0);
  for (Index j = 0; j < size(); ++j)
    absorb(totals[forest_.owners[j]], is_l2 ? square(unit * w[j]) : std::abs(w[j]));
  for (Index i = forest_.size() - 1; i >= forest_.roots(); --i)
    absorb(totals[forest_.parents[i]], totals[i]);
  if (is_l2) {
    for (double& total : totals) total = std::sqrt(total) * (1 / unit);
  }
  return totals;
}

Vector Tree::subtree_norms(View w) const {
  Vector result(forest_.size());
  put(norms(w), forest_.origins, result);
  return result;
}

double Tree::value(View w) const {
  if (nonnegative_ && std::ranges::any_of(w, [](double x) { return x < 0; })) return kInfinity;
  const Vector sizes = norms(w);
  double total = 0;
  for (Index i = 0; i < forest_.size(); ++i)
    total += sizes[i] > 0 ? forest_.weights[i] * sizes[i] : 0;
  return total;
}

/// Shrinking each subtree in turn, from the leaves up, is exact. One pass up finds the factors, and
/// one down multiplies them. The nodes of a level are independent.
void Tree::prox_l2(View v, double step, double unit, Span x) const {
  thread_local Vector room;
  room.resize(2 * forest_.size());
  double *squares = room.data(), *factors = squares + forest_.size();
  const Index *children = forest_.first_children.data(), *parents = forest_.parents.data();
  const Index* only = forest_.only_variables.empty() ? nullptr : forest_.only_variables.data();
  const double floor = nonnegative_ ? 0 : -kInfinity;
  if (!only) {
    std::fill_n(squares, forest_.size(), 0.0);
    for (Index j = 0; j < size(); ++j)
      squares[forest_.owners[j]] += square(unit * std::max(v[j], floor));
  }
  const auto for_level = [&](Index level, auto visit) {
    const Index start = forest_.levels[level];
    parallel_ranges(forest_.levels[level + 1] - start, kNodeCost,
                    [&](Index first, Index last) { visit(start + first, start + last); });
  };
  const Index depth = ssize(forest_.levels) - 1;
  for (Index level = depth - 1; level >= 0; --level) {
    for_level(level, [&, unit, floor](Index first, Index last) {
      for (Index i = first; only && i < last; ++i)
        squares[i] = square(unit * std::max(v[only[i]], floor));
      for (Index i = first; level + 1 < depth && i < last; ++i) {
        double total = squares[i];
#pragma GCC unroll 1
        for (Index child = children[i]; child < children[i + 1]; ++child) total += squares[child];
        squares[i] = total;
      }
      simd::kernels().shrink_lengths(squares + first, &forest_.weights[first], step, last - first,
                                     factors + first);
    });
  }
  for (Index level = 0; level < depth; ++level) {
    for_level(level, [&, floor](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        const double factor = factors[i] *= level > 0 ? factors[parents[i]] : 1;
        if (only) x[only[i]] = factor * std::max(v[only[i]], floor) + 0.0;
      }
    });
  }
  for (Index j = 0; !only && j < size(); ++j)
    x[j] = factors[forest_.owners[j]] * std::max(v[j], floor) + 0.0;
}

/// Each node clips its subtree at a level, and a variable ends at the lowest level above it.
void Tree::prox_linf(View v, double step, double unit, Span x) const {
  thread_local ClippingHeaps thread_heaps;
  thread_local std::vector<ClippingHeaps::Heap> thread_tops;
  thread_local Vector thread_levels;
  ClippingHeaps& heaps = thread_heaps;
  heaps.reset(size());
  thread_tops.assign(forest_.size(), ClippingHeaps::kEmpty);
  thread_levels.resize(forest_.size());
  const std::span tops(thread_tops);
  const Span levels(thread_levels);
  for (Index j = 0; j < size(); ++j) {
    const Index owner = forest_.owners[j];
    tops[owner] = heaps.merge(tops[owner], heaps.make(j, unit * pull(v[j])));
  }
  for (Index level = ssize(forest_.levels) - 2; level >= 0; --level) {
    const Index start = forest_.levels[level];
    parallel_ranges(forest_.levels[level + 1] - start, 10 * kNodeCost,
                    [&](Index first, Index last) {
                      for (Index i = start + first; i < start + last; ++i) {
                        for (Index child = forest_.first_children[i];
                             child < forest_.first_children[i + 1]; ++child) {
                          tops[i] = heaps.merge(tops[i], tops[child]);
                        }
                        levels[i] = heaps.clip(tops[i], step * forest_.weights[i]);
                      }
                    });
  }
  for (Index i = forest_.roots(); i < forest_.size(); ++i)
    levels[i] = std::min(levels[i], levels[forest_.parents[i]]);
  const double inverse = 1 / unit;
  for (Index j = 0; j < size(); ++j) {
    x[j] = std::copysign(std::min(pull(v[j]), levels[forest_.owners[j]] * inverse), v[j]) + 0.0;
  }
}

void Tree::prox(View v, double step, Span x) const {
  const double unit = finite_unit_scale(v);
  // A positive step lets an infinite weight exclude, and a finite one lets a zero weight free.
  const double scaled_step = std::clamp(step * unit, 1e-300, 1e300);
  kind_ == NormKind::l2 ? prox_l2(v, scaled_step, unit, x) : prox_linf(v, scaled_step, unit, x);
}

void Tree::prox_columns(ConstBlock v, View steps, Block x) const {
  if (places_.empty() || v.columns < 3) return Penalty::prox_columns(v, steps, x);
  const simd::TreeLayout layout{
      forest_.size(),          size(),         forest_.parents.data(), forest_.weights.data(),
      forest_.owners.data(),   places_.data(), firsts_.data(),         counts_.data(),
      kind_ == NormKind::linf, nonnegative_};
  const Buffer room = allocate(2 * simd::kMaxLanes * (forest_.size() + size()));
  require_finite(simd::kernels().tree_prox(layout, v.data, v.stride, v.columns, steps.data(),
                                           x.data, x.stride, room.get()));
}

Vector Tree::own_pulls(View u, double unit) const {
  Vector pulls(forest_.size(), 0.0);
  for (Index j = 0; j < size(); ++j) {
    const double size = role(j) == Role::penalized ? unit * pull(u[j]) : 0;
    pulls[forest_.owners[j]] += kind_ == NormKind::l2 ? square(size) : size;
  }
  return pulls;
}

/// The least step at which the prox is zero. What the prox leaves at the top of each penalised
/// subtree is convex in the step, so Newton's method rises to it. The top's own norm can take up
/// what is left, which bounds the step from above.
double Tree::dual_norm_above(View u, double floor, double slack) const {
  const double unit = unit_scale(max_magnitude(u));
  const bool is_l2 = kind_ == NormKind::l2;
  const Vector own = own_pulls(u, unit);
  Vector totals, rates(own.size());
  for (double step = floor * unit;;) {
    poll_interrupt();
    totals = own;
    fill(rates, 0);
    double rise = 0, most = 0;
    for (Index i = forest_.size() - 1; i >= 0; --i) {
      if (totals[i] == 0) continue;
      const double length = is_l2 ? std::sqrt(totals[i]) : totals[i],
                   rest = length - step * forest_.weights[i];
      if (rest <= 0) continue;
      const double rate = (is_l2 ? rates[i] / length : rates[i]) + forest_.weights[i];
      const Index parent = forest_.parents[i];
      if (parent < 0 || roles_[parent] == Role::free) {
        rise = std::max(rise, rest / rate);
        most = std::max(most, rest / forest_.weights[i]);
        continue;
      }
      totals[parent] += is_l2 ? square(rest) : rest;
      rates[parent] += is_l2 ? rest * rate : rate;
    }
    if (!(step + rise > step)) return step / unit;
    if (most - rise < slack * (step - floor * unit)) return (step + most) / unit;
    step += rise;
  }
}

Conjugate Tree::conjugate(View u, double alpha, View) const {
  return {std::min(alpha / dual_norm_above(u, alpha, kGapSlack), 1.0), kInfinity};
}

PenaltyPointer Tree::restrict_to(IndexView variables) const {
  const Indices owners = take(forest_.owners, variables);
  Mask is_needed(forest_.size(), false);
  for (Index node : owners) {
    for (; node >= 0 && !is_needed[node]; node = forest_.parents[node]) is_needed[node] = true;
  }
  Indices kept;
  for (Index i = 0; i < forest_.size(); ++i) {
    if (is_needed[i]) kept.push_back(i);
  }
  const Indices numbers = places_in(kept, forest_.size());
  Indices parents = take(forest_.parents, kept);
  for (Index& parent : parents) parent = parent < 0 ? -1 : numbers[parent];
  return std::make_shared<Tree>(Forest(parents, take(forest_.weights, kept), take(numbers, owners)),
                                kind_, nonnegative_);
}

/// A subtree that is not zero puts no price on its zeros. Within one that is, a variable survives
/// the prox if every node above it receives more than its threshold.
void Tree::score(View u, double alpha, View w, Span scores) const {
  constexpr double kCertain = 1e3;
  const bool is_l2 = kind_ == NormKind::l2;
  const Vector sizes = norms(w);
  Vector totals = own_pulls(u, 1), ratios(totals.size(), kCertain);
  for (Index i = forest_.size() - 1; i >= 0; --i) {
    if (sizes[i] > 0 || roles_[i] != Role::penalized) continue;
    const double length = is_l2 ? std::sqrt(totals[i]) : totals[i],
                 threshold = alpha * forest_.weights[i];
    if (threshold > 0) ratios[i] = length / threshold;
    const double rest = std::max(length - threshold, 0.0);
    if (forest_.parents[i] >= 0) totals[forest_.parents[i]] += is_l2 ? square(rest) : rest;
  }
  for (Index i = forest_.roots(); i < forest_.size(); ++i)
    ratios[i] = std::min(ratios[i], ratios[forest_.parents[i]]);
  for (Index j = 0; j < size(); ++j) {
    scores[j] = role(j) == Role::penalized && pull(u[j]) > 0 ? ratios[forest_.owners[j]] : 0;
  }
}

void Tree::confine(View w, Span guess) const {
  nonnegative_ ? Penalty::confine(w, guess) : keep_zeros(w, guess);
}

}  // namespace structsparse
