#include "components/projector_regression.hpp"

#include <utility>

#include "components/largest.hpp"
#include "designs/dense_storage.hpp"
#include "factorization/pursuit_coder.hpp"
#include "penalties/elastic_net.hpp"
#include "solvers/path.hpp"

namespace structsparse {
namespace {

// The fewest columns that are chosen beyond the support.
constexpr Index kSpareColumns = 24;
// The solver's work on each column of its design beyond reading it, in dense multiply-adds.
constexpr double kColumnCost = 40;
// For all the components together: 256 MB.
constexpr double kMostGatheredNumbers = 1 << 25;
// Up to this many entries and columns, an exact path from zero beats setting up the general solver.
constexpr Index kMaxPathEntries = 2500;
constexpr Index kMaxPathColumns = 50;

bool suits_path(Index rows, Index columns) {
  return rows * columns <= kMaxPathEntries && columns <= kMaxPathColumns;
}

}  // namespace

ProjectorRegression::ProjectorRegression(const CenteredMatrix& data,
                                         const ProjectorOptions& options, Index component)
    : data_(data),
      options_(options),
      max_count_(options.max_counts.empty() ? 0 : options.max_counts[component]),
      given_l1_(options.l1[component]) {}

void ProjectorRegression::aim(View target, View pulls) {
  target_ = target;
  pulls_ = pulls;
  has_chosen_again_ = false;
  if (chosen_.empty() || max_count_ == 0)
    l1_ = given_l1_ >= 0 ? given_l1_ : -given_l1_ * 2 * max_magnitude(pulls) / options_.divisor;
  if (chosen_.empty()) choose({pulls.begin(), pulls.end()}, false);
}

void ProjectorRegression::choose(Vector priorities, bool may_drop) {
  const Index p = data_.columns();
  const double highest = 2 * max_magnitude(priorities) + 1;
  Index kept = 0;
  for (Index i = 0; i < ssize(chosen_); ++i) {
    if (may_drop && values_[i] == 0) continue;
    priorities[chosen_[i]] = highest;
    ++kept;
  }
  const Index count = kept + std::max({kSpareColumns, kept, 2 * std::min(max_count_, p) - kept});
  const double entries = 1.0 * data_.rows() * count;
  const bool pays = l1_ > 0 && 2 * count < p &&
                    4 * entries < data_.design()->cost() + kColumnCost * p &&
                    entries * ssize(options_.l1) <= kMostGatheredNumbers;
  use(pays ? largest_positions(priorities, count) : index_range(0, p));
}

void ProjectorRegression::use(Indices chosen) {
  Vector spread(data_.columns(), 0.0);
  put(values_, chosen_, spread);
  chosen_ = std::move(chosen);
  values_ = take(spread, chosen_);
  part_.reset();
  gathered_ = {};
  if (is_whole() && !suits_path(data_.rows(), data_.columns())) return;
  gathered_ = data_.gather(chosen_);
  const DenseStorage::Layout layout{gathered_.all().data, false, false,
                                    gathered_.all().stride * Index{sizeof(double)}};
  part_.emplace(std::make_shared<DenseStorage>(data_.rows(), ssize(chosen_), layout), false);
}

void ProjectorRegression::solve_at_l1() {
  const Index n = data_.rows();
  // The solver's objective is divisor/(2·rows) times this one.
  const double factor = options_.divisor / n, lasso = factor * l1_ / 2,
               alpha = lasso + factor * options_.l2;
  const auto penalty = std::make_shared<ElasticNet>(alpha > 0 ? lasso / alpha : 1, Vector(), false);
  const double tolerance = std::clamp(square(options_.tolerance), 1e-12, 1e-8);
  if (const CodingProblem coding{penalty, n * alpha, tolerance};
      part_ && suits_path(n, ssize(chosen_)) && PursuitCoder::can_solve(coding)) {
    const Codes codes =
        PursuitCoder(gathered_.all(), coding, false).encode_chunk({1, n, target_.data()});
    if (codes.shortfalls == 0) {
      fill(values_, 0);
      return put(codes.values, codes.atoms, values_);
    }
  }
  const View weights = columns().design()->weights();
  Problem problem;
  problem.designs = {columns().design()};
  problem.loss = make_loss(
      "squared", {Runs{{0, n}}, {target_.begin(), target_.end()}, {weights.begin(), weights.end()}},
      1);
  problem.penalty = penalty;
  problem.has_intercept = columns().is_centered();
  PathSolver solver(std::move(problem), {.tolerance = tolerance});
  solver.start_from(make_point(index_range(0, ssize(values_)), values_, Vector{0.0}), alpha);
  const Point point = solver.solve({&alpha, 1})[0].point;
  fill(values_, 0);
  put(point.values, point.variables, values_);
}

void ProjectorRegression::solve_for_count() {
  double low = 0, high = 2 * max_magnitude(pulls_) / options_.divisor;
  const double least = 1e-7 * high, last = l1_ = std::clamp(l1_, least, high);
  for (double stride = stride_;
       high > least && high > (1 + options_.tolerance / 10) * low + 1e-9 * low; stride *= 4) {
    solve_at_l1();
    (count_nonzero(values_) > max_count_ ? low : high) = l1_;
    l1_ = low == 0 ? std::max(high / (1 + stride), least / 2)
                   : std::min(low * (1 + stride), std::sqrt(low * high));
  }
  stride_ = std::max(last > 0 ? std::abs(high / last - 1) : 1, options_.tolerance / 10 + 1e-9);
  l1_ = high;
  solve_at_l1();
  // Tied variables enter together, and `write` cuts them to the count.
  if (count_nonzero(values_) < max_count_ && low > 0) {
    l1_ = count_nonzero(values_) == 0 ? low / 2 : low;
    solve_at_l1();
  }
}

void ProjectorRegression::solve(Span scores) {
  max_count_ > 0 ? solve_for_count() : solve_at_l1();
  const Point point = make_point(index_range(0, ssize(values_)), values_, {});
  fill(scores, 0);
  if (part_) return combine_columns(gathered_.all(), point.variables, point.values, scores);
  if (!point.values.empty())
    copy(data_.multiply(point.variables, as_const_block(point.values)).column(0), scores);
}

bool ProjectorRegression::choose_again(View explained_pulls) {
  if (is_whole()) return false;
  Vector rest(pulls_.begin(), pulls_.end());
  add(-1, explained_pulls, rest);
  const Vector own = take(rest, chosen_);
  for (const Index j : chosen_) rest[j] = 0;
  if (max_magnitude(rest) <= l1_ * options_.divisor / 2) return false;
  put(own, chosen_, rest);
  choose(std::move(rest), !std::exchange(has_chosen_again_, true));
  return true;
}

void ProjectorRegression::write(Span component) const {
  fill(component, 0);
  put(values_, chosen_, component);
  if (max_count_ > 0) keep_largest(max_count_, component);
}

}  // namespace structsparse
