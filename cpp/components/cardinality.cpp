#include "components/cardinality.hpp"

#include <random>
#include <set>
#include <utility>

#include "base/interrupt.hpp"
#include "components/largest.hpp"
#include "components/relaxation.hpp"
#include "components/variance_bound.hpp"

namespace structsparse {
namespace {

// Single variables that the power iteration starts from, and its results that go on to swaps.
constexpr Index kStarts = 31;
constexpr Index kFinalists = 4;
constexpr int kMostPowerSteps = 60;
// A start ends after two steps that gain less than this share. At 1e-4, one of 120 random matrices
// lost 0.07% of its variance.
constexpr double kLeastGain = 1e-6;
// Swaps that are tried in full, when none is sure to gain.
constexpr Index kTrialSwaps = 8;
// Swaps keep the support's columns of C: at most 160 MB.
constexpr Index kMaxColumnNumbers = 20'000'000;

struct Candidate {
  Indices support;
  Vector weights;
  double value = -kInfinity;
};

/// The unit vector nearest to `x` that has only `count` non-zeros.
Candidate truncate(View x, Index count) {
  Candidate result{largest_positions(x, count), {}};
  result.weights = take(x, result.support);
  if (const double norm = euclidean_norm(result.weights); norm > 0) scale(1 / norm, result.weights);
  return result;
}

/// C times each, in one pass.
Matrix multiply_all(const Covariance& covariance, const std::vector<Candidate>& vectors) {
  Indices chosen, places(covariance.size(), -1);
  for (const Candidate& each : vectors) {
    for (const Index j : each.support) places[j] = 0;
  }
  for (Index j = 0; j < covariance.size(); ++j) {
    if (places[j] < 0) continue;
    places[j] = ssize(chosen);
    chosen.push_back(j);
  }
  Matrix weights = zeros(ssize(chosen), ssize(vectors));
  for (Index s = 0; s < ssize(vectors); ++s)
    put(vectors[s].weights, take(places, vectors[s].support), weights.column(s));
  return covariance.multiply(chosen, weights.all());
}

/// All the starts at once, each until it stalls or joins another. Returns the distinct results,
/// best first.
std::vector<Candidate> iterate_powers(const Covariance& covariance, Index count,
                                      const Matrix& starts) {
  std::vector<Candidate> best(starts.columns()), current;
  Indices running = index_range(0, starts.columns()), idle_steps(running.size(), 0);
  for (const Index s : running) current.push_back(truncate(starts.column(s), count));
  for (int step = 0; step < kMostPowerSteps && !running.empty(); ++step) {
    poll_interrupt();
    Matrix images = multiply_all(covariance, current);
    std::vector<Candidate> next;
    Indices still_running;
    for (Index i = 0; i < ssize(running); ++i) {
      const Index s = running[i];
      const Span image = images.column(i);
      Candidate& x = current[i];
      x.value = dot(x.weights, take(image, x.support));
      const bool gains = x.value > best[s].value + kLeastGain * std::abs(x.value);
      idle_steps[s] = gains ? 0 : idle_steps[s] + 1;
      const bool has_joined = std::ranges::any_of(best, [&](const Candidate& other) {
        return &other != &best[s] && other.value >= x.value && other.support == x.support &&
               square(dot(other.weights, x.weights)) > 1 - kLeastGain;
      });
      if (idle_steps[s] < 2 && !has_joined) {
        for (Index a = 0; a < count; ++a)
          image[x.support[a]] += covariance.deficit() * x.weights[a];
        next.push_back(truncate(image, count));
        still_running.push_back(s);
      }
      if (x.value > best[s].value) best[s] = std::move(x);
    }
    current = std::move(next);
    running = std::move(still_running);
  }
  std::ranges::stable_sort(best, std::greater(), &Candidate::value);
  std::set<Indices> seen;
  std::erase_if(best, [&](const Candidate& each) {
    return count_nonzero(each.weights) == 0 || !seen.insert(each.support).second;
  });
  return best;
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

/// The largest magnitude in a variable's column, off the diagonal.
double largest_link(View column, Index variable) {
  return std::max(max_magnitude(column.first(variable)),
                  max_magnitude(column.subspan(variable + 1)));
}

/// Of a symmetric 2 × 2 matrix.
double top_eigenvalue(double first, double second, double squared_link) {
  return (first + second) / 2 + std::sqrt(square(first - second) / 4 + squared_link);
}

/// For a place, the best variable is the one whose plane with the rest of the vector holds the most
/// variance. Returns the best places, best first. `links` has each column's `largest_link`.
std::vector<Swap> rate_swaps(View diagonal, const Matrix& columns, View links,
                             const Candidate& candidate) {
  const auto& [support, weights, value] = candidate;
  const Indices places = index_range(0, ssize(support));
  Vector pulls(diagonal.size(), 0.0), variances(diagonal.begin(), diagonal.end());
  combine_columns(columns.all(), places, weights, pulls);
  const Vector own_pulls = take(pulls, support);
  for (const Index j : support) pulls[j] = variances[j] = 0;
  const double largest_pull = max_magnitude(pulls), largest_variance = max_magnitude(variances);
  for (const Index j : support) variances[j] = -kInfinity;

  // The small weights go first. They are the likely winners, and then rule out the other places.
  Indices order = places;
  std::ranges::stable_sort(order, {}, [&](Index a) { return std::abs(candidate.weights[a]); });
  std::vector<Swap> swaps;
  for (const Index place : order) {
    const double weight = weights[place], inverse = 1 / std::max(1 - square(weight), 1e-8);
    const double rest =
        (value - 2 * weight * own_pulls[place] + square(weight) * diagonal[support[place]]) *
        inverse;
    Swap best{std::max(rest, ssize(swaps) == kTrialSwaps ? swaps.back().value : rest), place, -1};
    const double most_link = largest_pull + std::abs(weight) * links[place];
    if (top_eigenvalue(rest, largest_variance, square(most_link) * inverse) < best.value) continue;
    const View column = columns.column(place);
    for (Index j = 0; j < ssize(diagonal); ++j) {
      const double link = square(pulls[j] - weight * column[j]) * inverse;
      // The characteristic polynomial tells without a root whether the eigenvalue is higher.
      if (link > (best.value - rest) * (best.value - variances[j]) || variances[j] > best.value)
        best = {top_eigenvalue(rest, variances[j], link), place, j};
    }
    if (best.variable < 0) continue;
    swaps.insert(std::ranges::upper_bound(swaps, best.value, std::greater(), &Swap::value), best);
    swaps.resize(std::min(ssize(swaps), kTrialSwaps));
  }
  return swaps;
}

void improve_by_swaps(const Covariance& covariance, Candidate& candidate) {
  const Index count = ssize(candidate.support);
  if (count * covariance.size() > kMaxColumnNumbers) {
    const auto multiply = [&](View x, Span out) {
      const Matrix product = covariance.multiply(candidate.support, as_const_block(x));
      copy(take(product.column(0), candidate.support), out);
    };
    candidate.value = lead(multiply, 1e-10, candidate.weights).value;
    return;
  }
  Matrix columns = covariance.columns(candidate.support), within(count, count);
  Vector links(count);
  for (Index a = 0; a < count; ++a) {
    copy(take(columns.column(a), candidate.support), within.column(a));
    links[a] = largest_link(columns.column(a), candidate.support[a]);
  }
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
    links[swap.place] = largest_link(columns.column(swap.place), swap.variable);
    return true;
  };
  for (Index round = 0; round < 10 * count + 20; ++round) {
    poll_interrupt();
    if (std::ranges::none_of(rate_swaps(covariance.diagonal(), columns, links, candidate),
                             try_swap))
      return;
  }
}

}  // namespace

CardinalityFit fit_cardinalities(Covariance covariance, IndexView counts,
                                 const CardinalityOptions& options) {
  const Index p = covariance.size();
  CardinalityFit fit{zeros(p, ssize(counts)), Vector(counts.size(), 0.0), true};
  const Indices all = index_range(0, p);
  const double negligible = 1e-12 * max_magnitude(covariance.diagonal());
  std::mt19937_64 generator;
  std::normal_distribution<double> normal;
  for (Index c = 0; c < ssize(counts); ++c) {
    const Index count = std::min(counts[c], p);
    const Indices singles = covariance.largest_variances(kStarts);
    Matrix starts = covariance.columns(singles);
    for (Index s = 0; s < ssize(singles); ++s) starts(singles[s], s) += covariance.deficit();
    const auto add_start = [&]() -> Span {
      starts.resize(p, starts.columns() + 1);
      return starts.column(starts.columns() - 1);
    };
    const Span principal = add_start();
    std::ranges::generate(principal, [&] { return normal(generator); });
    const auto multiply = [&](View x, Span out) {
      copy(covariance.multiply(all, as_const_block(x)).column(0), out);
    };
    // A rough eigenvector is start enough. Its value needs digits only if it is the best bound.
    double bound = bound_variance(covariance, count);
    Eigenpair top = lead(multiply, 1e-2, principal);
    if (top.value < bound) {
      top = lead(multiply, 1e-7, principal);
      bound = std::min(bound, top.value + top.error);
    }
    fit.upper_bounds[c] = std::max(bound, 0.0);
    if (top.value <= negligible) continue;
    if (options.relaxes && count > 1) {
      const Relaxation relaxed =
          relax(covariance.columns(all).all(), count, options.tolerance, options.max_steps);
      for (Index j = 0; j < relaxed.vectors.columns(); ++j)
        copy(relaxed.vectors.column(j), add_start());
      fit.upper_bounds[c] = std::min(fit.upper_bounds[c], relaxed.upper_bound);
      fit.has_converged &= relaxed.has_converged;
    }

    std::vector<Candidate> candidates = iterate_powers(covariance, count, starts);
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
