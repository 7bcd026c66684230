#pragma once

#include "solvers/working_set.hpp"

namespace structsparse {

/// Ways to minimise a penalised quadratic model.
enum class Method {
  /// Sweeps, or proximal gradient steps, through the columns or through the Gram matrix.
  iterate_on_columns,
  iterate_on_gram,
  /// The same, for outputs that share one Hessian.
  iterate_on_shared,
  newton_on_gram,
  sample_space,
};

/// Picks the method that a count of operations makes cheapest, and corrects the count by what the
/// last alphas took. It reads no clock, so results repeat.
class MethodChooser {
 public:
  /// What is already there to build on.
  struct Assets {
    Index gram_size;
    bool has_sample_products;
  };

  explicit MethodChooser(const WorkingSet& set);

  Method method() const { return method_; }
  bool uses_gram() const {
    return method_ == Method::iterate_on_gram || method_ == Method::newton_on_gram;
  }
  /// Whether to iterate by proximal gradient steps even though the penalty has sweeps.
  bool prefers_proximal_steps() const { return prefers_proximal_steps_; }
  /// Whether most of the support is in the head of a squared norm, where a Newton step from the
  /// last solution moves many variables to another part.
  bool has_restless_split() const { return has_restless_split_; }
  /// The time to recompute what a change of curvature throws away.
  double refresh_cost() const;

  /// Closes the last alpha's accounts. About `fits_left` are still to come.
  void start_alpha(Index fits_left);
  /// Counts sweeps or steps. True if they are so many that the choice should be made again.
  bool count_iterations(double count);
  void count_newton_work(double work) { newton_work_ += work; }
  void ban_sample_space() { allows_sample_space_ = false; }

  /// `expansion` is null if the penalty has none. True if the method has changed.
  bool choose(const Expansion* expansion, Index support, const Assets& assets);

 private:
  double gram_cost(Index stored) const;

  const WorkingSet& set_;
  Method method_ = Method::iterate_on_columns;
  bool prefers_proximal_steps_;
  bool has_restless_split_ = false;
  bool allows_sample_space_ = true;
  Index alphas_started_ = 0;
  Index fits_left_ = 1;
  // At this alpha, as counted and as expected.
  double iterations_ = 0;
  double expected_iterations_;
  double newton_work_ = 0;
  double plain_newton_work_ = 0;
  double newton_correction_ = 1;
};

}  // namespace structsparse
