#include "penalties/k_support.hpp"

#include "base/errors.hpp"
#include "base/selection.hpp"
#include "penalties/block_norm.hpp"
#include "penalties/level.hpp"

namespace structsparse {
namespace {

// From this c, subtracting a threshold would keep only half of the digits.
constexpr double kHugeStrength = 1e7;

/// √Σ vᵢ² over the magnitudes above `floor`, at any scale.
double norm_above(View v, double floor, double unit) {
  return std::sqrt(simd::kernels().squares_above(v.data(), ssize(v), floor, unit)) / unit;
}

/// The prox of (c/2)N² for c ≥ 2, to full relative precision: x = v·θ/(θ + c), where Σθ = k.
/// Only entries within about 1/c of the k-th largest have 0 < θ < 1, so they are measured from it.
void shrink_strongly(View v, Index k, double c, Span x) {
  require_finite(std::isfinite(max_magnitude(v)));
  const double kth = kth_largest_magnitude(v, k);
  const auto offset = [&](double entry) {
    const double size = std::abs(entry);
    return size == kth ? 0 : std::clamp((size - kth) / kth * c, -2.0, 2.0);
  };
  const auto share = [c](double offset, double s) {
    return std::clamp((offset + s) / (1 - s / c), 0.0, 1.0);
  };
  Vector near;
  double slots = k, ties = 0;
  for (const double entry : v) {
    const double own = offset(entry);
    if (own == 0) ++ties;
    if (own >= 1) --slots;
    if (own != 0 && std::abs(own) < 1) near.push_back(own);
  }
  double low = 0, high = 1;
  while (high - low > kEpsilon * high) {
    const double s = (low + high) / 2;
    double total = ties * share(0, s);
    for (const double own : near) total += share(own, s);
    (total < slots ? low : high) = s;
  }
  for (Index j = 0; j < ssize(v); ++j) {
    const double theta = share(offset(v[j]), high);
    x[j] = theta > 0 ? v[j] * theta / (theta + c) : 0;
  }
}

}  // namespace

/// Coordinate updates of ½N². The split is tracked as coordinates move, and each is put in its
/// right part when next visited. The plain norm lies under N²/(2N₀) + N₀/2, so it shares them.
class KSupport::Updates final : public Sweeper {
 public:
  explicit Updates(const KSupport& penalty) : penalty_(penalty) {}

  void sweep(Coordinates& model, double alpha, const Mask& chosen, Span w, Span seen) override {
    if (!penalty_.squared_ && alpha > 0) alpha /= std::max(penalty_.norm(w), 1e-150 * alpha);
    const View diagonal = model.diagonal();
    const Split start = penalty_.split(w);
    double slots = start.slots, tail = start.level * start.slots;
    for (Index j = 0; j < ssize(w); ++j) {
      if (!chosen[j]) continue;
      const double old = std::abs(w[j]);
      if (old > start.level) {
        ++slots;
      } else {
        tail = std::max(tail - old, 0.0);
      }
      seen[j] = model.descent(j);
      const double linear = seen[j] + diagonal[j] * w[j], pull = std::abs(linear);
      double size = 0;
      if (pull * slots > alpha * tail && diagonal[j] + alpha > 0) {
        size = (pull * slots - alpha * tail) / (diagonal[j] * slots + alpha);
      }
      if (size * (slots - 1) > tail) {
        size = pull / (diagonal[j] + alpha);
        --slots;
      } else {
        tail += size;
      }
      const double next = size > 0 ? std::copysign(size, linear) : 0;
      if (next != w[j]) model.move(j, next - w[j]);
      w[j] = next;
    }
  }

 private:
  const KSupport& penalty_;
};

KSupport::KSupport(Index k, bool squared, Method method)
    : k_(k), squared_(squared), method_(method) {
  require(k >= 1, "k must be at least 1, not ", k);
}

double KSupport::level(View v, double c) const {
  if (k_ >= ssize(v)) return 0;
  const double found = method_ == Method::search ? search_level(v, k_, c) : find_level(v, k_, c);
  if (found == 0 || found > 1e-290) return found;
  // An entry is not finite, or their sum is not, or the level is too near the subnormal numbers.
  const double largest = max_magnitude(v);
  require_finite(std::isfinite(largest));
  if (found > 0 && largest > 1e-100) return found;
  Vector scaled(v.begin(), v.end());
  scale(unit_scale(largest), scaled);
  return level(scaled, c) / unit_scale(largest);
}

KSupport::Split KSupport::split(View w) const {
  double found = level(w, 0);
  simd::Tally parts = simd::kernels().tally(w.data(), ssize(w), {0, found});
  if (parts.above >= k_) {
    // The least of the k entries in the head is a solution too, and the one that prices a newcomer.
    double least = kInfinity;
    for (const double x : w) least = std::abs(x) > found ? std::min(least, std::abs(x)) : least;
    found = least;
    parts = simd::kernels().tally(w.data(), ssize(w), {0, found});
  }
  return {found, k_ - parts.above};
}

double KSupport::norm(View w) const {
  const double largest = max_magnitude(w);
  require_finite(std::isfinite(largest));
  const auto [found, slots] = split(w);
  return std::hypot(norm_above(w, found, unit_scale(largest)), found * std::sqrt(slots));
}

double KSupport::value(View w) const { return squared_ ? square(norm(w)) / 2 : norm(w); }

double KSupport::dual_norm(View u) const {
  const double largest = max_magnitude(u);
  if (k_ == 1 || !std::isfinite(largest)) return largest;
  const double cut = k_ < ssize(u) ? kth_largest_magnitude(u, k_) : 0;
  const double ties = k_ - simd::kernels().tally(u.data(), ssize(u), {0, cut}).above;
  return std::hypot(norm_above(u, cut, unit_scale(largest)), cut * std::sqrt(ties));
}

void KSupport::shrink(View v, double c, Span x) const {
  const simd::Window tail = tail_window(c > 0 && c < kHugeStrength ? level(v, c) : 0, c);
  if (c > 1e4 && k_ < ssize(v)) {
    // An entry of the tail is about |v|·slots/(c·count), and |v| − threshold loses that many
    // digits.
    const simd::Tally parts = simd::kernels().tally(v.data(), ssize(v), tail);
    if (c >= kHugeStrength || c * parts.within > kHugeStrength * (k_ - parts.above)) {
      return shrink_strongly(v, k_, c, x);
    }
  }
  require_finite(simd::kernels().shrink(v.data(), ssize(v), 1 / (1 + c), tail.low, x.data()));
}

double KSupport::find_strength(View v, double bound, bool times_c) const {
  const double unit = unit_scale(max_magnitude(v));
  double c = 1, low = 0, high = kInfinity;
  for (int step = 0; step < 200 && low < high * (1 - 4 * kEpsilon); ++step) {
    // While the split holds, N(x)² = (head/(1 + c))² + slots·(sum/(slots + c·count))².
    const simd::Window tail = tail_window(level(v, c), c);
    const auto [above, count, sum] = simd::kernels().tally(v.data(), ssize(v), tail);
    const double head = norm_above(v, tail.high, unit) / bound, slots = k_ - above;
    const double spread = slots > 0 && count > 0 ? sum / bound * std::sqrt(slots) : 0;
    const double fixed = times_c ? slots : count, growing = times_c ? count : slots;
    const double tops[] = {head, spread > 0 ? spread / fixed : 0}, bottoms[] = {1, growing / fixed};
    const double root = secular_root(tops, bottoms), next = times_c ? 1 / root : root;
    if (std::abs(next - c) <= 16 * kEpsilon * c) break;
    (next > c ? low : high) = c;
    // Steps that ignore changes of the split can zigzag, so every fourth one bisects.
    const bool is_bracketed = low > 0 && high < kInfinity;
    if (next > low && next < high && !(is_bracketed && step % 4 == 3)) {
      c = next;
    } else {
      c = is_bracketed ? std::sqrt(low) * std::sqrt(high) : high < kInfinity ? c / 16 : c * 16;
    }
  }
  return c;
}

void KSupport::prox(View v, double step, Span x) const {
  if (squared_ || step == 0) return shrink(v, step, x);
  const double size = dual_norm(v);
  require_finite(!std::isnan(size));
  if (size <= step) return fill(x, 0);
  shrink(v, size * kEpsilon * kEpsilon < step ? find_strength(v, step, true) : 0, x);
}

void KSupport::project(View v, double radius, Span x) const {
  if (norm(v) <= radius) return shrink(v, 0, x);
  if (radius == 0) return fill(x, 0);
  // On a tiny ball c is nearly this ratio, and hardly changes the direction of x.
  const double ratio = dual_norm(v) / radius;
  shrink(v, ratio < 1e12 ? find_strength(v, radius, false) : std::min(ratio, 1e20), x);
  if (const double reached = norm(x); reached > 0) {
    for (double& entry : x) entry = entry / reached * radius;
  }
}

PenaltyPointer KSupport::restrict_to(IndexView) const { return std::make_shared<KSupport>(*this); }

void KSupport::score(View u, double alpha, View w, Span scores) const {
  // A support smaller than k lets any variable in for free. Offer it the k best and not all: if
  // they are all in it already, the others have no pull.
  const double kth = k_ < ssize(u) ? kth_largest_magnitude(u, k_) : 0;
  const double size = squared_ ? 1 : norm(w);
  double price = size > 0 ? alpha * split(w).level / size : 0;
  if (price == 0)
    price = kth * (1 - 4 * kEpsilon) * (squared_ || size > 0 ? 1 : alpha / dual_norm(u));
  const double inverse = 1 / (price > 1e-150 ? price : 1e-150);
  for (Index j = 0; j < ssize(u); ++j) scores[j] = std::abs(u[j]) * inverse;
}

std::unique_ptr<Sweeper> KSupport::make_sweeper() const { return std::make_unique<Updates>(*this); }

bool KSupport::expand(View w, Expansion& expansion) const {
  const auto [found, slots] = split(w);
  const double divisor = squared_ ? 1 : norm(w);
  auto& [variables, gradient, diagonal, has_kink, terms, is_sum_of_blocks] = expansion;
  variables.resize(w.size() + 1);
  Index count = 0;
  for (Index j = 0; j < ssize(w); ++j) {
    variables[count] = j;
    count += w[j] != 0;
  }
  variables.resize(count);
  gradient.resize(count);
  diagonal.assign(count, 1 / divisor);
  has_kink.assign(count, found > 0);
  Expansion::Term tail{1 / (slots * divisor), {}, {}};
  for (Index i = 0; i < count; ++i) {
    const double entry = w[variables[i]];
    gradient[i] = std::copysign(std::max(std::abs(entry), found), entry) * diagonal[i];
    if (std::abs(entry) > found) continue;
    diagonal[i] = 0;
    tail.places.push_back(i);
    tail.vector.push_back(std::copysign(1.0, entry));
  }
  if (!tail.places.empty()) terms.push_back(std::move(tail));
  if (!squared_ && divisor > 0) {
    terms.push_back({-1 / divisor, index_range(0, count), gradient});
  }
  return true;
}

}  // namespace structsparse
