#include "components/variance_bound.hpp"

#include <utility>

#include "components/largest.hpp"
#include "components/relaxation.hpp"

namespace structsparse {
namespace {

// Up to this size, a few eigenvalue problems for the bound take less than 0.1 s.
constexpr Index kMaxDualSide = 300;
// So many columns of 3,000 entries stay in the second-level cache.
constexpr Index kDiscsPerPanel = 16;

/// The farthest reach of a disc, or `known` if that is less. The large variances go first, so that
/// most columns are ruled out by their largest entry.
double bound_by_discs(const Covariance& covariance, Index count, double known) {
  const View diagonal = covariance.diagonal();
  Indices order = index_range(0, covariance.size());
  std::ranges::stable_sort(order, std::greater(), [&](Index j) { return diagonal[j]; });
  double farthest = -kInfinity;
  for (Index first = 0; first < ssize(order) && farthest < known; first += kDiscsPerPanel) {
    const IndexView chosen =
        IndexView(order).subspan(first, std::min(kDiscsPerPanel, ssize(order) - first));
    Matrix columns = covariance.columns(chosen);
    for (Index i = 0; i < ssize(chosen); ++i) {
      const Span column = columns.column(i);
      double reach = std::exchange(column[chosen[i]], 0);
      if (reach + (count - 1) * max_magnitude(column) <= farthest) continue;
      for (const Index j : largest_positions(column, count - 1)) reach += std::abs(column[j]);
      farthest = std::max(farthest, reach);
    }
  }
  return std::min(farthest, known);
}

/// The duals clip C at shares of its largest entry off the diagonal.
double bound_by_duals(const Covariance& covariance, Index count) {
  const Matrix entries = covariance.columns(index_range(0, covariance.size()));
  double largest = 0, bound = kInfinity;
  for (Index j = 1; j < covariance.size(); ++j)
    largest = std::max(largest, max_magnitude(entries.column(j).first(j)));
  for (double share = 0.1; share < 0.8; share += 0.15)
    bound = std::min(bound, dual_bound(entries.all(), entries.all(), share * largest, 1, count));
  return bound;
}

}  // namespace

double bound_variance(const Covariance& covariance, Index count) {
  double bound = sum(take(covariance.diagonal(), covariance.largest_variances(count))) +
                 (count - 1) * covariance.deficit();
  if (!covariance.is_stored()) return bound;
  if (covariance.size() <= kMaxDualSide) bound = std::min(bound, bound_by_duals(covariance, count));
  return bound_by_discs(covariance, count, bound);
}

}  // namespace structsparse
