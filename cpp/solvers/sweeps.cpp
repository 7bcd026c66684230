#include "solvers/sweeps.hpp"

#include <bit>
#include <cstdint>
#include <utility>

#include "solvers/newton_cg.hpp"

namespace structsparse {
namespace {

// Variables with this share of a sweep's cost get extra sweeps if they bring this share of its
// gain. That halves the time of deep paths on 20 Newsgroups. Chance alone gives a share of about
// 0.85.
constexpr double kHotCost = 0.25;
constexpr double kHotGain = 0.93;
constexpr int kHotSweeps = 5;
// Earlier than this, the support is too unsettled for conjugate gradients to win.
constexpr int kCyclesBeforeCg = 10;

}  // namespace

Sweeps::Sweeps(Quadratic& model, const Penalty& penalty, Sweeper& sweeper, Corrector& corrector,
               const GapEstimate& gap, View costs, Span w)
    : model_(model),
      penalty_(penalty),
      sweeper_(sweeper),
      corrector_(corrector),
      gap_(gap),
      costs_(costs),
      w_(w),
      before_(w.size()),
      seen_(w.size()),
      gains_(w.size(), 0.0),
      chosen_(w.size()),
      next_cg_cycle_(kCyclesBeforeCg) {}

double Sweeps::advance() {
  double work = 1;
  if (anderson_.size() == kCycle) work += end_cycle();
  for (Index j = 0; j < ssize(w_); ++j) chosen_[j] = visits_all_ || w_[j] != 0;
  visits_all_ = false;
  copy(w_, before_);
  sweeper_.sweep(model_, gap_.alpha, chosen_, w_, seen_);
  const double found = std::abs(gap_(before_, seen_));
  if (anderson_.size() > 0) rate_ = std::min(found / gap_before_, 1.0);
  gap_before_ = found;
  for (int extra = 0; extra < kHotSweeps && hot_share_ > 0; ++extra) {
    sweeper_.sweep(model_, gap_.alpha, hot_, w_, seen_);
    work += hot_share_;
  }
  const View diagonal = model_.diagonal();
  if (anderson_.size() > 1) {
    for (Index j = 0; j < ssize(w_); ++j) gains_[j] += square(w_[j] - before_[j]) * diagonal[j];
  }
  anderson_.record(before_, w_, diagonal);
  uncorrected_work_ += work;
  work += correct_if_due();
  work_ += work;
  return work;
}

double Sweeps::correct_if_due() {
  if (uncorrected_work_ < correction_interval_) return 0;
  Expansion expansion;
  const bool applies =
      penalty_.expand(w_, expansion) && expansion.is_sum_of_blocks && !expansion.variables.empty();
  correction_interval_ = applies ? corrector_.interval(expansion, corrections_) : kInfinity;
  // A correction can only help the blocks that have entered.
  visits_all_ |= correction_interval_ < kCycle;
  if (uncorrected_work_ < correction_interval_) return 0;
  corrector_.correct(penalty_, expansion, gap_.alpha, w_);
  anderson_.clear();
  ++corrections_;
  uncorrected_work_ = 0;
  return correction_interval_;
}

double Sweeps::end_cycle() {
  ++cycles_;
  Vector guess(w_.size());
  if (anderson_.extrapolate(guess)) {
    penalty_.confine(w_, guess);
    descend(model_, penalty_, gap_.alpha, guess, 3, w_);
  }
  anderson_.clear();
  visits_all_ = true;
  choose_hot_variables();
  return 0.5 + run_conjugate_gradients();
}

void Sweeps::choose_hot_variables() {
  // Variables fall into bins by the leading bits of their gain for each unit of cost.
  constexpr Index kBins = 256;
  const auto rank = [&](Index j) -> Index {
    return std::bit_cast<std::int64_t>(gains_[j] / costs_[j]) >> 49;
  };
  double total_cost = 0;
  Indices bins(w_.size());
  for (Index j = 0; j < ssize(w_); ++j) {
    total_cost += w_[j] != 0 ? costs_[j] : 0;
    bins[j] = rank(j);
  }
  const Index top = std::ranges::max(bins);
  double bin_costs[kBins] = {}, bin_gains[kBins] = {};
  for (Index j = 0; j < ssize(w_); ++j) {
    bins[j] = std::min(top - bins[j], kBins - 1);
    bin_costs[bins[j]] += costs_[j];
    bin_gains[bins[j]] += gains_[j];
  }
  const double total_gain = sum(gains_);
  double cost = 0, gain = 0;
  Index end = 0;
  for (; end < kBins - 1 && cost + bin_costs[end] <= kHotCost * total_cost; ++end) {
    cost += bin_costs[end];
    gain += bin_gains[end];
  }
  hot_.resize(w_.size());
  for (Index j = 0; j < ssize(w_); ++j) hot_[j] = bins[j] < end;
  hot_share_ = gain > kHotGain * total_gain ? cost / total_cost : 0;
  fill(gains_, 0);
}

double Sweeps::run_conjugate_gradients() {
  const double rate = std::log(gap_before_ / marked_gap_) / (work_ - marked_work_);
  if (!follows_cg_) plain_rate_ = rate;
  if (follows_cg_ && !(rate < plain_rate_)) next_cg_cycle_ = 2 * cycles_;
  if (follows_cg_ || cycles_ >= next_cg_cycle_ || cycles_ == next_cg_cycle_ / 2) {
    marked_gap_ = gap_before_;
    marked_work_ = work_;
  }
  follows_cg_ = cycles_ >= next_cg_cycle_;
  if (!follows_cg_) return 0;
  const int iterations = std::clamp(3 * cycles_, 20, 200);
  newton_cg_step(model_, penalty_, gap_.alpha, iterations, w_);
  return iterations;
}

}  // namespace structsparse
