#include "components/half_planes.hpp"

#include <utility>

#include "base/errors.hpp"

namespace structsparse {
namespace {

constexpr double kSquaredDecay = 0.25;
constexpr double kLeastSquare = 1e-290;
// Norms are taken to be at least this share of the largest, so that their weights stay finite.
constexpr double kLeastNormShare = 1e-9;
// A slice whose root mean square is below this share of the largest entry is on its way to zero.
constexpr double kNegligibleShare = 1e-3;
// One update cuts at most this share of a support that is too large, so that the rest can adapt.
constexpr double kLargestCut = 0.05;

}  // namespace

HalfPlanes::HalfPlanes(IndexView heights, IndexView tops, double exponent, Index max_count)
    : cells_(tops.empty() ? 0 : ssize(heights) / ssize(tops)),
      exponent_(exponent),
      max_count_(max_count) {
  require(cells_ > 0 && cells_ * ssize(tops) == ssize(heights), "The heights do not fit the grid");
  require(exponent > 0 && exponent <= 1, "exponent must be above 0 and at most 1, not ", exponent);
  const double ratio = std::pow(kSquaredDecay, exponent / 2);
  for (Index d = 0; d < ssize(tops); ++d) {
    const IndexView own = heights.subspan(d * cells_, cells_);
    const auto [lowest, highest] = std::ranges::minmax(own);
    require(lowest >= 0 && highest <= tops[d] && tops[d] <= INT32_MAX,
            "The heights do not fit the grid");
    Indices slice_at(highest + 1, -1), levels;
    for (const Index height : own) slice_at[height] = 0;
    for (Index height = 0; height <= highest; ++height) {
      if (slice_at[height] < 0) continue;
      slice_at[height] = directions_.total() + ssize(levels);
      levels.push_back(height);
    }
    for (const Index height : own) slice_of_.push_back(slice_at[height]);
    directions_.append(ssize(levels));
    levels.push_back(tops[d]);
    for (Index i = 0; i + 1 < ssize(levels); ++i) {
      const Index count = levels[i + 1] - levels[i];
      decays_.push_back(count == 1 ? kSquaredDecay : std::pow(kSquaredDecay, count));
      shares_.push_back(count == 1 ? 1 : (1 - std::pow(ratio, count)) / (1 - ratio));
    }
  }
  Indices counts(directions_.total(), 0);
  for (const Index slice : slice_of_) ++counts[slice];
  for (const Index count : counts) slices_.append(count);
  Indices next = slices_.starts;
  members_.resize(slice_of_.size());
  for (Index e = 0; e < ssize(slice_of_); ++e) members_[next[slice_of_[e]]++] = e % cells_;
}

Vector HalfPlanes::norms(View x) const {
  Vector result(directions_.total());
  for (Index d = 0; d < directions_.count(); ++d) {
    double squares = 0;
    for (Index slice = directions_.starts[d]; slice < directions_.starts[d + 1]; ++slice) {
      for (const Index cell : slices_.of(slice, members_)) squares += square(x[cell]);
      result[slice] = shares_[slice] > 0 ? squares : 0;
      // Subnormal numbers are many times slower.
      squares = squares > kLeastSquare ? squares * decays_[slice] : 0;
    }
  }
  for (double& entry : result) entry = std::sqrt(entry);
  return result;
}

double HalfPlanes::add_powers(View norms, Span roots) const {
  const auto apply = [&](auto power) { std::ranges::transform(norms, roots.begin(), power); };
  if (exponent_ == 0.5) {
    apply([](double norm) { return std::sqrt(norm); });
  } else {
    apply([&](double norm) { return std::pow(norm, exponent_); });
  }
  return dot(roots, shares_);
}

double HalfPlanes::value(View component) const {
  Vector sizes = norms(component);
  return std::pow(add_powers(sizes, sizes), 1 / exponent_);
}

double HalfPlanes::emptying_step(View component) const {
  const double size = value(component);
  return size > 0 ? dot(component, component) / size : 0;
}

/// Ω is concave in the squared norms, so its tangent at `old` is a ridge penalty that lies above
/// it.
void HalfPlanes::shrink(View old, double step, Span x) const {
  const Vector sizes = norms(old);
  Vector weights(sizes.size());
  const double powers = add_powers(sizes, weights);
  if (powers == 0) return count_nonzero(old) == 0 && step > 0 ? fill(x, 0) : void();
  // The tangent's weight on a squared norm is step·(Ω/norm)^(1 − a)/norm.
  const double floor = kLeastNormShare * max_magnitude(sizes),
               least_power = std::pow(floor, exponent_), total = std::pow(powers, 1 / exponent_);
  for (Index slice = 0; slice < ssize(sizes); ++slice) {
    const double inverse = 1 / std::max(sizes[slice], floor);
    weights[slice] = shares_[slice] * (step * inverse) * (total * inverse) *
                     (std::max(weights[slice], least_power) / powers);
  }
  for (Index d = 0; d < directions_.count(); ++d) {
    for (Index slice = directions_.starts[d + 1] - 2; slice >= directions_.starts[d]; --slice)
      weights[slice] += decays_[slice] * weights[slice + 1];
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
