#include "components/half_planes.hpp"

#include <utility>

#include "base/errors.hpp"

namespace structsparse {
namespace {

constexpr double kSquaredDecay = 0.25;
// Norms are taken to be at least this share of the largest, so that their weights stay finite.
constexpr double kLeastNormShare = 1e-9;
// A slice whose root mean square is below this share of the largest entry is on its way to zero.
constexpr double kNegligibleShare = 1e-3;
// One update cuts at most this share of a support that is too large, so that the rest can adapt.
constexpr double kLargestCut = 0.05;

}  // namespace

HalfPlanes::HalfPlanes(IndexView heights, Index cells, double exponent, Index max_count)
    : cells_(cells), exponent_(exponent), max_count_(max_count) {
  require(cells > 0 && ssize(heights) % cells == 0 &&
              std::ranges::all_of(heights, [&](Index h) { return h >= 0 && h < 3 * cells; }),
          "The heights do not fit the grid");
  require(exponent > 0 && exponent <= 1, "exponent must be above 0 and at most 1, not ", exponent);
  for (Index first = 0; first < ssize(heights); first += cells) {
    for (const Index height : heights.subspan(first, cells))
      slice_of_.push_back(directions_.total() + height);
    directions_.append(std::ranges::max(heights.subspan(first, cells)) + 1);
  }
  Indices counts(directions_.total(), 0);
  for (const Index slice : slice_of_) ++counts[slice];
  for (const Index count : counts) slices_.append(count);
  Indices next = slices_.starts;
  members_.resize(slice_of_.size());
  for (Index e = 0; e < ssize(slice_of_); ++e) members_[next[slice_of_[e]]++] = e % cells;
}

Vector HalfPlanes::norms(View x) const {
  Vector result(directions_.total());
  for (Index d = 0; d < directions_.count(); ++d) {
    double squares = 0;
    for (Index slice = directions_.starts[d]; slice < directions_.starts[d + 1]; ++slice) {
      squares *= kSquaredDecay;
      for (const Index cell : slices_.of(slice, members_)) squares += square(x[cell]);
      result[slice] = slice + 1 < directions_.starts[d + 1] ? std::sqrt(squares) : 0;
    }
  }
  return result;
}

double HalfPlanes::combine(View norms) const {
  double total = 0;
  for (const double norm : norms) total += std::pow(norm, exponent_);
  return std::pow(total, 1 / exponent_);
}

double HalfPlanes::value(View component) const { return combine(norms(component)); }

double HalfPlanes::emptying_step(View component) const {
  const double size = value(component);
  return size > 0 ? dot(component, component) / size : 0;
}

/// Ω is concave in the squared norms, so its tangent at `old` is a ridge penalty that lies above
/// it.
void HalfPlanes::shrink(View old, double step, Span x) const {
  Vector weights = norms(old);
  const double total = combine(weights), floor = kLeastNormShare * max_magnitude(weights);
  if (total == 0) return count_nonzero(old) == 0 && step > 0 ? fill(x, 0) : void();
  for (Index d = 0; d < directions_.count(); ++d) {
    double above = 0;
    weights[directions_.starts[d + 1] - 1] = 0;
    for (Index slice = directions_.starts[d + 1] - 2; slice >= directions_.starts[d]; --slice) {
      const double norm = std::max(weights[slice], floor);
      weights[slice] = above =
          kSquaredDecay * above + step / norm * std::pow(total / norm, 1 - exponent_);
    }
  }
  Vector divisors(cells_, 1.0);
  for (Index first = 0; first < ssize(slice_of_); first += cells_) {
    for (Index cell = 0; cell < cells_; ++cell) divisors[cell] += weights[slice_of_[first + cell]];
  }
  const double before = max_magnitude(x);
  for (Index cell = 0; cell < cells_; ++cell) x[cell] /= divisors[cell];
  if (!(max_magnitude(x) > kLeastNormShare * before)) return fill(x, 0);
  if (max_count_ > 0)
    peel(1e-6, std::max<Index>(max_count_, (1 - kLargestCut) * count_nonzero(old)), x);
}

void HalfPlanes::finish(Span x) const {
  peel(kNegligibleShare, max_count_ > 0 ? max_count_ : cells_, x);
}

void HalfPlanes::peel(double negligible_share, Index max_count, Span x) const {
  const double negligible = square(negligible_share * max_magnitude(x));
  Indices outermost(directions_.starts.begin(), directions_.starts.end() - 1);
  for (Index count = count_nonzero(x); count > 1;) {
    Index weakest = -1;
    double least = kInfinity;
    for (Index& slice : outermost) {
      double squares = 0, size = 0;
      for (; size == 0; slice += size == 0) {
        for (const Index cell : slices_.of(slice, members_)) {
          squares += square(x[cell]);
          size += x[cell] != 0;
        }
      }
      if (size == count || squares / size >= least) continue;
      least = squares / size;
      weakest = slice;
    }
    if (weakest < 0 || (count <= max_count && least > negligible)) return;
    for (const Index cell : slices_.of(weakest, members_)) count -= std::exchange(x[cell], 0) != 0;
  }
}

}  // namespace structsparse
