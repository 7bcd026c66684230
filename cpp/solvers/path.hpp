#pragma once

#include <optional>

#include "solvers/certificate.hpp"
#include "solvers/forecast.hpp"
#include "solvers/restricted_solver.hpp"

namespace structsparse {

struct PathOptions {
  /// The duality gap allowed, as a share of the null model's objective.
  double tolerance = 1e-6;
  /// Outer rounds allowed for one alpha.
  Index max_rounds = 200;
  /// Plain FISTA on all of X, in place of working sets.
  bool use_fista = false;
  /// How many alphas are likely to be solved in all. It only steers the choice of method.
  Index expected_fits = 1;
};

struct Fit {
  /// In the user's units.
  Point point;
  double gap = 0;
  /// The gap that the tolerance, or rounding error, allows.
  double allowed_gap = 0;
  Index rounds = 0;
};

/// Solves one problem at one alpha after another, each from the last solution.
///
/// A round picks a working set for the next few alphas, solves them on it, and certifies them all
/// in one pass over X. Those that fail join the next round.
///
/// After an exception the solver must not be used again.
class PathSolver {
 public:
  /// Fits the null model: the intercepts and the free variables.
  PathSolver(Problem problem, PathOptions options);

  const Problem& problem() const { return problem_; }
  double null_objective() const { return null_objective_; }

  /// The alpha that sets the scale of a path, or 0 if the null model is optimal at any alpha.
  /// For a penalty of degree 1, the least alpha at which the null model is optimal. For degree 2,
  /// the one that halves the fit along the direction in which the path starts.
  /// Call it before `start_from` and `solve`.
  double reference_alpha();

  /// Makes a point, in the user's units, the start of the first fit, unless it is worse than the
  /// null model at this alpha.
  void start_from(Point point, double alpha);

  /// Fastest when the alphas decrease.
  std::vector<Fit> solve(View alphas);

 private:
  /// The problem as it is being solved, which may be its compressed form.
  struct Engine {
    explicit Engine(Problem given)
        : problem(std::move(given)), solver(problem), certifier(problem) {}

    Problem problem;
    RestrictedSolver solver;
    Certifier certifier;
  };

  /// One alpha on its way to a certificate.
  struct Trial {
    double alpha = 0;
    std::optional<Point> point;
    Vector product;  // Xw, while it can help to predict a later point
    Evidence evidence;
    double gap = kInfinity;
    double allowed_gap = 0;
    /// The share of the allowed gap that the restricted solver aims for.
    double strictness = 0.5;
    Index rounds = 0;
    /// Failures that no missing variable explains, and those of them that did not shrink the gap.
    int loose_rounds = 0;
    int idle_rounds = 0;
  };

  /// The point that the solver stands at before any fit, after a pass over X.
  struct Start {
    Evidence evidence;
    Vector correlations;
  };

  const Start& start(double alpha);
  double allowed_gap();
  Evidence collect(const Point& point, bool as_unpenalized);
  template <class Use>
  auto with_dense(const Point& point, Use use);
  Vector scores_at(const Point& point, View correlations, double alpha);

  void compress_if_cheaper(Index working_set_size);
  void accept_start_while_optimal();
  /// How many variables a round of this many alphas may add.
  Index growth(Index alphas) const;
  void fill_batch();
  bool update_working_set();
  void solve_on_working_set(Index index, bool is_partial);
  void certify_batch();
  void solve_by_fista();

  Problem problem_;
  PathOptions options_;
  std::unique_ptr<Engine> engine_;
  Forecast forecast_;
  Fista fista_{10};
  double intercept_only_objective_ = 0;
  double null_objective_ = 0;
  std::optional<Start> start_;
  bool has_moved_ = false;
  Index fits_done_ = 0;
  Vector dense_;  // zeros, between uses

  std::vector<Trial> trials_;  // this call's, after the last few of the call before
  Index next_ = 0;             // the first trial that has not been in a batch
  Index current_ = -1;         // the trial at whose point the restricted solver stands
  Indices batch_;
};

}  // namespace structsparse
