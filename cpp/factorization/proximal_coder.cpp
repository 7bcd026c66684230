#include "factorization/proximal_coder.hpp"

#include "base/blas.hpp"
#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "solvers/gap_estimate.hpp"

namespace structsparse {
namespace {

using blas::Form;

// Curvature along the iterates falls far below its worst case, so each step tries a longer stride.
constexpr double kRelaxation = 0.95;
constexpr Index kMostSteps = 100'000;
// A look at the gap costs about four steps.
constexpr Index kLeastStepsPerLook = 6;

}  // namespace

/// Each set of signals has a column in each array. Those that are solved give theirs to the last.
class ProximalCoder::Batch {
 public:
  Batch(const ProximalCoder& coder, const Signals& signals)
      : coder_(coder),
        problem_(coder.problem_),
        signals_(signals),
        length_(coder.dictionary_.columns * problem_.set_size),
        sets_(signals.count / problem_.set_size) {
    for (Vector* each : {&pulls_, &w_, &descents_, &ahead_, &ahead_descents_, &next_,
                         &next_descents_, &results_}) {
      each->assign(length_ * ssize(sets_), 0.0);
    }
    signals.correlate(coder.by_feature_.all(), as_block(pulls_, signals.count));
    descents_ = ahead_descents_ = pulls_;
    errors_.resize(signals.count);
    for (Index i = 0; i < signals.count; ++i) errors_[i] = signals.squared_norm(i);
    for (Index s = 0; s < ssize(sets_); ++s) {
      sets_[s] = {.number = s,
                  .null_objective =
                      sum(View(errors_).subspan(s * problem_.set_size, problem_.set_size)) / 2,
                  .lipschitz = std::max(2 * max_magnitude(coder.diagonal_), 1e-280)};
      const Penalty& penalty = *problem_.penalty;
      sets_[s].penalty = penalty.has_iterative_prox() ? penalty.restrict_to(index_range(0, length_))
                                                      : problem_.penalty;
    }
  }

  Codes solve() {
    for (Index step = 0;; ++step) {
      for (Index s = ssize(sets_) - 1; s >= 0; --s) {
        if (step >= sets_[s].next_look && has_ended(s, step)) retire(s);
      }
      if (sets_.empty()) break;
      poll_interrupt();
      take_step();
    }
    const ConstBlock results = as_const_block(results_, signals_.count);
    for (Index i = 0; i < signals_.count; ++i) {
      for (Index j = 0; j < results.rows; ++j) codes_.push(j, results(j, i));
      codes_.end_signal(errors_[i]);
    }
    return std::move(codes_);
  }

 private:
  struct Set {
    Index number;
    double null_objective;
    double lipschitz;
    PenaltyPointer penalty = nullptr;
    Index momentum_steps = 0;
    Index next_look = 0;
    Index last_look = 0;
    double last_gap = 0;
  };

  Span of(Vector& values, Index s) const { return Span(values).subspan(s * length_, length_); }
  Block active(Vector& values, Index per_set) const {
    return as_block(Span(values).first(length_ * ssize(sets_)), per_set * ssize(sets_));
  }

  /// The next look is where the trend of the gaps says that it will do.
  bool has_ended(Index s, Index step) {
    Set& set = sets_[s];
    const View w = of(w_, s), descents = of(descents_, s);
    const double loss =
        std::max(set.null_objective - (dot(w, of(pulls_, s)) + dot(w, descents)) / 2, 0.0);
    const double allowed = std::max(problem_.tolerance, 1e-13) * set.null_objective;
    const GapEstimate estimate{*set.penalty, problem_.alpha, loss, coder_.diagonal_,
                               coder_.free_, allowed / 2,    false};
    const double gap = std::min(estimate(w, descents), problem_.alpha == 0 ? loss : kInfinity);
    if (gap <= allowed) return true;
    codes_.shortfalls += step >= kMostSteps ? problem_.set_size : 0;
    const double needed = gap < set.last_gap ? (step - set.last_look) * std::log(gap / allowed) /
                                                   std::log(set.last_gap / gap)
                                             : kInfinity;
    set.next_look = step + std::clamp<double>(0.8 * needed, kLeastStepsPerLook,
                                              2 * kLeastStepsPerLook + step / 3);
    set.last_look = step;
    set.last_gap = gap;
    return step >= kMostSteps;
  }

  void retire(Index s) {
    const Index number = sets_[s].number, atoms = coder_.dictionary_.columns,
                last = ssize(sets_) - 1;
    copy(of(w_, s), of(results_, number));
    add(1, of(pulls_, s), of(descents_, s));
    for (Index i = 0; i < problem_.set_size; ++i) {
      double& error = errors_[number * problem_.set_size + i];
      error = std::max(error - dot(of(w_, s).subspan(i * atoms, atoms),
                                   of(descents_, s).subspan(i * atoms, atoms)),
                       0.0);
    }
    for (Vector* each : {&pulls_, &w_, &descents_, &ahead_, &ahead_descents_}) {
      if (s != last) copy(of(*each, last), of(*each, s));
    }
    sets_[s] = sets_[last];
    sets_.pop_back();
  }

  void find_next_descents() {
    const Block next = active(next_, problem_.set_size),
                out = active(next_descents_, problem_.set_size);
    copy(View(pulls_).first(length_ * ssize(sets_)), next_descents_);
    if (coder_.gram_.rows() > 0)
      return blas::multiply(-1, coder_.gram_.all(), Form::plain, next, Form::plain, 1, out);
    fitted_.resize(signals_.features, next.columns);
    blas::multiply(1, coder_.dictionary_, Form::plain, next, Form::plain, 0, fitted_.all());
    for (Index i = 0; i < next.columns && signals_.mask; ++i) {
      const Index signal =
          sets_[i / problem_.set_size].number * problem_.set_size + i % problem_.set_size;
      const bool* is_observed = signals_.mask + signal * signals_.features;
      const Span own = fitted_.column(i);
      for (Index f = 0; f < signals_.features; ++f) own[f] *= is_observed[f];
    }
    blas::multiply(-1, coder_.by_feature_.all(), Form::plain, fitted_.all(), Form::plain, 1, out);
  }

  /// A set whose step proves too long stays where it is, and tries a shorter one next time.
  void take_step() {
    steps_.clear();
    copy(View(ahead_).first(length_ * ssize(sets_)), next_);
    for (Index s = 0; s < ssize(sets_); ++s) {
      add(1 / sets_[s].lipschitz, of(ahead_descents_, s), of(next_, s));
      steps_.push_back(problem_.alpha / sets_[s].lipschitz);
    }
    if (problem_.penalty->has_iterative_prox()) {
      for (Index s = 0; s < ssize(sets_); ++s)
        sets_[s].penalty->prox(of(next_, s), steps_[s], of(next_, s));
    } else {
      problem_.penalty->prox_columns(active(next_, 1), steps_, active(next_, 1));
    }
    find_next_descents();
    for (Index s = 0; s < ssize(sets_); ++s) {
      Set& set = sets_[s];
      const simd::Iterates points{of(w_, s).data(), of(ahead_, s).data(), of(next_, s).data()};
      const simd::Iterates descents{of(descents_, s).data(), of(ahead_descents_, s).data(),
                                    of(next_descents_, s).data()};
      const auto [length, bend, agreement, size] =
          simd::kernels().measure_step(points, descents, length_);
      if (bend > set.lipschitz * length && length > square(16 * kEpsilon) * size) {
        set.lipschitz = std::clamp(1.1 * bend / length, 1.3 * set.lipschitz, 16 * set.lipschitz);
        continue;
      }
      if (length > 0) set.lipschitz *= kRelaxation;
      set.momentum_steps = agreement < 0 ? 0 : set.momentum_steps + 1;
      const double momentum = momentum_after(set.momentum_steps);
      for (const simd::Iterates& each : {points, descents})
        simd::kernels().accept_step(each, momentum, length_);
    }
  }

  const ProximalCoder& coder_;
  const CodingProblem& problem_;
  const Signals& signals_;
  Index length_;
  std::vector<Set> sets_;
  Vector pulls_;  // the negative gradient at zero
  Vector w_, descents_, ahead_, ahead_descents_, next_, next_descents_;
  Vector steps_;
  Matrix fitted_;
  Vector results_, errors_;
  Codes codes_;
};

ProximalCoder::ProximalCoder(ConstBlock dictionary, CodingProblem problem, bool uses_gram)
    : dictionary_(dictionary), problem_(std::move(problem)), by_feature_(by_feature(dictionary)) {
  const Index length = dictionary.columns * problem_.set_size;
  require(problem_.penalty->size() < 0 || problem_.penalty->size() == length, "The penalty is for ",
          problem_.penalty->size(), " coefficients, but a code has ", length);
  if (uses_gram && dictionary.columns < 2 * dictionary.rows) gram_ = gram_of(dictionary);
  for (Index j = 0; j < length; ++j) {
    const View atom = dictionary.column(j % dictionary.columns);
    diagonal_.push_back(dot(atom, atom));
    if (problem_.penalty->role(j) == Role::free) free_.push_back(j);
  }
}

Codes ProximalCoder::encode_chunk(const Signals& signals) const {
  require(signals.count % problem_.set_size == 0, "The signals do not make whole sets");
  return Batch(*this, signals).solve();
}

}  // namespace structsparse
