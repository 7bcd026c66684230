#include "penalties/elastic_net.hpp"

#include "base/errors.hpp"

namespace structsparse {

class ElasticNet::Updates final : public Sweeper {
 public:
  explicit Updates(const ElasticNet& penalty) : penalty_(penalty) {}

  void sweep(Coordinates& model, double alpha, const Mask& chosen, Span w, Span seen) override {
    const View diagonal = model.diagonal();
    // The updates form one chain, so all that does not depend on the last is done beforehand.
    visited_.resize(w.size() + 1);
    Index count = 0;
    for (Index j = 0; j < ssize(w); ++j) {
      visited_[count] = j;
      count += chosen[j] != 0;
    }
    for (const Index j : IndexView(visited_).first(count)) {
      const Shrinkage shrinkage = penalty_.shrinkage(j, diagonal[j], alpha);
      const double old = w[j], own = diagonal[j] * old, descent = model.descent(j);
      const double next = penalty_.shrink(descent + own, shrinkage);
      if (next != old) model.move(j, next - old);
      seen[j] = descent;
      w[j] = next;
    }
  }

 private:
  const ElasticNet& penalty_;
  Indices visited_;
};

ElasticNet::ElasticNet(double l1_ratio, Vector weights, bool nonnegative)
    : l1_(l1_ratio), l2_(1 - l1_ratio), weights_(std::move(weights)), nonnegative_(nonnegative) {
  require(l1_ratio >= 0 && l1_ratio <= 1, "l1_ratio must be between 0 and 1, not ", l1_ratio);
  for (const double weight : weights_) {
    require(weight >= 0, "Penalty weights must be non-negative and not NaN, but one is ", weight);
  }
}

Role ElasticNet::role(Index j) const {
  return weight(j) == 0 ? Role::free : weight(j) == kInfinity ? Role::excluded : Role::penalized;
}

ElasticNet::Shrinkage ElasticNet::shrinkage(Index j, double curvature, double step) const {
  if (weight(j) == kInfinity) return {0, 0};
  const double strength = step * weight(j), total_curvature = curvature + strength * l2_;
  // A subnormal curvature has no finite inverse. A shorter step still descends.
  constexpr double kLeast = std::numeric_limits<double>::min();
  return {strength * l1_, total_curvature > 0 ? 1 / std::max(total_curvature, kLeast) : 0};
}

double ElasticNet::value(View w) const {
  if (nonnegative_ && std::ranges::any_of(w, [](double x) { return x < 0; })) return kInfinity;
  if (weights_.empty()) {
    const double ridge = l2_ > 0 ? l2_ / 2 * dot(w, w) : 0;
    return l1_ * simd::kernels().tally(w.data(), ssize(w), {0, kInfinity}).sum_within + ridge;
  }
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (Index j = 0; j < ssize(w); ++j) {
    const double size = std::abs(w[j]), weight = weights_[j];
    total += (size != 0 ? weight : 0) * size * (l1_ + l2_ / 2 * size);
  }
  return total;
}

void ElasticNet::prox(View v, double step, Span x) const {
  if (weights_.empty() && !nonnegative_) {
    require_finite(simd::kernels().shrink(v.data(), ssize(v), 1, step * l1_, x.data()));
    if (l2_ > 0) scale(1 / (1 + step * l2_), x);
    return;
  }
  require_finite(std::isfinite(max_magnitude(v)));
  for (Index j = 0; j < ssize(v); ++j) x[j] = shrink(v[j], shrinkage(j, 1, step));
}

double ElasticNet::dual_norm(View u) const {
  if (weights_.empty() && !nonnegative_ && l1_ > 0) return max_magnitude(u) / l1_;
  Vector pulls(u.size(), 0.0);
  for (Index j = 0; j < ssize(u); ++j) {
    if (weight(j) > 0) pulls[j] = pull(u[j]) / (l1_ > 0 ? weight(j) : std::sqrt(weight(j)));
  }
  return l1_ > 0 ? max_magnitude(pulls) / l1_ : euclidean_norm(pulls);
}

PenaltyPointer ElasticNet::restrict_to(IndexView variables) const {
  return std::make_shared<ElasticNet>(l1_, weights_.empty() ? Vector() : take(weights_, variables),
                                      nonnegative_);
}

Conjugate ElasticNet::conjugate(View u, double alpha, View w) const {
  Conjugate result = Penalty::conjugate(u, alpha, w);
  if (l1_ == 0 || l2_ == 0) return result;
  double total = 0;
  for (Index j = 0; j < ssize(u); ++j) {
    const double excess = pull(u[j]) - alpha * l1_ * weight(j);
    if (excess > 0 && weight(j) > 0) total += square(excess) / weight(j);
  }
  result.value = total / (2 * alpha * l2_);
  return result;
}

void ElasticNet::score(View u, double alpha, View, Span scores) const {
  // Without an ℓ1 term any pull is a violation, and a tiny threshold still ranks them.
  const double inverse = 1 / std::max(alpha * l1_, 1e-150);
  for (Index j = 0; j < ssize(u); ++j) scores[j] = pull(u[j]) * inverse;
  for (Index j = 0; j < ssize(weights_); ++j) {
    scores[j] = weights_[j] > 0 ? scores[j] / weights_[j] : 0;
  }
}

std::unique_ptr<Sweeper> ElasticNet::make_sweeper() const {
  return std::make_unique<Updates>(*this);
}

bool ElasticNet::expand(View w, Expansion& expansion) const {
  for (Index j = 0; j < ssize(w); ++j) {
    if (w[j] == 0) continue;
    const double slope = std::copysign(l1_, w[j]) + l2_ * w[j];
    expansion.add(j, weight(j) * slope, weight(j) * l2_, has_kink(j));
  }
  return true;
}

void ElasticNet::confine(View w, Span guess) const {
  for (Index j = 0; j < ssize(w); ++j) {
    if (guess[j] * w[j] <= 0 && has_kink(j)) guess[j] = 0;
  }
}

double elastic_net_norm(View w, double k) {
  double total = 0;
  for (const double x : w) total += std::abs(x) / std::sqrt(k);
  return std::max(euclidean_norm(w), total);
}

}  // namespace structsparse
