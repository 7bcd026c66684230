#include "solvers/compression.hpp"

#include "base/blas.hpp"
#include "designs/factor_storage.hpp"

namespace structsparse {
namespace {

// The pivoted factorisation cannot be interrupted, and takes about 0.1 s at this size.
constexpr Index kMaxColumns = 1600;
// The factor then adds a sixth to the cost of the Gram matrix, and halves that of a pass.
constexpr Index kLeastRowsPerColumn = 2;
constexpr Index kLeastRows = 500;

/// Cholesky without pivoting, which is several times faster. Leaves the matrix as it is on failure.
bool factor_if_well_conditioned(Matrix& gram) {
  Matrix lower(gram.rows(), gram.rows());
  copy(gram.all(), lower.all());
  if (!blas::cholesky(lower.all())) return false;
  for (Index j = 0; j < lower.rows(); ++j) {
    if (lower(j, j) < 1e-4) return false;
  }
  gram = std::move(lower);
  return true;
}

}  // namespace

bool should_compress(const Problem& problem, Index working_set_size, Index fits) {
  const Storage& storage = problem.design().storage();
  const Index d = storage.columns(), side = d + problem.outputs();
  if (!problem.loss->is_quadratic() || problem.designs.size() > 1 || side > kMaxColumns ||
      problem.rows() < std::max(kLeastRows, kLeastRowsPerColumn * d) || !storage.has_gram()) {
    return false;
  }
  // Measured: one fit on a small working set takes as long as the Gram matrix of 40 columns, and a
  // path of 50 alphas as that of 600. Round trips make them dearer.
  const Index effort =
      fits * std::min<Index>(problem.outputs(), 4) + (storage.is_remote() ? 20 : 0);
  return working_set_size / problem.outputs() > d / 5 || side < 30 + 12 * effort;
}

Problem compress(const Problem& problem) {
  const Design& design = problem.design();
  const Index d = design.columns();
  Matrix gram = design.storage().gram(design.reading(), design.weights(),
                                      as_const_block(problem.loss->targets(), problem.outputs()));
  const Index size = gram.rows();
  Matrix products(d, d);
  for (Index j = 0; j < d; ++j)
    copy(gram.column(j).subspan(j, d - j), products.column(j).subspan(j));
  Vector lengths(size);
  for (Index j = 0; j < size; ++j) lengths[j] = gram(j, j) > 0 ? std::sqrt(gram(j, j)) : 1;
  for (Index j = 0; j < size; ++j) {
    for (Index i = j; i < size; ++i) gram(i, j) /= lengths[i] * lengths[j];
  }
  Indices order = index_range(0, size);
  const Index rank = factor_if_well_conditioned(gram)
                         ? size
                         : blas::pivoted_cholesky(gram.all(), 4 * kEpsilon, order);

  // The loss averages over rows, which a factor of √rows undoes.
  const Index rows = std::max<Index>(rank, 1);
  Matrix values(rows, size);
  fill(values.all(), 0);
  for (Index j = 0; j < size; ++j) {
    const double factor = lengths[order[j]] * std::sqrt(rows);
    for (Index i = 0; i < std::min(j + 1, rank); ++i) values(i, order[j]) = gram(j, i) * factor;
  }
  for (Index j = 0; j < d; ++j) scale(rows, products.column(j).subspan(j));
  mirror_lower(products.all());
  const Vector weights(rows, 1.0);
  Vector targets(rows * problem.outputs());
  copy(values.all().block(0, d, rows, size - d), as_block(targets, size - d));
  ProblemSpec spec;
  spec.storage = std::make_shared<FactorStorage>(std::move(values), std::move(products));
  spec.targets = targets;
  spec.weights = weights;
  spec.penalty = problem.penalty;
  spec.features = problem.features;
  spec.has_intercept = false;
  return make_problem(spec);
}

}  // namespace structsparse
