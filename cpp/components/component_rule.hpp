#pragma once

#include <functional>

#include "base/vector.hpp"

namespace structsparse {

/// What makes a component sparse: a penalty Ω, and perhaps a cap on its non-zeros.
class ComponentRule {
 public:
  virtual ~ComponentRule() = default;

  virtual double value(View component) const = 0;
  /// Replaces `x` with a point that lowers ½‖· − x‖² + step·Ω from the `old` component's value.
  virtual void shrink(View old, double step, Span x) const = 0;
  /// The step that would about empty this component, or for a squared norm, halve it.
  virtual double emptying_step(View component) const = 0;
  /// Makes exact the zeros that `shrink` only nears.
  virtual void finish(Span) const {}
};

/// A penalty by its operators.
struct PenaltyOperators {
  std::function<double(View)> value;
  std::function<void(View, double, Span)> prox;
  /// Null for a squared norm.
  std::function<double(View)> dual_norm;
};

/// The prox. With `max_count` above 0 the step is instead the least that leaves so few non-zeros,
/// and Ω counts for nothing. Without a prox, that keeps the largest entries as they are.
std::unique_ptr<ComponentRule> make_prox_rule(PenaltyOperators penalty, Index max_count);

}  // namespace structsparse
