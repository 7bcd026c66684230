#include "components/projector.hpp"

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "components/component_rule.hpp"
#include "factorization/pursuit_coder.hpp"
#include "penalties/elastic_net.hpp"
#include "solvers/path.hpp"

namespace structsparse {
namespace {

/// One component's regression of X·a on X, which starts from its last solution.
class Regression {
 public:
  /// `dense` is empty, or the data's entries.
  Regression(const CenteredMatrix& data, ConstBlock dense, const ProjectorOptions& options)
      : data_(data), dense_(dense), options_(options) {}

  double l1 = 0;

  void solve(View target, Span v) {
    // The solver's objective is divisor/(2·rows) times this one.
    const double factor = options_.divisor / data_.rows(), lasso = factor * l1 / 2,
                 alpha = lasso + factor * options_.l2;
    const auto penalty =
        std::make_shared<ElasticNet>(alpha > 0 ? lasso / alpha : 1, Vector(), false);
    const double tolerance = std::clamp(square(options_.tolerance), 1e-12, 1e-8);
    fill(v, 0);
    if (const CodingProblem coding{penalty, data_.rows() * alpha, tolerance};
        dense_.columns > 0 && PursuitCoder::can_solve(coding)) {
      const Codes codes =
          PursuitCoder(dense_, coding, false).encode_chunk({1, data_.rows(), target.data()});
      if (codes.shortfalls == 0) return put(codes.values, codes.atoms, v);
    }
    const View weights = data_.design()->weights();
    Problem problem;
    problem.designs = {data_.design()};
    problem.loss = make_loss(
        "squared",
        {Runs{{0, data_.rows()}}, {target.begin(), target.end()}, {weights.begin(), weights.end()}},
        1);
    problem.penalty = penalty;
    problem.has_intercept = data_.is_centered();
    PathSolver solver(std::move(problem), {.tolerance = tolerance});
    solver.start_from(point_, alpha);
    point_ = solver.solve({&alpha, 1})[0].point;
    put(point_.values, point_.variables, v);
  }

  /// Bisects for the l1 at which one more variable would enter.
  void solve_for_count(View target, Index max_count, double emptying_l1, Span v) {
    double low = 0, high = emptying_l1;
    const double least = 1e-7 * emptying_l1, last = l1 = std::clamp(l1, least, high);
    for (double stride = stride_;
         high > least && high > (1 + options_.tolerance / 10) * low + 1e-9 * low; stride *= 4) {
      solve(target, v);
      (count_nonzero(v) > max_count ? low : high) = l1;
      l1 = low == 0 ? std::max(high / (1 + stride), least / 2)
                    : std::min(low * (1 + stride), std::sqrt(low * high));
    }
    stride_ = std::max(std::abs(high / last - 1), options_.tolerance / 10 + 1e-9);
    // Tied variables enter together, and are then cut to the count.
    l1 = high;
    solve(target, v);
    if (count_nonzero(v) < max_count && low > 0) {
      l1 = count_nonzero(v) == 0 ? low / 2 : low;
      solve(target, v);
    }
    keep_largest(max_count, v);
  }

 private:
  const CenteredMatrix& data_;
  ConstBlock dense_;
  const ProjectorOptions& options_;
  double stride_ = 1;
  Point point_{{}, {}, {0.0}};
};

/// The entries, if they are so few that an exact path from zero beats setting up the general
/// solver.
Matrix entries_if_few(const CenteredMatrix& data) {
  if (data.rows() * data.columns() > 2500 || data.columns() > 50) return {};
  Matrix identity(data.columns(), data.columns());
  fill(identity.all(), 0);
  for (Index j = 0; j < data.columns(); ++j) identity.column(j)[j] = 1;
  return data.multiply(identity.all());
}

/// Scales the columns to unit length or zero.
Matrix normalized(const Matrix& columns) {
  Matrix result = columns.clone();
  for (Index j = 0; j < result.columns(); ++j) {
    if (const double norm = euclidean_norm(result.column(j)); norm > 0)
      scale(1 / norm, result.column(j));
  }
  return result;
}

}  // namespace

Projector fit_projector(const CenteredMatrix& data, const ProjectorOptions& options) {
  const Index count = ssize(options.l1), p = data.columns();
  Matrix directions = normalized(data.principal_subspace(count, 1e-9, 0).loadings),
         last = directions.clone();
  Projector fit{Matrix(p, count), Vector(count, 0.0), 0, false};
  fill(fit.components.all(), 0);
  Index rank = 0;
  while (rank < count && count_nonzero(directions.column(rank)) > 0) ++rank;
  directions.resize(p, rank);
  const Block components = fit.components.all().block(0, 0, p, rank);

  const Matrix dense = entries_if_few(data);
  std::vector<Regression> regressions(rank, Regression(data, dense.all(), options));
  for (fit.has_converged = rank == 0; fit.rounds < options.max_rounds && !fit.has_converged;
       ++fit.rounds) {
    const Matrix targets = data.multiply(directions.all());
    const Matrix pulls =
        std::ranges::min(options.l1) < 0 ? data.correlate(targets.all()) : Matrix();
    const auto emptying_l1 = [&](Index j) {
      return 2 * max_magnitude(pulls.column(j)) / options.divisor;
    };
    for (Index j = 0; j < rank && (fit.rounds == 0 || options.max_counts.empty()); ++j) {
      regressions[j].l1 = options.l1[j] >= 0 ? options.l1[j] : -options.l1[j] * emptying_l1(j);
    }
    parallel_for(rank, threads_for(10 * rank * data.design()->cost()), [&](Index j) {
      options.max_counts.empty()
          ? regressions[j].solve(targets.column(j), components.column(j))
          : regressions[j].solve_for_count(targets.column(j), options.max_counts[j], emptying_l1(j),
                                           components.column(j));
      fit.l1[j] = regressions[j].l1;
    });
    Matrix unit = normalized(fit.components);
    double change = 0;
    for (Index j = 0; j < rank; ++j) {
      add(-1, unit.column(j), last.column(j));
      change = std::max(change, max_magnitude(last.column(j)));
    }
    last = std::move(unit);
    fit.has_converged = change <= options.tolerance;

    // An empty component has no say in its direction, and keeps as near to it as the others allow.
    Matrix pulled = data.correlate(data.multiply(components).all());
    const double faint = 1e-9 * sum(data.squares());
    for (Index j = 0; j < rank; ++j) {
      if (count_nonzero(components.column(j)) == 0)
        add(faint, directions.column(j), pulled.column(j));
    }
    directions = polar_factor(std::move(pulled));
  }
  return fit;
}

}  // namespace structsparse
