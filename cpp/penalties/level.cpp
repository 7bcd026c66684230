#include "penalties/level.hpp"

#include "base/interrupt.hpp"
#include "base/matrix.hpp"

namespace structsparse {
namespace {

using simd::Tally;
using simd::Window;

// From this size, bracketing the level on a sample beats Newton steps on the whole vector.
constexpr Index kSampledSize = 8192;
// Newton steps before every second step becomes a selection, which bounds the total work.
constexpr int kPureNewtonSteps = 5;
// Selection halves the entries, so only a subnormal level, which has few digits, gets this far.
constexpr int kMostSteps = 400;
constexpr Index kStackSize = 1024;

/// Knuth's linear congruential generator.
unsigned long long next_random(unsigned long long last) {
  return last * 6364136223846793005u + 1442695040888963407u;
}

/// A search for the level in a bracket, among the entries that the bracket leaves undecided.
class LevelSearch {
 public:
  /// `room` holds the entries and the kernels' slack.
  LevelSearch(View v, double k, double c, double* room) : values_(v), k_(k), c_(c), room_(room) {}

  /// Settles what a guessed bracket decides, if it turns out to hold the level.
  /// Returns a point in the bracket that is then known.
  double try_bracket(double low, double guess, double high) {
    const View all = values_;
    low_ = low;
    high_ = high;
    settle();
    const bool low_holds = low == 0 || newton_target(tally(low)) >= low;
    const bool high_holds = high == kInfinity || newton_target(tally(high)) <= high;
    if (low_holds && high_holds) return guess;
    values_ = all;
    settled_ = {};
    low_ = low_holds ? high : 0;
    high_ = low_holds ? kInfinity : low;
    return low_holds ? high : low;
  }

  Index undecided() const { return ssize(values_); }

  double solve(double level) {
    Tally previous{-1, -1, 0};
    for (int step = 0; step < kMostSteps; ++step) {
      const Tally now = tally(level);
      if (!std::isfinite(now.sum_within)) return std::nan("");
      const bool is_flat = now.within == 0 && now.above == k_;
      if (is_flat || (now.above == previous.above && now.within == previous.within)) return level;
      const double target = newton_target(now);
      if (std::abs(target - level) <= 4 * kEpsilon * level) return target;
      (target > level ? low_ : high_) = level;
      if (low_ >= high_ * (1 - 4 * kEpsilon)) return level;
      if (target > low_ && target < high_ && (step < kPureNewtonSteps || step % 2 == 1)) {
        previous = now;
        level = target;
        // From above, what is in the head stays there, and later passes can leave it out.
        if (high_ < kInfinity &&
            now.above - settled_.above > std::max<Index>(ssize(values_) / 3, 32))
          settle();
        continue;
      }
      previous.above = -1;
      settle();
      if (values_.empty()) return std::clamp(newton_target(settled_), low_, high_);
      level = median_breakpoint();
    }
    return level;
  }

  Tally tally(double level) const {
    const Tally found =
        simd::kernels().tally(values_.data(), ssize(values_), tail_window(level, c_));
    return {settled_.above + found.above, settled_.within + found.within,
            settled_.sum_within + found.sum_within};
  }

  /// The level, if the split were to stay as it is.
  double newton_target(const Tally& split) const {
    const double slots = k_ - split.above + c_ * split.within;
    if (slots == 0 && split.within == 0) return high_ < kInfinity ? high_ : low_;
    return slots > 0 ? split.sum_within / slots : kInfinity;
  }

 private:
  Window lower_window() const { return {c_ * low_, c_ > 0 ? c_ * high_ : 0}; }
  Window upper_window() const { return {(1 + c_) * low_, (1 + c_) * high_}; }

  void settle() {
    const Index count = simd::kernels().extract(values_.data(), ssize(values_), lower_window(),
                                                upper_window(), room_, settled_);
    values_ = View(room_, count);
  }

  /// A level strictly inside the bracket at which a typical undecided entry changes part.
  double median_breakpoint() {
    constexpr int kCandidates = 5;
    double candidates[kCandidates];
    for (double& candidate : candidates) {
      random_ = next_random(random_);
      const double value = values_[(random_ >> 16) % values_.size()];
      const Window upper = upper_window();
      const bool leaves_head = value > upper.low && value <= upper.high;
      const bool leaves_tail = value <= lower_window().high;
      candidate = leaves_tail && (!leaves_head || random_ >> 63) ? value / c_ : value / (1 + c_);
    }
    std::nth_element(candidates, candidates + kCandidates / 2, candidates + kCandidates);
    // Stepping past the breakpoint settles its ties, unless that leaves the bracket.
    const double breakpoint = candidates[kCandidates / 2], after = breakpoint * (1 + 2 * kEpsilon);
    const double level = after < high_ ? after : high_ * (1 - 3 * kEpsilon);
    return level > low_ ? level : std::nextafter(low_, kInfinity);
  }

  View values_;
  double k_;
  double c_;
  double* room_;
  Tally settled_{};
  double low_ = 0;
  double high_ = kInfinity;
  unsigned long long random_ = 1;
};

/// A level at or below the true one: with every entry in the tail.
double first_guess(View v, double k, double c) {
  const Tally all = simd::kernels().tally(v.data(), ssize(v), {0, kInfinity});
  return all.sum_within / (k + c * all.within);
}

/// One entry from each of `size` equal stretches, so that order and periods do not bias it.
Vector sample_of(View v, Index size) {
  Vector sample(size);
  const Index stretch = ssize(v) / size;
  unsigned long long random = 1;
  for (Index i = 0; i < size; ++i) {
    random = next_random(random);
    sample[i] = v[i * ssize(v) / size + ((random >> 40) * stretch >> 24)];
  }
  return sample;
}

/// Brackets the level from a sample, settles most entries in one pass, and returns a start.
double start_from_sample(View v, double k, double c, LevelSearch& search) {
  // A sample's level is trusted once this many of its entries take part in it.
  constexpr double kLeastActive = 24;
  const Vector sample = sample_of(v, std::min<Index>(std::cbrt(square(ssize(v))) / 3, 8000));
  Vector room(sample.size() + simd::kExtractSlack);
  const double share = k * ssize(sample) / ssize(v);
  double level = first_guess(sample, share, c);
  const auto level_at = [&](double target) {
    if (level > 0) level = LevelSearch(sample, target, c, room.data()).solve(level);
    return level;
  };
  const auto active = [&] {
    const Tally split = simd::kernels().tally(sample.data(), ssize(sample), tail_window(level, c));
    return split.above + split.within;
  };
  const double guess = level_at(share);
  if (!(guess > 0)) return search.try_bracket(0, first_guess(v, k, c), kInfinity);
  // Ties can leave nearly everything undecided. Newton steps end on those at once.
  const auto narrow = [&](double low, double high) {
    LevelSearch trial(sample, share, c, room.data());
    trial.try_bracket(low, guess, high);
    return trial.undecided() > 0.9 * ssize(sample) ? guess : search.try_bracket(low, guess, high);
  };
  if (active() >= kLeastActive) {
    const double error =
        4 / std::sqrt(std::min(active(), 4 * share + active() * std::min(c, 0.25)));
    const double low = level_at(share * (1 + error));
    level = guess;
    return narrow(low, error < 1 ? level_at(share * (1 - error)) : kInfinity);
  }
  for (double target = 4 * share; level > 0 && active() < kLeastActive; target *= 4)
    level_at(target);
  return narrow(level, kInfinity);
}

}  // namespace

double find_level(View v, double k, double c) {
  double stack[kStackSize + simd::kExtractSlack];
  const Buffer heap = ssize(v) > kStackSize ? allocate(ssize(v) + simd::kExtractSlack) : nullptr;
  LevelSearch search(v, k, c, heap ? heap.get() : stack);
  const double start =
      ssize(v) >= kSampledSize ? start_from_sample(v, k, c, search) : first_guess(v, k, c);
  if (!std::isfinite(start)) return std::nan("");
  return start > 0 ? search.solve(start) : 0;
}

double search_level(View v, Index k, double c) {
  if (!std::isfinite(max_magnitude(v) * ssize(v))) return std::nan("");
  // z[1] ≥ … ≥ z[d], between the sentinels that the published algorithm leaves implicit.
  const Index d = ssize(v);
  Vector z(d + 2, 0.0);
  z[0] = kInfinity;
  std::ranges::transform(v, z.begin() + 1, [](double x) { return std::abs(x); });
  unsigned comparisons = 0;
  std::sort(z.begin() + 1, z.end(), [&](double a, double b) {
    if (++comparisons % 65536 == 0) poll_interrupt();
    return a > b;
  });

  // Rounding can fail every strict test, so keep the split that comes nearest to passing.
  double best_level = 0, least_violation = kInfinity;
  double leading = c > 0 ? 0 : sum(View(z).subspan(k + 1));
  for (Index r = 0; r < k; ++r) {
    poll_interrupt();
    leading += z[k - r];
    if (c == 0) {
      if (z[k - r - 1] >= leading / (r + 1)) return leading / (r + 1);
      continue;
    }
    double total = leading;
    for (Index l = k; l <= d; total += z[++l]) {
      const double level = total / (r + 1 + c * (l - k + r + 1));
      const Window tail = tail_window(level, c);
      const double violation = std::max(
          {tail.high - z[k - r - 1], z[k - r] - tail.high, tail.low - z[l], z[l + 1] - tail.low});
      if (violation <= 0) return level;
      if (violation < least_violation) {
        least_violation = violation;
        best_level = level;
      }
    }
  }
  return best_level;
}

}  // namespace structsparse
