#include "solvers/splitting.hpp"

#include <utility>

#include "base/anderson.hpp"
#include "base/blas.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

using blas::Form;

// An eigendecomposition of this size cannot be interrupted for about 0.2 s.
constexpr Index kLargestBlock = 1000;
constexpr Index kMemory = 20;
constexpr Index kStepsPerCheck = 5;
constexpr Index kStepsPerWeight = 25;
constexpr Index kPatience = 400;

double distance(View a, View b) {
  Vector difference(a.begin(), a.end());
  add(-1, b, difference);
  return euclidean_norm(difference);
}

}  // namespace

std::vector<Splitting::Basis> Splitting::find_blocks() const {
  const WorkingSet& set = hessian_.set();
  const Problem& problem = set.problem();
  std::vector<Indices> places(problem.outputs());
  for (Index j = 0; j < set.size(); ++j)
    places[hessian_.curvature().is_coupled() ? 0 : set.output(j)].push_back(j);
  const bool may_share = problem.designs.size() == 1 && problem.loss->is_quadratic();
  const auto slot = [&](Index j) { return set.slot(j); };
  std::vector<Basis> blocks;
  for (const Indices& own : places) {
    if (own.empty()) continue;
    if (!may_share || blocks.empty() ||
        !std::ranges::equal(own, IndexView(blocks.back().places).first(blocks.back().size), {},
                            slot, slot)) {
      blocks.push_back({{}, ssize(own), {}, {}});
    }
    blocks.back().places.insert(blocks.back().places.end(), own.begin(), own.end());
  }
  return blocks;
}

double Splitting::setup_cost() const {
  if (!bases_.empty()) return 0;
  double cost = 0, numbers = 0;
  for (const Basis& block : find_blocks()) {
    numbers += square(block.size);
    if (block.size > kLargestBlock || numbers > square(kMaxMatrixSide)) return kInfinity;
    cost += square(block.size) * (block.size + hessian_.curvature().rows() / blas::kProductSpeedup);
  }
  return cost;
}

void Splitting::solve(Span x) const {
  for (const auto& [places, size, vectors, values] : bases_) {
    Vector own = take(x, places);
    const Block columns = as_block(own, ssize(places) / size);
    Matrix along = blas::product(vectors.all(), Form::transposed, columns, Form::plain);
    for (Index j = 0; j < along.columns(); ++j) {
      for (Index i = 0; i < size; ++i) along(i, j) /= std::max(values[i], 0.0) + weight_;
    }
    blas::multiply(1, vectors.all(), Form::plain, along.all(), Form::plain, 0, columns);
    put(own, places, x);
  }
}

bool Splitting::minimize(Smooth& model, const GapEstimate& gap, double target, Span w) {
  if (bases_.empty()) {
    bases_ = find_blocks();
    for (auto& [places, size, vectors, values] : bases_) {
      poll_interrupt();
      vectors.resize(size, size);
      hessian_.entries(IndexView(places).first(size), IndexView(places).first(size), vectors.all());
      values = blas::eigendecompose(vectors.all());
    }
  }
  const double largest = max_magnitude(gap.diagonal);
  if (!(largest > 0)) return false;
  if (weight_ == 0) {
    Vector diagonal(gap.diagonal.begin(), gap.diagonal.end());
    std::ranges::sort(diagonal);
    weight_ = std::sqrt(largest * std::max(diagonal[diagonal.size() / 2], 1e-14 * largest));
  }

  // The state is z = x + u/weight, for a point x and a subgradient u of the penalty there.
  const Vector start(w.begin(), w.end()), start_descents = model.image(w);
  Vector x = start, u = start_descents, z(w.size()), next(w.size()), marked_x = x, marked_u = u,
         plain;
  Anderson anderson(kMemory);
  const auto restart = [&] {
    z = x;
    add(1 / weight_, u, z);
    anderson.clear();
  };
  restart();
  double last_length = kInfinity, least_gap = kInfinity,
         least_objective = gap.alpha * gap.penalty.value(w);
  for (Index step = 1, last_progress = 0; step < 2 * last_progress + kPatience; ++step) {
    poll_interrupt();
    if (!(max_magnitude(z) < 1e140)) break;
    gap.penalty.prox(z, gap.alpha / weight_, x);
    for (Index j = 0; j < ssize(x); ++j) u[j] = weight_ * (z[j] - x[j]);
    const Vector descents = model.image(x);
    if (step % kStepsPerCheck == 0) {
      const double found = gap(x, descents);
      double objective = gap.alpha * gap.penalty.value(x);
      for (Index j = 0; j < ssize(x); ++j)
        objective -= (x[j] - start[j]) * (descents[j] + start_descents[j]) / 2;
      if (found <= target || objective <= least_objective) copy(x, w);
      if (found <= target) return true;
      if (found < 0.9 * least_gap || objective < least_objective - target) last_progress = step;
      least_gap = std::min(least_gap, last_progress == step ? found : kInfinity);
      least_objective = std::min(least_objective, objective);
    }
    std::ranges::transform(descents, u, next.begin(), std::minus());
    solve(next);
    const double length = euclidean_norm(next);
    if (anderson.size() > 1 && !(length <= last_length)) {
      z = plain;
      anderson.clear();
      continue;
    }
    // The weight follows the penalty's curvature along the way that the iterates have come.
    if (step % kStepsPerWeight == 0) {
      const double moved = distance(x, marked_x),
                   ratio = moved > 0 ? distance(u, marked_u) / moved / weight_ : 30;
      marked_x = x;
      marked_u = u;
      if (ratio < 1.0 / 3 || ratio > 3) {
        weight_ =
            std::clamp(weight_ * std::clamp(ratio, 1.0 / 30, 30.0), 1e-15 * largest, 1e6 * largest);
        restart();
        continue;
      }
    }
    add(1, z, next);
    anderson.record(z, next);
    last_length = length;
    plain = next;
    if (!anderson.extrapolate(z)) z = plain;
  }
  weight_ = 0;
  return false;
}

}  // namespace structsparse
