#include "solvers/held_out.hpp"

#include "base/interrupt.hpp"
#include "solvers/loss_state.hpp"

namespace structsparse {

Problem HeldOut::raw_problem(ProblemSpec spec) {
  spec.has_intercept = spec.standardize = false;
  return make_problem(spec);
}

Vector HeldOut::losses(std::span<const Point> points) {
  std::vector<char> is_listed(problem_.variables());
  Indices used;
  for (const Point& point : points) {
    for (const Index variable : point.variables) {
      if (!is_listed[variable]) used.push_back(variable);
      is_listed[variable] = true;
    }
  }
  set_.add(used);
  LossState state(problem_);
  Vector product(state.product().size()), losses;
  for (const Point& point : points) {
    poll_interrupt();
    set_.multiply(set_.spread(point), product);
    state.move_to(product, point.intercepts);
    losses.push_back(state.value());
  }
  return losses;
}

}  // namespace structsparse
