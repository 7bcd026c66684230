#pragma once

#include <optional>

#include "components/projector.hpp"

namespace structsparse {

/// One component's elastic-net regression on X, for a target that changes little between calls.
///
/// It works on a copy of the few columns that are likely to matter, until they are too many. The
/// caller checks the others, so that all the components share each pass over X.
class ProjectorRegression {
 public:
  /// Refers to both.
  ProjectorRegression(const CenteredMatrix& data, const ProjectorOptions& options, Index component);

  double l1() const { return l1_; }

  /// Starts a round, in which Xᵀ·target is `pulls`. Refers to both until the next.
  void aim(View target, View pulls);
  /// Solves on the chosen columns, and writes X·v.
  void solve(Span scores);
  /// Given Xᵀ·scores: if another column would enter, chooses anew and returns true. Only a round's
  /// first choice drops columns, so that repeats must end.
  bool choose_again(View explained_pulls);
  /// Writes v, cut to its count.
  void write(Span component) const;

 private:
  bool is_whole() const { return ssize(chosen_) == data_.columns(); }
  const CenteredMatrix& columns() const { return part_ ? *part_ : data_; }
  void choose(Vector priorities, bool may_drop);
  void use(Indices chosen);
  void solve_at_l1();
  /// Bisects for the l1 at which one more variable would enter.
  void solve_for_count();

  const CenteredMatrix& data_;
  const ProjectorOptions& options_;
  Index max_count_;  // or 0
  double given_l1_;
  double l1_ = 0;
  double stride_ = 1;  // of the last change in l1, as a share

  View target_, pulls_;
  bool has_chosen_again_ = false;
  Indices chosen_;
  Matrix gathered_;  // empty if all the columns are chosen, unless they are few
  std::optional<CenteredMatrix> part_;
  Vector values_;
};

}  // namespace structsparse
