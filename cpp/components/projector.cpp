#include "components/projector.hpp"

#include "base/parallel.hpp"
#include "components/projector_regression.hpp"

namespace structsparse {
namespace {

/// Solves each regression on its chosen columns, until no other column would enter. Returns XᵀX·V.
Matrix solve_all(const CenteredMatrix& data, std::vector<ProjectorRegression>& regressions) {
  Matrix result(data.columns(), ssize(regressions));
  for (Indices open = index_range(0, ssize(regressions)); !open.empty();) {
    Matrix scores(data.rows(), ssize(open));
    parallel_for(ssize(open), threads_for(ssize(open) * data.design()->cost()),
                 [&](Index i) { regressions[open[i]].solve(scores.column(i)); });
    const Matrix pulls = data.correlate(scores.all());
    Indices unsolved;
    for (Index i = 0; i < ssize(open); ++i) {
      copy(pulls.column(i), result.column(open[i]));
      if (regressions[open[i]].choose_again(pulls.column(i))) unsolved.push_back(open[i]);
    }
    open = std::move(unsolved);
  }
  return result;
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
  Projector fit{zeros(p, count), Vector(count, 0.0), 0, false};
  Index rank = 0;
  while (rank < count && count_nonzero(directions.column(rank)) > 0) ++rank;
  directions.resize(p, rank);
  const Block components = fit.components.all().block(0, 0, p, rank);

  std::vector<ProjectorRegression> regressions;
  for (Index j = 0; j < rank; ++j) regressions.emplace_back(data, options, j);
  for (fit.has_converged = rank == 0; fit.rounds < options.max_rounds && !fit.has_converged;
       ++fit.rounds) {
    const Matrix targets = data.multiply(directions.all());
    const Matrix pulls = data.correlate(targets.all());
    for (Index j = 0; j < rank; ++j) regressions[j].aim(targets.column(j), pulls.column(j));
    Matrix pulled = solve_all(data, regressions);
    for (Index j = 0; j < rank; ++j) {
      regressions[j].write(components.column(j));
      fit.l1[j] = regressions[j].l1();
    }
    if (!options.max_counts.empty()) pulled = data.correlate(data.multiply(components).all());
    Matrix unit = normalized(fit.components);
    double change = 0;
    for (Index j = 0; j < rank; ++j) {
      add(-1, unit.column(j), last.column(j));
      change = std::max(change, max_magnitude(last.column(j)));
    }
    last = std::move(unit);
    fit.has_converged = change <= options.tolerance;

    // An empty component has no say in its direction, and keeps as near to it as the others allow.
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
