#include "components/synthesis.hpp"

#include <utility>

#include "base/blas.hpp"
#include "base/interrupt.hpp"
#include "factorization/coder.hpp"
#include "factorization/column_updates.hpp"

namespace structsparse {
namespace {

using blas::Form;

// A sweep over the columns costs a small share of the product with X that it uses.
constexpr int kSweeps = 2;
constexpr int kRotationSteps = 25;
constexpr double kStartTolerance = 1e-4;
// alpha rises from this share over the first rounds. Supports then settle later, in better optima.
constexpr double kFirstAlphaShare = 0.4;
constexpr Index kRisingRounds = 25;

double inner_product(const Matrix& a, const Matrix& b) {
  double total = 0;
  for (Index j = 0; j < a.columns(); ++j) total += dot(a.column(j), b.column(j));
  return total;
}

/// Varimax, with each column's sign turned to that of its large entries. The fit does not change
/// under a rotation, so that is the direction in which alternation is slowest.
void rotate_to_sparsity(CenteredMatrix::Subspace& start) {
  Index rank = 0;
  while (rank < start.loadings.columns() && count_nonzero(start.loadings.column(rank)) > 0) ++rank;
  if (rank == 0) return;
  const Block scores = start.scores.all().block(0, 0, start.scores.rows(), rank),
              loadings = start.loadings.all().block(0, 0, start.loadings.rows(), rank);
  const double unit = unit_scale(max_magnitude(loadings.column(0)));
  Matrix rotated(loadings.rows, rank), rotation;
  copy(loadings, rotated.all());
  for (int step = 0; step < kRotationSteps; ++step) {
    poll_interrupt();
    for (Index j = 0; j < rank; ++j) {
      const Span column = rotated.column(j);
      const double mean = square(unit) * dot(column, column) / loadings.rows;
      for (double& entry : column) entry *= square(unit * entry) - mean;
    }
    rotation = polar_factor(blas::product(loadings, Form::transposed, rotated.all(), Form::plain));
    blas::multiply(1, loadings, Form::plain, rotation.all(), Form::plain, 0, rotated.all());
  }
  copy(rotated.all(), loadings);
  copy(blas::product(scores, Form::plain, rotation.all(), Form::plain).all(), scores);
  for (Index j = 0; j < rank; ++j) {
    double skew = 0;
    for (const double entry : loadings.column(j)) skew += entry * std::abs(entry);
    for (const Block& each : {scores, loadings}) scale(skew < 0 ? -1 : 1, each.column(j));
  }
}

double typical_emptying_step(const ComponentRule& rule, const Matrix& components) {
  Vector steps;
  for (Index j = 0; j < components.columns(); ++j) {
    if (count_nonzero(components.column(j)) > 0)
      steps.push_back(rule.emptying_step(components.column(j)));
  }
  std::ranges::sort(steps);
  return steps.empty() ? 0 : steps[(steps.size() - 1) / 4];
}

class Alternation {
 public:
  Alternation(const CenteredMatrix& data, const ComponentRule& rule, double alpha,
              bool is_nonnegative)
      : data_(data), rule_(rule), alpha_(alpha), is_nonnegative_(is_nonnegative) {}

  void update_components(const Matrix& scores, Matrix& components) const {
    const Matrix gram = gram_of(scores.all()), products = data_.correlate(scores.all());
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      const Matrix old = components.clone();
      update_columns(
          gram.all(), products.all(),
          [&](Index j, double curvature, Span column) {
            for (Index i = 0; i < ssize(column) && is_nonnegative_; ++i)
              column[i] = std::max(column[i], 0.0);
            rule_.shrink(old.column(j), alpha_ / curvature, column);
          },
          components.all());
    }
  }

  /// Returns the objective less ½‖X‖².
  double update_scores(Matrix& scores, const Matrix& components) const {
    const Matrix gram = gram_of(components.all()), products = data_.multiply(components.all());
    for (int sweep = 0; sweep < 2 * kSweeps; ++sweep) {
      update_columns(
          gram.all(), products.all(),
          [](Index, double, Span column) { project(AtomSet::ball, {}, column); }, scores.all());
    }
    double objective =
        inner_product(gram, gram_of(scores.all())) / 2 - inner_product(products, scores);
    for (Index j = 0; j < components.columns() && alpha_ > 0; ++j)
      objective += alpha_ * rule_.value(components.column(j));
    return objective;
  }

 private:
  const CenteredMatrix& data_;
  const ComponentRule& rule_;
  double alpha_;
  bool is_nonnegative_;
};

/// now + momentum·(now − before)
Matrix look_ahead(const Matrix& now, const Matrix& before, double momentum) {
  Matrix ahead = now.clone();
  for (Index j = 0; j < now.columns(); ++j) {
    add(momentum, now.column(j), ahead.column(j));
    add(-momentum, before.column(j), ahead.column(j));
    project(AtomSet::ball, {}, ahead.column(j));
  }
  return ahead;
}

}  // namespace

Synthesis synthesize(const CenteredMatrix& data, const ComponentRule& rule,
                     const SynthesisOptions& options) {
  CenteredMatrix::Subspace start =
      data.principal_subspace(options.count, kStartTolerance, options.seed);
  rotate_to_sparsity(start);
  const double alpha = options.alpha >= 0
                           ? options.alpha
                           : -options.alpha * typical_emptying_step(rule, start.loadings);
  Synthesis fit{std::move(start.scores), std::move(start.loadings), alpha, 0, false};
  const Index rising_rounds = alpha > 0 ? std::min(kRisingRounds, options.max_rounds / 4) : 0;
  const double enough = std::max(options.tolerance, 1e-14) * sum(data.squares()) / 2;

  Matrix before = fit.scores.clone();
  double objective = kInfinity;
  for (Index run = 0, idle_rounds = 0; fit.rounds < options.max_rounds && !fit.has_converged;
       ++fit.rounds) {
    poll_interrupt();
    const double rest = fit.rounds < rising_rounds ? 1 - double(fit.rounds) / rising_rounds : 0;
    const Alternation alternation(data, rule, alpha * std::pow(kFirstAlphaShare, rest),
                                  options.is_nonnegative);
    if (fit.rounds <= rising_rounds) objective = kInfinity;
    Matrix scores = look_ahead(fit.scores, before, run / (run + 3.0)),
           components = fit.components.clone();
    alternation.update_components(scores, components);
    const double found = alternation.update_scores(scores, components);
    if (found > objective && run > 0) {
      run = 0;
      continue;
    }
    idle_rounds = std::abs(objective - found) <= enough ? idle_rounds + 1 : 0;
    fit.has_converged = idle_rounds == 3;
    run = found > objective ? 0 : run + 1;
    objective = found;
    before = std::exchange(fit.scores, std::move(scores));
    fit.components = std::move(components);
  }
  for (Index j = 0; j < options.count; ++j) rule.finish(fit.components.column(j));
  return fit;
}

}  // namespace structsparse
