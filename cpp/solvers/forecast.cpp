#include "solvers/forecast.hpp"

#include "base/selection.hpp"

namespace structsparse {
namespace {

// A plan adds margin·(expected + kExtraVariables) variables, if their scores reach kLeastScore to
// the power of the margin. On the benchmarks' paths about one alpha in fifteen then misses a
// variable.
constexpr double kLeastMargin = 1.3;
constexpr double kLargestMargin = 5;
constexpr double kExtraVariables = 8;
constexpr double kLeastScore = 0.85;
constexpr double kLeastSpareScore = 0.3;
// Leaving is worth its cost only when this share of the set leaves, and they should be this far
// from coming back.
constexpr double kLeastLeavingShare = 0.15;
constexpr double kLeavingScore = 0.97;

}  // namespace

void Forecast::observe(double alpha, Vector scores) {
  if (alpha != latest_.alpha) earlier_ = std::move(latest_);
  latest_ = {alpha, std::move(scores)};
}

void Forecast::observe_failure(View scores) {
  failures_.resize(scores.size(), 0.0);
  for (Index j = 0; j < ssize(scores); ++j) failures_[j] = std::max(failures_[j], scores[j]);
}

void Forecast::learn(bool missed) {
  margin_ = std::clamp(margin_ * (missed ? 1.4 : 0.93), kLeastMargin, kLargestMargin);
}

Index Forecast::count_entering(const WorkingSet& set, double alpha) {
  // While the support is fixed, the lasso's scores are linear in 1/alpha.
  const auto time = [&](double a) { return std::pow(latest_.alpha / a, 1.0 / degree_); };
  expected_ = latest_.scores;
  if (alpha != latest_.alpha && latest_.alpha > 0) {
    const double lever = earlier_.alpha > 0 ? (time(alpha) - 1) / (1 - time(earlier_.alpha)) : -1;
    if (lever > 0 && lever < 16) {
      for (Index j = 0; j < ssize(expected_); ++j) {
        expected_[j] += lever * std::max(expected_[j] - earlier_.scores[j], 0.0);
      }
    } else {
      scale(time(alpha), expected_);
    }
  }
  for (Index j = 0; j < ssize(failures_); ++j) expected_[j] = std::max(expected_[j], failures_[j]);
  expected_inside_ = take(expected_, set.variables());
  for (const Index variable : set.variables()) expected_[variable] = 0;
  return simd::kernels().tally(expected_.data(), ssize(expected_), {0, 1}).above;
}

double Forecast::cut_to_fit(const WorkingSet& set, View w, Index entering) const {
  // Far fewer enter than are expected to from afar.
  const Index support = count_nonzero(w);
  const Index capacity =
      set.capacity(support + std::min<Index>(entering, support / 2 + 4 * kExtraVariables));
  if (capacity >= ssize(expected_)) return 0;
  Vector rivals = expected_;
  for (Index place = 0; place < set.size(); ++place) {
    if (w[place] == 0) rivals[set.variables()[place]] = expected_inside_[place];
  }
  return kth_largest_magnitude(rivals, std::max<Index>(capacity - support, kExtraVariables));
}

Forecast::Plan Forecast::plan(const WorkingSet& set, View w, double alpha, Index limit) {
  const Index entering = count_entering(set, alpha);
  const Index wanted = std::min<Index>(margin_ * (entering + kExtraVariables),
                                       std::max<Index>(limit, std::min(entering, limit) * margin_));
  double cut = wanted < ssize(expected_) ? kth_largest_magnitude(expected_, wanted) : 0;
  cut = std::max(cut, std::pow(kLeastScore, margin_));
  if (spares_ > 0 && entering > 0) {
    const Index count =
        std::min(std::max(std::min(entering, limit) * 3 / 2, wanted) + spares_, ssize(expected_));
    cut = std::min(cut, std::max(kth_largest_magnitude(expected_, count), kLeastSpareScore));
  }
  const double least_cut = cut_to_fit(set, w, std::min(entering, wanted));
  Plan plan;
  plan.is_cramped = least_cut > cut * kLeavingScore;
  plan.is_partial = entering > wanted || least_cut > 1;
  cut = std::max(cut, least_cut);
  for (Index j = 0; j < ssize(expected_); ++j) {
    if (expected_[j] >= cut) plan.added.push_back(j);
  }
  const double floor = plan.is_cramped ? least_cut : std::min(cut, 1.0) * kLeavingScore;
  const Penalty& penalty = *set.problem().penalty;
  for (Index place = 0; place < set.size(); ++place) {
    if (w[place] != 0 || expected_inside_[place] >= floor ||
        penalty.role(set.variables()[place]) == Role::free) {
      plan.kept.push_back(place);
    }
  }
  if (!plan.is_cramped && ssize(plan.kept) > (1 - kLeastLeavingShare) * set.size())
    plan.kept = index_range(0, set.size());
  failures_.clear();
  return plan;
}

}  // namespace structsparse
