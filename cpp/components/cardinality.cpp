#include "components/cardinality.hpp"

#include <random>
#include <set>

#include "base/blas.hpp"
#include "base/interrupt.hpp"
#include "components/component_rule.hpp"
#include "components/relaxation.hpp"

namespace structsparse {
namespace {

// Single variables that the power iteration starts from, and its results that go on to swaps.
constexpr Index kStarts = 31;
constexpr Index kFinalists = 4;
constexpr int kMostPowerSteps = 60;
// Swaps that are tried in full, when none is sure to gain.
constexpr Index kTrialSwaps = 8;
// Swaps keep the support's columns of C: at most 160 MB.
constexpr Index kMaxColumnNumbers = 20'000'000;
// Up to this size, a few eigenvalue problems for the bound take less than 0.1 s.
constexpr Index kMaxBoundSide = 300;

struct Candidate {
  Indices support;
  Vector weights;
  double value = -kInfinity;
};

/// The `count` largest positions, in increasing order.
Indices top_positions(View scores, Index count) {
  Indices order;
  for (Index j = 0; j < ssize(scores); ++j) {
    if (scores[j] == kInfinity) order.push_back(j);
  }
  if (ssize(order) == count) return order;
  order = index_range(0, ssize(scores));
  count = std::min(count, ssize(scores));
  std::ranges::nth_element(order, order.begin() + count, {},
                           [&](Index j) { return std::pair(-scores[j], j); });
  order.resize(count);
  std::ranges::sort(order);
  return order;
}

/// All the starts at once. Returns the distinct results, best first.
std::vector<Candidate> iterate_powers(const Covariance& covariance, Index count, Matrix x) {
  std::vector<Candidate> candidates(x.columns());
  for (int step = 0, idle_steps = 0; step < kMostPowerSteps && idle_steps < 2; ++step) {
    poll_interrupt();
    for (Index s = 0; s < x.columns(); ++s) {
      keep_largest(count, x.column(s));
      if (const double norm = euclidean_norm(x.column(s)); norm > 0) scale(1 / norm, x.column(s));
    }
    Matrix images = covariance.multiply(x.all());
    ++idle_steps;
    for (Index s = 0; s < x.columns(); ++s) {
      const double value = dot(x.column(s), images.column(s));
      if (value > candidates[s].value + 1e-4 * std::abs(value)) idle_steps = 0;
      if (value > candidates[s].value) {
        Vector sizes(x.rows());
        // Where x has too few non-zeros, the variables that it pulls on fill the support.
        for (Index j = 0; j < x.rows(); ++j)
          sizes[j] = x(j, s) != 0 ? kInfinity : std::abs(images(j, s));
        const Indices support = top_positions(sizes, count);
        candidates[s] = {support, take(x.column(s), support), value};
      }
      add(covariance.deficit(), x.column(s), images.column(s));
    }
    x = std::move(images);
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::value);
  std::set<Indices> seen;
  std::vector<Candidate> distinct;
  for (Candidate& each : candidates) {
    if (count_nonzero(each.weights) > 0 && seen.insert(each.support).second)
      distinct.push_back(std::move(each));
  }
  return distinct;
}

/// Makes the weights the best for the support. `within` is C on it.
void optimize_weights(const Matrix& within, Candidate& candidate) {
  const Indices all = index_range(0, within.rows());
  candidate.value = lead([&](View x, Span out) { dot_columns(within.all(), all, x, out); }, 1e-10,
                         candidate.weights)
                        .value;
}

struct Swap {
  double value;
  Index place;
  Index variable;
};

/// For each place, the variable whose plane with the rest of the vector holds the most variance.
std::vector<Swap> rate_swaps(View diagonal, const Matrix& columns, const Candidate& candidate) {
  const auto& [support, weights, value] = candidate;
  Vector pulls(diagonal.size(), 0.0), values(diagonal.size());
  combine_columns(columns.all(), index_range(0, ssize(support)), weights, pulls);
  std::vector<Swap> swaps;
  for (Index place = 0; place < ssize(support); ++place) {
    const double weight = weights[place], inverse = 1 / std::max(1 - square(weight), 1e-8);
    const double rest =
        (value - 2 * weight * pulls[support[place]] + square(weight) * diagonal[support[place]]) *
        inverse;
    const View column = columns.column(place);
    for (Index j = 0; j < ssize(diagonal); ++j) {
      values[j] =
          (rest + diagonal[j]) / 2 + std::sqrt(square(rest - diagonal[j]) / 4 +
                                               square(pulls[j] - weight * column[j]) * inverse);
    }
    for (const Index j : support) values[j] = -kInfinity;
    const Index best = std::ranges::max_element(values) - values.begin();
    if (values[best] > -kInfinity) swaps.push_back({values[best], place, best});
  }
  std::ranges::stable_sort(swaps, std::greater(), &Swap::value);
  swaps.resize(std::min(ssize(swaps), kTrialSwaps));
  return swaps;
}

void improve_by_swaps(const Covariance& covariance, Candidate& candidate) {
  const Index count = ssize(candidate.support);
  if (count * covariance.size() > kMaxColumnNumbers) {
    Vector spread(covariance.size(), 0.0);
    const auto multiply = [&](View x, Span out) {
      put(x, candidate.support, spread);
      copy(take(covariance.multiply(as_const_block(spread)).column(0), candidate.support), out);
    };
    candidate.value = lead(multiply, 1e-10, candidate.weights).value;
    return;
  }
  Matrix columns = covariance.columns(candidate.support), within(count, count);
  for (Index a = 0; a < count; ++a)
    copy(take(columns.column(a), candidate.support), within.column(a));
  optimize_weights(within, candidate);
  const auto try_swap = [&](const Swap& swap) {
    Candidate trial = candidate;
    Matrix changed = within.clone();
    trial.support[swap.place] = swap.variable;
    for (Index a = 0; a < count; ++a)
      changed(a, swap.place) = changed(swap.place, a) = columns(swap.variable, a);
    changed(swap.place, swap.place) = covariance.diagonal()[swap.variable];
    trial.weights[swap.place] = 1e-3;
    optimize_weights(changed, trial);
    if (!(trial.value > candidate.value + 1e-12 * std::abs(candidate.value))) return false;
    candidate = std::move(trial);
    within = std::move(changed);
    copy(covariance.columns({&swap.variable, 1}).column(0), columns.column(swap.place));
    return true;
  };
  for (Index round = 0; round < 10 * count + 20; ++round) {
    poll_interrupt();
    if (std::ranges::none_of(rate_swaps(covariance.diagonal(), columns, candidate), try_swap))
      return;
  }
}

/// The least of the bounds by the trace, Gershgorin's discs and some simple duals.
double simple_bound(const Covariance& covariance, Index count) {
  const View diagonal = covariance.diagonal();
  double bound =
      sum(take(diagonal, top_positions(diagonal, count))) + (count - 1) * covariance.deficit();
  const Matrix* entries = covariance.entries();
  if (!entries) return bound;
  double disc = -kInfinity, largest = 0;
  for (Index j = 0; j < covariance.size(); ++j) {
    if (j % 64 == 0) poll_interrupt();
    Vector sizes(entries->column(j).begin(), entries->column(j).end());
    sizes[j] = 0;
    largest = std::max(largest, max_magnitude(sizes));
    if (count > 1) keep_largest(count - 1, sizes);
    disc = std::max(
        disc, diagonal[j] +
                  (count > 1 ? std::transform_reduce(sizes.begin(), sizes.end(), 0.0, std::plus(),
                                                     [](double x) { return std::abs(x); })
                             : 0));
  }
  for (double share = 0.1; share < 0.8 && covariance.size() <= kMaxBoundSide; share += 0.15) {
    bound = std::min(bound, dual_bound(entries->all(), entries->all(), share * largest, 1, count));
  }
  return std::min(bound, disc);
}

}  // namespace

CardinalityFit fit_cardinalities(Covariance covariance, IndexView counts,
                                 const CardinalityOptions& options) {
  const Index p = covariance.size();
  CardinalityFit fit{Matrix(p, ssize(counts)), Vector(counts.size(), 0.0), true};
  fill(fit.components.all(), 0);
  const double negligible = 1e-12 * max_magnitude(covariance.diagonal());
  std::mt19937_64 generator;
  std::normal_distribution<double> normal;
  for (Index c = 0; c < ssize(counts); ++c) {
    const Index count = std::min(counts[c], p);
    Matrix starts = covariance.columns(top_positions(covariance.diagonal(), kStarts));
    const auto add_start = [&]() -> Span {
      starts.resize(p, starts.columns() + 1);
      return starts.column(starts.columns() - 1);
    };
    const Span principal = add_start();
    std::ranges::generate(principal, [&] { return normal(generator); });
    const auto multiply = [&](View x, Span out) {
      copy(covariance.multiply(as_const_block(x)).column(0), out);
    };
    // A rough eigenvector is start enough. Its value needs digits only if it is the best bound.
    double bound = simple_bound(covariance, count);
    Eigenpair top = lead(multiply, 1e-2, principal);
    if (top.value < bound) {
      top = lead(multiply, 1e-7, principal);
      bound = std::min(bound, top.value + top.error);
    }
    fit.upper_bounds[c] = std::max(bound, 0.0);
    if (top.value <= negligible) continue;
    const Span single = add_start();
    fill(single, 0);
    single[top_positions(covariance.diagonal(), 1)[0]] = 1;
    if (options.relaxes && count > 1) {
      const Relaxation relaxed =
          relax(covariance.entries()->all(), count, options.tolerance, options.max_steps);
      for (Index j = 0; j < relaxed.vectors.columns(); ++j)
        copy(relaxed.vectors.column(j), add_start());
      fit.upper_bounds[c] = std::min(fit.upper_bounds[c], relaxed.upper_bound);
      fit.has_converged &= relaxed.has_converged;
    }

    std::vector<Candidate> candidates = iterate_powers(covariance, count, std::move(starts));
    candidates.resize(std::min(ssize(candidates), p <= kStarts ? p : kFinalists));
    for (Candidate& candidate : candidates) improve_by_swaps(covariance, candidate);
    const Candidate& best = *std::ranges::max_element(candidates, {}, &Candidate::value);
    if (best.value <= negligible) continue;
    for (Index a = 0; a < count; ++a)
      fit.components(best.support[a], c) = std::abs(best.weights[a]) > 1e-9 ? best.weights[a] : 0;
    fit.upper_bounds[c] = std::max(fit.upper_bounds[c], best.value) * (1 + 1e-12);
    covariance.deflate(options.deflation, fit.components.column(c));
  }
  return fit;
}

}  // namespace structsparse
