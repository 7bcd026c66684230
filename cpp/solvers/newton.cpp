#include "solvers/newton.hpp"

#include "base/blas.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

// From this size, a few more steps with a slightly wrong ridge cost less than a new factor.
constexpr Index kStaleSize = 400;
constexpr double kStaleDrift = 0.2;
// Bold rounds clip at least this many variables, and lose at most this many times their gain. A
// larger loss means a nearly singular Hessian, where all but the first crossing are spurious.
constexpr Index kLeastBoldClip = 3;
constexpr double kLargestBoldLoss = 30;

}  // namespace

void Newton::truncate(Index size) {
  factor_.truncate(size);
  members_.resize(size);
  ridges_.resize(size);
}

void Newton::remove(Index position) {
  work_ += (square(ssize(members_)) - square(position)) / 2;
  factor_.remove(position);
  members_.erase(members_.begin() + position);
  ridges_.erase(ridges_.begin() + position);
}

void Newton::keep(IndexView places, Index size) {
  const Indices new_places = places_in(places, size);
  Indices gone;
  for (Index i = 0; i < ssize(members_); ++i) {
    members_[i] = new_places[members_[i]];
    if (members_[i] < 0) gone.push_back(i);
  }
  remove_all(gone);
}

/// Rotates out the early positions and cuts the factor off at a later one, whichever way is
/// cheapest once the innocent members after the cut are appended again.
void Newton::remove_all(const Indices& positions) {
  const double size = ssize(members_);
  Index best_count = 0;
  double best_cost = kInfinity, rotating = 0;
  for (Index count = 0; count <= ssize(positions); ++count) {
    const double cut = count < ssize(positions) ? positions[count] : size;
    const double kept = cut - count, final_size = size - ssize(positions);
    const double cost =
        rotating + (std::pow(final_size, 3) - std::pow(kept, 3)) / (6 * blas::kCholeskySpeedup);
    if (cost <= best_cost) {
      best_cost = cost;
      best_count = count;
    }
    rotating += (size - cut) * (size + cut) / 2;
  }
  if (best_count < ssize(positions)) truncate(positions[best_count]);
  for (Index i = best_count - 1; i >= 0; --i) {
    poll_interrupt();
    remove(positions[i]);
  }
}

void Newton::append(Quadratic& model, double alpha, IndexView variables) {
  const Index old = ssize(members_);
  for (const Index variable : variables) {
    members_.push_back(variable);
    ridges_.push_back(alpha * expansion_.diagonal[place_in_expansion_[variable]]);
  }
  if (!variables.empty()) {
    work_ += square(old) / 2 +
             (std::pow(ssize(members_), 3) - std::pow(old, 3)) / (6 * blas::kCholeskySpeedup);
  }
  factor_.append(ssize(variables), [&](Block rows) {
    model.entries(variables, members_, rows);
    for (Index i = 0; i < rows.rows; ++i) rows(i, old + i) += ridges_[old + i];
    if (!factor_has_terms_) return;
    const Indices positions = places_in(members_, ssize(place_in_expansion_));
    for (const auto& [weight, places, vector] : expansion_.terms) {
      const Indices at = take(positions, take(expansion_.variables, places));
      for (Index j = 0; j < ssize(at); ++j) {
        for (Index i = 0; i < ssize(at) && at[j] >= 0; ++i) {
          if (at[i] >= old) rows(at[i] - old, at[j]) += alpha * weight * vector[i] * vector[j];
        }
      }
    }
  });
}

bool Newton::update_factor(Quadratic& model, double alpha, View w) {
  const bool has_many_terms = ssize(expansion_.terms) > kMaxSeparateTerms;
  if (has_many_terms || factor_has_terms_) forget();
  factor_has_terms_ = has_many_terms;

  const double allowed_drift = ssize(members_) >= kStaleSize ? kStaleDrift : 1e-9;
  const auto drift = [&](Index i) {
    const double ridge = alpha * expansion_.diagonal[place_in_expansion_[members_[i]]];
    return ridge == ridges_[i] ? 0 : std::abs(ridge - ridges_[i]) / std::max(ridge, ridges_[i]);
  };
  Indices outdated;
  for (Index i = 0; i < ssize(members_); ++i) {
    if (w[members_[i]] == 0 || drift(i) > allowed_drift) outdated.push_back(i);
  }
  remove_all(outdated);
  bool is_current = true;
  for (Index i = 0; i < ssize(members_); ++i) is_current &= drift(i) <= 1e-9;

  // Rows near the end are cheap to remove, so those with a ridge and the small ones go last.
  const Indices positions = places_in(members_, ssize(w));
  Indices missing;
  for (const Index variable : expansion_.variables) {
    if (positions[variable] < 0) missing.push_back(variable);
  }
  const View diagonal = model.diagonal();
  std::ranges::sort(missing, {}, [&](Index j) {
    return std::pair(expansion_.diagonal[place_in_expansion_[j]] > 0, -square(w[j]) * diagonal[j]);
  });
  append(model, alpha, missing);
  return is_current;
}

void Newton::solve(double alpha, Span x) const {
  factor_.solve_forward(x);
  const Index terms = factor_has_terms_ || alpha == 0 ? 0 : ssize(expansion_.terms);
  if (terms > 0) {
    // Woodbury's identity, between the two triangular solves.
    const Indices places = take(place_in_expansion_, members_);
    Vector vectors[kMaxSeparateTerms], spread(expansion_.variables.size());
    double inner[kMaxSeparateTerms * kMaxSeparateTerms], along[kMaxSeparateTerms];
    for (Index r = 0; r < terms; ++r) {
      const Expansion::Term& term = expansion_.terms[r];
      fill(spread, 0);
      put(term.vector, term.places, spread);
      vectors[r] = take(spread, places);
      factor_.solve_forward(vectors[r]);
      along[r] = dot(vectors[r], x);
      for (Index s = 0; s <= r; ++s) {
        inner[r * terms + s] = inner[s * terms + r] = dot(vectors[r], vectors[s]);
      }
      inner[r * terms + r] += 1 / (alpha * term.weight);
    }
    if (blas::solve({inner, terms, terms, terms}, {along, terms, 1, terms})) {
      for (Index r = 0; r < terms; ++r) add(-along[r], vectors[r], x);
    }
  }
  factor_.solve_backward(x);
}

Vector Newton::multiply(Quadratic& model, double alpha, IndexView positions, View values) const {
  const Indices variables = take(members_, positions);
  Vector x(expansion_.variables.size(), 0.0), penalty_part(x.size(), 0.0);
  put(values, take(place_in_expansion_, variables), x);
  expansion_.add_product(alpha, x, penalty_part);
  Vector product = take(penalty_part, take(place_in_expansion_, members_));
  Vector column(members_.size());
  for (Index i = 0; i < ssize(variables); ++i) {
    model.entries(members_, {&variables[i], 1}, as_block(column));
    add(values[i], column, product);
  }
  return product;
}

/// Each round solves on the remaining members. If that crosses zero, it either stops at the first
/// crossing or goes all the way and clips, whichever loses less, and drops what is then zero.
/// Bold rounds clip regardless, and trust later rounds to win the loss back. Returns the net gain.
double Newton::minimize_keeping_signs(Quadratic& model, double alpha, bool is_bold, Span goal) {
  Vector descent(members_.size());
  for (Index i = 0; i < ssize(members_); ++i) {
    descent[i] =
        model.descent(members_[i]) - alpha * expansion_.gradient[place_in_expansion_[members_[i]]];
  }
  double total_gain = 0;
  while (!members_.empty()) {
    poll_interrupt();
    Vector direction = descent;
    solve(alpha, direction);
    work_ += square(ssize(members_)) * (expansion_.terms.empty() ? 1 : 1.5);
    const double gain = dot(direction, descent) / 2;
    if (!(gain > 0 && gain < kInfinity)) break;

    Indices crossing;
    Vector overshoots;
    double length = 1;
    Index first = -1;
    for (Index i = 0; i < ssize(members_); ++i) {
      const double from = goal[members_[i]], to = from + direction[i];
      if (from * to > 0 || !expansion_.has_kink[place_in_expansion_[members_[i]]]) continue;
      crossing.push_back(i);
      overshoots.push_back(to);
      const double reach = from == 0 ? 0 : from / (from - to);
      if (reach <= length) {
        length = reach;
        first = i;
      }
    }
    bool clips = false;
    double net_gain = length * (2 - length) * gain;
    if (crossing.size() > 1) {
      Vector after = multiply(model, alpha, crossing, overshoots);
      const double clipping_loss = dot(take(after, crossing), overshoots) / 2;
      clips = gain - clipping_loss > net_gain || (is_bold && ssize(crossing) >= kLeastBoldClip &&
                                                  clipping_loss < kLargestBoldLoss * gain);
      if (clips) {
        descent = std::move(after);
        net_gain = gain - clipping_loss;
      }
    }
    if (clips) length = 1;
    for (Index i = 0; i < ssize(members_); ++i) goal[members_[i]] += length * direction[i];
    total_gain += net_gain;
    if (crossing.empty()) break;
    if (!clips) {
      scale(1 - length, descent);
      crossing = {first};
    }

    Vector by_variable(goal.size());
    put(descent, members_, by_variable);
    for (const Index i : crossing) goal[members_[i]] = 0;
    Indices remaining = members_;
    for (Index i = ssize(crossing) - 1; i >= 0; --i)
      remaining.erase(remaining.begin() + crossing[i]);
    remove_all(crossing);
    append(model, alpha, IndexView(remaining).subspan(members_.size()));
    descent = take(by_variable, members_);
  }
  return total_gain;
}

bool Newton::step(Quadratic& model, const Penalty& penalty, double alpha, Span w) {
  expansion_.clear();
  if (!penalty.expand(w, expansion_)) return false;
  if (expansion_.variables.empty()) return true;
  place_in_expansion_ = places_in(expansion_.variables, ssize(w));
  const bool is_current = update_factor(model, alpha, w);

  Vector goal(w.begin(), w.end());
  const bool is_bold = careful_steps_-- <= 0;
  if (!(minimize_keeping_signs(model, alpha, is_bold, goal) >= 0) && is_bold) {
    careful_steps_ = caution_ *= 2;
    return step(model, penalty, alpha, w);
  }
  // Rounding in a step to the first crossing can leave a tie just beyond zero.
  for (Index i = 0; i < ssize(expansion_.variables); ++i) {
    const Index j = expansion_.variables[i];
    if (expansion_.has_kink[i] && goal[j] * w[j] < 0) goal[j] = 0;
  }
  return descend(model, penalty, alpha, goal, 30, w) == 1 && is_current;
}

}  // namespace structsparse
