#include "solvers/method.hpp"

#include <utility>

#include "base/blas.hpp"
#include "base/errors.hpp"
#include "solvers/newton.hpp"
#include "solvers/shared_quadratic.hpp"

namespace structsparse {
namespace {

// Iterations for one alpha on a well-conditioned problem.
constexpr double kFirstExpectedIterations = 8;
constexpr double kFirstExpectedProximalSteps = 3;
// Newton's method takes this many times its usual rounds while a squared norm's split is restless.
constexpr double kRestlessNewtonRounds = 3;
// A strong squared norm ties the coordinates together, and proximal steps, which take it whole,
// need few iterations. Beyond this many the loss has taken over, and sweeps do better.
constexpr double kMostProximalSteps = 30;
// On the benchmarks' paths, a loss that is not quadratic takes a new Hessian at this share of
// alphas.
constexpr double kRefreshShare = 0.12;
// Iterations read dense columns in single precision.
constexpr double kRoughShare = 0.55;
// Below this cost the differences are lost in overheads, and Newton steps have no bad case.
constexpr double kTrivialCost = 1e5;
// 1.2 GB.
constexpr Index kMaxLongMatrixSide = 12'000;

using blas::cholesky_cost;

}  // namespace

MethodChooser::MethodChooser(const WorkingSet& set)
    : set_(set),
      prefers_proximal_steps_(set.problem().penalty->degree() == 2),
      expected_iterations_(prefers_proximal_steps_ ? kFirstExpectedProximalSteps
                                                   : kFirstExpectedIterations) {}

double MethodChooser::gram_cost(Index stored) const {
  // With several outputs, variables share columns.
  const double columns = std::max<Index>(set_.columns(0).size(), 1);
  return set_.columns(0).gram_cost() * (square(set_.size()) - square(stored)) / square(columns);
}

double MethodChooser::refresh_cost() const {
  if (uses_gram()) return gram_cost(0) + cholesky_cost(0.7 * set_.size());
  // Coupled outputs need each variable's links to all the intercepts, and blocks their Hessians.
  const Problem& problem = set_.problem();
  if (!problem.loss->is_shift_invariant()) return 0;
  return set_.cost() * (problem.outputs() + 4) * (problem.penalty->ties_outputs() ? 2 : 1);
}

void MethodChooser::start_alpha(Index fits_left) {
  // A cold start says little about the warm ones that follow.
  const bool was_warm = alphas_started_++ > 1;
  if (was_warm && iterations_ > 0 && method_ <= Method::iterate_on_shared) {
    expected_iterations_ = std::max((expected_iterations_ + iterations_) / 2, 2.0);
  }
  if (alphas_started_ == 2)
    expected_iterations_ = std::min(expected_iterations_, kFirstExpectedIterations);
  if (was_warm && plain_newton_work_ > kTrivialCost) {
    // Unused, the correction fades, so that Newton's method gets another chance.
    const double observed = newton_work_ > 0 ? std::min(newton_work_ / plain_newton_work_, 10.0)
                                             : 0.6 * newton_correction_ + 0.4;
    newton_correction_ = (2 * newton_correction_ + observed) / 3;
  }
  iterations_ = newton_work_ = 0;
  fits_left_ = fits_left;
}

bool MethodChooser::count_iterations(double count) {
  iterations_ += count;
  if (prefers_proximal_steps_ && iterations_ > kMostProximalSteps) {
    prefers_proximal_steps_ = false;
    expected_iterations_ = 2 * kFirstExpectedIterations;
    iterations_ = 0;
    return true;
  }
  if (iterations_ <= 1.5 * expected_iterations_ ||
      (prefers_proximal_steps_ && alphas_started_ == 1))
    return false;
  expected_iterations_ = 1.5 * iterations_;
  return true;
}

bool MethodChooser::choose(const Expansion* expansion, Index support_size, const Assets& assets) {
  const Problem& problem = set_.problem();
  const Index features = set_.columns(0).size();
  require(!set_.is_remote() || set_.size() <= kMaxMatrixSide ||
              2 * features <= problem.design().columns(),
          "This penalty and alpha need most of the columns of X at once. They exceed the ",
          problem.design().storage().gather_limits().most / 1e6,
          " MB that may be gathered, and a Gram matrix of ", set_.size(),
          " coefficients is above the limit of ", kMaxMatrixSide,
          ". Use a sparser penalty or a larger alpha, or solver='fista', which only multiplies "
          "with X, or raise STRUCTSPARSE_GATHER_MB");
  const bool is_quadratic = problem.loss->is_quadratic();
  const double size = set_.size(), n = problem.rows();
  const double support = std::max<double>(support_size, size / 4);
  const double ridges = expansion ? count_nonzero(expansion->diagonal) : 0;
  const bool has_many_terms = expansion && ssize(expansion->terms) > Newton::kMaxSeparateTerms;
  has_restless_split_ =
      problem.penalty->degree() == 2 && (support_size == 0 || ridges > support / 2);
  // What is built once serves the next few alphas too.
  const double sharing = std::min<Index>(fits_left_, 8);

  double costs[] = {kInfinity, kInfinity, kInfinity, kInfinity, kInfinity};
  auto& [on_columns, on_gram, on_shared, newton, sample_space] = costs;
  const double passes = problem.loss->is_shift_invariant() ? 4 : 2;
  on_columns =
      expected_iterations_ *
      (set_.cost() * passes * (set_.columns(0).block() ? kRoughShare : 1) + kVisitCost * size);
  on_shared = expected_iterations_ * (SharedQuadratic::sweep_cost(set_) + kVisitCost / 2 * size);
  // That model has Newton steps of its own.
  if (on_shared < kInfinity && size > 64 && !set_.is_remote()) expansion = nullptr;
  // A larger Gram matrix is allowed if it and its factor take no more room than the columns.
  const bool has_long_columns = set_.columns(0).block() && 2 * square(size) <= n * features;
  if (size <= (has_long_columns ? kMaxLongMatrixSide : kMaxMatrixSide)) {
    const double gram =
        is_quadratic ? gram_cost(assets.gram_size) / sharing : gram_cost(0) * kRefreshShare;
    on_gram = gram + expected_iterations_ * (1.5 * support + kVisitCost) * size;
    const double factorings = has_many_terms ? 4 : ridges > support / 4 ? 0.6 : 0.15;
    plain_newton_work_ = 8 * support * size + factorings * cholesky_cost(support);
    if (has_restless_split_) plain_newton_work_ *= kRestlessNewtonRounds;
    if (expansion) newton = gram + newton_correction_ * plain_newton_work_;
    if (expansion && gram + plain_newton_work_ < kTrivialCost) newton = 0;
  }
  if (ridges > 0 && !has_many_terms && support > n && n <= kMaxMatrixSide / 2 &&
      problem.outputs() == 1 && allows_sample_space_) {
    const double products =
        assets.has_sample_products ? 0 : n * n * support / (2 * blas::kProductSpeedup);
    sample_space = products / sharing +
                   (is_quadratic ? 1 : 2) * (4 * cholesky_cost(n) + 60 * n * n + 16 * set_.cost());
  }
  // From zero, a squared norm's split changes far more often than Newton steps can follow.
  if (prefers_proximal_steps_ && support_size == 0 && newton > 0) newton = kInfinity;
  if (set_.is_remote()) {
    on_shared = sample_space = kInfinity;
    on_columns = size <= kMaxMatrixSide ? kInfinity : 0;
  }
  const auto best = static_cast<Method>(std::ranges::min_element(costs) - costs);
  return std::exchange(method_, best) != best;
}

}  // namespace structsparse
