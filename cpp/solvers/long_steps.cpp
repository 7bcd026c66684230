#include "solvers/long_steps.hpp"

#include "base/interrupt.hpp"
#include "solvers/fista.hpp"

namespace structsparse {
namespace {

// On k-support, tree and group paths, a memory of 12 took up to twice as many steps, and one of 48
// no fewer.
constexpr Index kMemory = 24;
// The gap costs about as much as a prox, so it waits until it may be this near its target.
constexpr double kNearTarget = 2;
constexpr int kMostStepsUnseen = 8;
// Far from the solution, kinks can lead extrapolation astray: this many steps in a row end this
// much further from a fixed point than the best. Shorter steps then start again from the best
// point.
constexpr int kMostStepsAstray = 6;
constexpr double kAstray = 1.5;
constexpr double kShortening = 0.15;

}  // namespace

LongSteps::LongSteps(Quadratic& model, const GapEstimate& gap, double target, View w)
    : model_(model),
      gap_(gap),
      target_(target),
      length_(ssize(w) / sum(model.diagonal())),
      all_(index_range(0, ssize(w))),
      anderson_(kMemory),
      start_(w.begin(), w.end()),
      start_descents_(w.size()),
      x_(start_),
      argument_(start_),
      next_argument_(w.size()) {
  model.descents(start_descents_);
  descents_ = start_descents_;
  add(length_, descents_, argument_);
  look();
}

bool LongSteps::advance() {
  poll_interrupt();
  if (!(length_ < kInfinity && max_magnitude(argument_) < kRunaway)) return false;
  gap_.penalty.prox(argument_, gap_.alpha * length_, x_);
  std::ranges::transform(x_, start_, descents_.begin(), std::minus());
  model_.probe(descents_);
  model_.curvature_along(all_, descents_);
  for (Index j = 0; j < ssize(x_); ++j) {
    descents_[j] = start_descents_[j] - descents_[j];
    next_argument_[j] = x_[j] + length_ * descents_[j];
  }
  anderson_.record(argument_, next_argument_);
  distance_ = anderson_.last_length();
  // The gap falls with a power of the distance between one and two.
  const double progress = distance() / distance_seen_;
  if (++steps_unseen_ == kMostStepsUnseen ||
      !(found_ * progress * std::sqrt(progress) > kNearTarget * target_)) {
    distance_seen_ = distance();
    look();
  }
  if (is_solved()) return true;
  steps_astray_ = distance() > kAstray * least_distance_ ? steps_astray_ + 1 : 0;
  least_distance_ = std::min(least_distance_, distance());
  // An inexact prox makes the distance wander even on the right way.
  if (steps_astray_ == kMostStepsAstray && !gap_.penalty.has_iterative_prox()) {
    shorten();
  } else if (!anderson_.extrapolate(argument_)) {
    argument_ = next_argument_;
  }
  return true;
}

void LongSteps::shorten() {
  length_ *= kShortening;
  argument_ = best_;
  add(length_, best_descents_, argument_);
  anderson_.clear();
  least_distance_ = kInfinity;
  steps_astray_ = 0;
}

void LongSteps::look() {
  steps_unseen_ = 0;
  found_ = gap_(x_, descents_);
  double objective = is_solved() ? 0 : gap_.alpha * gap_.penalty.value(x_);
  for (Index j = 0; j < ssize(x_); ++j)
    objective -= (x_[j] - start_[j]) * (descents_[j] + start_descents_[j]) / 2;
  if (!is_solved() && !best_.empty() && !(objective < best_objective_)) return;
  best_objective_ = objective;
  best_ = x_;
  best_descents_ = descents_;
}

void LongSteps::finish(Span w, Vector& descents) {
  if (steps_unseen_ > 0 && max_magnitude(descents_) < kRunaway) look();
  copy(best_, w);
  descents = best_descents_;
  if (is_solved()) return;
  add(-1, start_, best_);
  model_.probe(best_);
  model_.advance(1);
}

}  // namespace structsparse
