#include "components/component_rule.hpp"

#include "components/largest.hpp"

namespace structsparse {
namespace {

class ProxRule final : public ComponentRule {
 public:
  ProxRule(PenaltyOperators penalty, Index max_count)
      : penalty_(std::move(penalty)), max_count_(max_count) {}

  double value(View component) const override {
    return max_count_ > 0 ? 0 : penalty_.value(component);
  }
  double emptying_step(View component) const override {
    return penalty_.dual_norm ? penalty_.dual_norm(component) : 1;
  }

  void shrink(View, double step, Span x) const override {
    if (max_count_ == 0) return penalty_.prox(x, step, x);
    if (penalty_.prox) penalty_.prox(x, find_step(x), x);
    keep_largest(max_count_, x);
  }

 private:
  double find_step(View x) const {
    Vector trial(x.size());
    // At the emptying step itself, rounding can leave a group of tiny entries.
    double high = emptying_step(x) * (penalty_.dual_norm ? 1.001 : 1e4), low = 1e-8 * high;
    if (count_nonzero(x) <= max_count_) return 0;
    while (high > 1.001 * low) {
      const double middle = std::sqrt(low) * std::sqrt(high);
      penalty_.prox(x, middle, trial);
      (count_nonzero(trial) > max_count_ ? low : high) = middle;
    }
    return high;
  }

  PenaltyOperators penalty_;
  Index max_count_;
};

}  // namespace

std::unique_ptr<ComponentRule> make_prox_rule(PenaltyOperators penalty, Index max_count) {
  return std::make_unique<ProxRule>(std::move(penalty), max_count);
}

}  // namespace structsparse
