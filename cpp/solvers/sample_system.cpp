#include "solvers/sample_system.hpp"

#include "base/blas.hpp"

namespace structsparse {
namespace {

// Columns in one rank update.
constexpr Index kPanelColumns = 256;

/// The places where two weights differ by enough to slow Newton's method.
Indices changed_places(View old, View current) {
  Indices changed;
  for (Index j = 0; j < ssize(current); ++j) {
    if (std::abs(current[j] - old[j]) > 1e-6 * old[j]) changed.push_back(j);
  }
  return changed;
}

}  // namespace

double typical_ridge(const Expansion& expansion) {
  return sum(expansion.diagonal) / std::max<Index>(count_nonzero(expansion.diagonal), 1);
}

void SampleSystem::OuterProducts::update(const WorkingSet& set, View new_weights) {
  const Index n = set.problem().rows();
  if (sum.rows() == 0) {
    sum.resize(n, n);
    fill(sum.all(), 0);
  }
  weights.resize(new_weights.size(), 0.0);
  Indices rising, falling;
  for (const Index j : changed_places(weights, new_weights)) {
    (new_weights[j] > weights[j] ? rising : falling).push_back(j);
  }
  for (const auto& [sign, changed] : {std::pair(1.0, &rising), std::pair(-1.0, &falling)}) {
    for (Index first = 0; first < ssize(*changed); first += kPanelColumns) {
      Matrix panel(n, std::min(kPanelColumns, ssize(*changed) - first));
      fill(panel.all(), 0);
      for (Index i = 0; i < panel.columns(); ++i) {
        const Index j = (*changed)[first + i];
        set.columns(0).add(std::sqrt(std::abs(new_weights[j] - weights[j])), {set.slot(j)},
                           panel.column(i));
        weights[j] = new_weights[j];
      }
      blas::rank_update(sign, panel.all(), blas::Form::plain, 1, sum.all());
    }
  }
}

void SampleSystem::keep(IndexView places) {
  forget();
  for (OuterProducts* products : {&flat_, &curved_}) {
    if (products->weights.empty()) continue;
    const IndexView known = places_below(places, ssize(products->weights));
    Vector kept(products->weights.size(), 0.0);
    put(take(products->weights, known), known, kept);
    products->update(set_, kept);
    products->weights = take(kept, known);
  }
}

bool SampleSystem::update_factor() {
  const Index n = set_.problem().rows();
  factored_diagonal_.resize(diagonal_.size(), 0.0);
  Indices changed = changed_places(factored_diagonal_, diagonal_);
  // A new factor takes as long as about this many updates.
  if (ssize(changed) > 6 + n / 9) return false;
  std::ranges::partition(changed, [&](Index j) { return diagonal_[j] > factored_diagonal_[j]; });
  Vector column(n);
  for (const Index j : changed) {
    const double change = sigma_ * (diagonal_[j] - factored_diagonal_[j]);
    fill(column, 0);
    set_.columns(0).add(std::sqrt(std::abs(change)), {set_.slot(j)}, column);
    if (!factor_.update(change > 0 ? 1 : -1, column)) return false;
    factored_diagonal_[j] = diagonal_[j];
  }
  return true;
}

void SampleSystem::refactor(const Expansion& expansion, double step) {
  const double mix = 1 / (1 + step * typical_ridge(expansion));
  Vector flat(diagonal_.size(), 0.0), curved(diagonal_.size(), 0.0);
  for (Index i = 0; i < ssize(expansion.variables); ++i) {
    const Index j = expansion.variables[i];
    expansion.diagonal[i] > 0 ? curved[j] = diagonal_[j] / mix : flat[j] = 1;
  }
  flat_.update(set_, flat);
  curved_.update(set_, curved);
  const View h = hessian_.curvature().values();
  factor_.truncate(0);
  factor_.append(ssize(h), [&, sigma = sigma_](Block system) {
    for (Index j = 0; j < system.rows; ++j) {
      const View first = flat_.sum.column(j), second = curved_.sum.column(j);
      for (Index i = j; i < system.rows; ++i) system(i, j) = sigma * (first[i] + mix * second[i]);
      system(j, j) += 1 / h[j];
    }
  });
  factored_diagonal_ = diagonal_;
}

/// Woodbury's identity turns the rank-one terms of the penalty's Hessian into those of J.
void SampleSystem::set_terms(const Expansion& expansion, double step) {
  const Index count = ssize(expansion.terms);
  const bool has_intercept = hessian_.curvature().has_intercept();
  terms_.resize(set_.size(), count);
  inner_.resize(count, count);
  borders_.resize(factor_.size(), count + has_intercept);
  fill(terms_.all(), 0);
  for (Index r = 0; r < count; ++r) {
    const auto& [weight, places, vector] = expansion.terms[r];
    const Indices variables = take(expansion.variables, places);
    for (Index i = 0; i < ssize(places); ++i)
      terms_(variables[i], r) = diagonal_[variables[i]] * vector[i];
    for (Index s = 0; s <= r; ++s)
      inner_(r, s) = inner_(s, r) = dot(take(terms_.column(s), variables), vector);
    inner_(r, r) += 1 / (step * weight);
    set_.multiply(terms_.column(r), borders_.column(r));
  }
  if (has_intercept) fill(borders_.column(count), 1);
  for (Index r = 0; r < borders_.columns(); ++r) factor_.solve_forward(borders_.column(r));
}

void SampleSystem::assign(const Expansion& expansion, double alpha, double sigma) {
  const double step = sigma * alpha;
  diagonal_.assign(set_.size(), 0.0);
  for (Index i = 0; i < ssize(expansion.variables); ++i) {
    diagonal_[expansion.variables[i]] = 1 / (1 + step * expansion.diagonal[i]);
  }
  const bool may_update = factor_.size() > 0 && sigma == sigma_;
  sigma_ = sigma;
  if (!may_update || !update_factor()) refactor(expansion, step);
  set_terms(expansion, step);
}

void SampleSystem::apply_jacobian(Span u) const {
  const Index count = terms_.columns();
  Vector along(count), inner(count * count);
  for (Index r = 0; r < count; ++r) along[r] = dot(terms_.column(r), u);
  for (Index j = 0; j < ssize(u); ++j) u[j] *= diagonal_[j];
  if (count == 0) return;
  copy(inner_.all(), as_block(inner, count));
  if (!blas::solve(as_block(inner, count), as_block(along))) return;
  for (Index r = 0; r < count; ++r) add(-along[r], terms_.column(r), u);
}

void SampleSystem::solve(Span x) const {
  factor_.solve_forward(x);
  if (const Index count = borders_.columns(); count > 0) {
    Vector along(count), small(count * count);
    for (Index r = 0; r < count; ++r) {
      along[r] = dot(borders_.column(r), x);
      for (Index s = 0; s < count; ++s) {
        const bool is_term = std::max(r, s) < terms_.columns();
        small[r * count + s] =
            dot(borders_.column(r), borders_.column(s)) - (is_term ? inner_(r, s) / sigma_ : 0);
      }
    }
    if (blas::solve(as_block(small, count), as_block(along))) {
      for (Index r = 0; r < count; ++r) add(-along[r], borders_.column(r), x);
    }
  }
  factor_.solve_backward(x);
}

}  // namespace structsparse
