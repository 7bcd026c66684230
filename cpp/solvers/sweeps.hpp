#pragma once

#include "base/anderson.hpp"
#include "solvers/corrector.hpp"
#include "solvers/gap_estimate.hpp"
#include "solvers/quadratic.hpp"

namespace structsparse {

/// Block coordinate descent on a penalised model, and what speeds it up when it crawls.
///
/// Sweeps come in cycles. The first visits all variables and the others the support, and an
/// extrapolation ends the cycle. From the second cycle on, the variables that gain most for their
/// cost get extra sweeps: in text these are rare words that nearly duplicate one another. If that
/// is still slow, conjugate gradients join in for as long as they beat it. A sum of norms
/// of blocks also gets the corrector's steps.
class Sweeps {
 public:
  static constexpr int kCycle = 5;

  /// `costs` holds the time to visit each variable.
  Sweeps(Quadratic& model, const Penalty& penalty, Sweeper& sweeper, Corrector& corrector,
         const GapEstimate& gap, View costs, Span w);

  /// Sweeps once. Returns the time taken, in sweeps.
  double advance();
  /// The trend of the gaps that the gradients met during the sweeps give.
  double expected_gap() const { return gap_before_ * rate_; }
  bool has_just_corrected() const { return corrections_ > 0 && uncorrected_work_ == 0; }
  void visit_all_next() { visits_all_ = true; }

 private:
  /// Returns the time taken, in sweeps.
  double correct_if_due();
  double end_cycle();
  void choose_hot_variables();
  double run_conjugate_gradients();

  Quadratic& model_;
  const Penalty& penalty_;
  Sweeper& sweeper_;
  Corrector& corrector_;
  const GapEstimate& gap_;
  View costs_;
  Span w_;
  Anderson anderson_{kCycle};
  Vector before_;
  Vector seen_;
  Vector gains_;  // in this cycle
  Mask chosen_;
  Mask hot_;
  double hot_share_ = 0;  // of a sweep's cost
  bool visits_all_ = true;
  int cycles_ = 0;
  double work_ = 0;
  double gap_before_ = kInfinity;  // the last sweep
  double rate_ = 0.3;
  int corrections_ = 0;
  double uncorrected_work_ = 0;
  double correction_interval_ = 1;  // as last found

  // The last reading of progress, and the rate per sweep that was seen without conjugate gradients.
  double marked_gap_ = kInfinity;
  double marked_work_ = 0;
  double plain_rate_ = 0;
  int next_cg_cycle_;
  bool follows_cg_ = false;
};

}  // namespace structsparse
