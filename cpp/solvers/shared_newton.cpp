#include "solvers/shared_newton.hpp"

#include "base/blas.hpp"

namespace structsparse {
namespace {

using blas::Form;

/// The support in pieces, each of which is one block's variables on one feature.
struct Pieces {
  Indices of_place;
  Indices slots;
  /// −1 outside every term.
  Indices terms;
  Vector ridges;
};

Pieces cut_into_pieces(const WorkingSet& set, const Expansion& expansion) {
  Pieces pieces;
  pieces.of_place.assign(expansion.variables.size(), -1);
  Indices latest(set.columns(0).size(), -1);
  const auto assign = [&](Index place, Index term) {
    const Index slot = set.slot(expansion.variables[place]);
    if (latest[slot] < 0 || pieces.terms[latest[slot]] != term) {
      latest[slot] = ssize(pieces.slots);
      pieces.slots.push_back(slot);
      pieces.terms.push_back(term);
      pieces.ridges.push_back(expansion.diagonal[place]);
    }
    pieces.of_place[place] = latest[slot];
  };
  for (Index term = 0; term < ssize(expansion.terms); ++term) {
    for (const Index place : expansion.terms[term].places) assign(place, term);
  }
  for (Index place = 0; place < ssize(pieces.of_place); ++place) {
    if (pieces.of_place[place] < 0) assign(place, -1);
  }
  return pieces;
}

/// Adds to `step`, which solves the system without the terms, what they change. `units` holds the
/// terms' vectors.
void add_terms(const Expansion& expansion, const Pieces& pieces, double alpha, ConstBlock inverse,
               Block units, Block step) {
  const Index count = ssize(expansion.terms);
  const Index within = ssize(pieces.terms) - std::ranges::count(pieces.terms, -1);
  Matrix cosines(within, within);
  blas::multiply(1, units.block(0, 0, units.rows, within), Form::transposed,
                 units.block(0, 0, units.rows, within), Form::plain, 0, cosines.all());
  Cholesky factor;
  factor.append(count, [&](Block inner) {
    fill(inner, 0);
    for (Index r = 0; r < count; ++r) inner(r, r) = -1 / (alpha * expansion.terms[r].weight);
    for (Index b = 0; b < within; ++b) {
      for (Index a = 0; a < within; ++a)
        inner(pieces.terms[a], pieces.terms[b]) -= inverse(a, b) * cosines(a, b);
    }
  });
  Vector along(count, 0.0);
  for (Index a = 0; a < within; ++a) along[pieces.terms[a]] += dot(units.column(a), step.column(a));
  factor.solve(along);
  for (Index a = 0; a < within; ++a) scale(along[pieces.terms[a]], units.column(a));
  blas::multiply(1, units, Form::plain, inverse, Form::plain, 1, step);
}

}  // namespace

double SharedNewton::interval(const Expansion& expansion, int steps) {
  const WorkingSet& set = model_.set();
  const double outputs = set.problem().outputs(), size = ssize(expansion.variables) / outputs;
  if (size > kMaxMatrixSide / 2 || std::ranges::count(expansion.has_kink, true) > 0)
    return kInfinity;
  const double sweep = SharedQuadratic::sweep_cost(set) + kVisitCost * set.size();
  const double step =
      square(size) * (size / blas::kCholeskySpeedup + 3 * outputs / blas::kProductSpeedup + 20);
  return std::max(step / sweep + 2, steps < 12 ? 0.0 : 12.0) - 1;
}

void SharedNewton::correct(const Penalty& penalty, const Expansion& expansion, double alpha,
                           Span w) {
  const WorkingSet& set = model_.set();
  const Pieces pieces = cut_into_pieces(set, expansion);
  const Index size = ssize(pieces.slots), outputs = set.problem().outputs();
  const ConstBlock gram = model_.gram();
  Matrix inverse(size, size), pull(outputs, size), units(outputs, size), step(outputs, size);
  for (Index b = 0; b < size; ++b) {
    for (Index a = b; a < size; ++a) inverse(a, b) = gram(pieces.slots[a], pieces.slots[b]);
    inverse(b, b) = (inverse(b, b) + alpha * pieces.ridges[b]) * (1 + 1e-12);
  }
  if (alpha == 0 || !blas::invert_positive(inverse.all())) return;

  const auto entry = [&](Matrix& matrix, Index place) -> double& {
    return matrix(set.output(expansion.variables[place]), pieces.of_place[place]);
  };
  Vector goal(w.size());
  model_.descents(goal);
  fill(pull.all(), 0);
  fill(units.all(), 0);
  for (Index place = 0; place < ssize(expansion.variables); ++place) {
    entry(pull, place) = goal[expansion.variables[place]] - alpha * expansion.gradient[place];
  }
  for (const auto& [weight, places, vector] : expansion.terms) {
    for (Index i = 0; i < ssize(places); ++i) entry(units, places[i]) = vector[i];
  }
  blas::multiply(1, pull.all(), Form::plain, inverse.all(), Form::plain, 0, step.all());
  add_terms(expansion, pieces, alpha, inverse.all(), units.all(), step.all());

  for (double length = 1; length > 1e-2; length /= 3) {
    copy(w, goal);
    for (Index place = 0; place < ssize(expansion.variables); ++place) {
      goal[expansion.variables[place]] += length * entry(step, place);
    }
    penalty.confine(w, goal);
    if (descend(model_, penalty, alpha, goal, 0, w) > 0) return;
  }
}

}  // namespace structsparse
