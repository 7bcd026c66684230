#pragma once

#include <memory>

#include "base/vector.hpp"
#include "penalties/coordinates.hpp"

namespace structsparse {

/// What the conjugate (αΩ)* gives at a vector u and along its multiples.
struct Conjugate {
  /// A scale s in [0, 1] with (αΩ)*(s·u) = 0.
  double free_scale = 0;
  /// (αΩ)*(u), or an upper bound on it.
  double value = kInfinity;
};

/// Ω near a point, among the vectors with the same zeros, to second order. The Hessian is
/// diag(diagonal) + Σ weight·vector·vectorᵀ.
struct Expansion {
  struct Term {
    double weight;
    Indices places;  // in `variables`
    Vector vector;
  };

  /// The non-zero variables. The other members follow this order.
  Indices variables;
  Vector gradient;
  Vector diagonal;
  /// Whether the expansion fails once the variable changes sign.
  std::vector<char> has_kink;
  std::vector<Term> terms;
  /// Ω is a sum of norms, one on each term's places and one on each other variable.
  bool is_sum_of_blocks = false;

  void add(Index variable, double slope, double curvature, bool kink) {
    variables.push_back(variable);
    gradient.push_back(slope);
    diagonal.push_back(curvature);
    has_kink.push_back(kink);
  }

  /// out += factor·Hessian·x
  void add_product(double factor, View x, Span out) const;

  void clear() {
    variables.clear();
    gradient.clear();
    diagonal.clear();
    has_kink.clear();
    terms.clear();
    is_sum_of_blocks = false;
  }
};

enum class Role : char { penalized, free, excluded };

/// One flag for each variable.
using Mask = std::vector<char>;

/// Exact or majorising updates of one block of variables after another.
class Sweeper {
 public:
  virtual ~Sweeper() = default;

  /// Lowers model + alpha·Ω, moving `w` and the model's point together. Writes each variable's
  /// descent, as it was when visited, to `seen`. Skips the blocks with no `chosen` variable.
  virtual void sweep(Coordinates& model, double alpha, const Mask& chosen, Span w, Span seen) = 0;

  /// Tells that the model's Hessian has changed.
  virtual void forget() {}
};

/// A convex penalty Ω ≥ 0 with Ω(0) = 0. Instances are immutable and safe to share.
///
/// The pure virtual functions are enough for every solver. The rest make them faster.
class Penalty {
 public:
  virtual ~Penalty() = default;

  /// The number of variables, or −1 if any number will do.
  virtual Index size() const { return -1; }
  /// 1 if Ω grows like a norm near 0, so that a finite alpha gives w = 0; 2 if like its square.
  virtual int degree() const { return 1; }
  virtual Role role(Index) const { return Role::penalized; }
  /// Ω is infinite at a negative entry.
  virtual bool is_nonnegative() const { return false; }

  /// Ω favours no zeros, so solvers work on all its variables, in order.
  virtual bool is_dense() const { return false; }
  /// The prox iterates, and that of a restricted copy goes on from its last call.
  virtual bool has_iterative_prox() const { return false; }
  /// With many outputs, sweeps go feature by feature, and not output by output.
  virtual bool ties_outputs() const { return true; }

  virtual double value(View w) const = 0;
  /// x minimises ½‖x − v‖² + step·Ω(x). `x` may be `v`. Rejects NaN and infinity.
  virtual void prox(View v, double step, Span x) const = 0;
  /// The dual of the norm that Ω is near 0, or whose half square it is, on the penalised variables.
  virtual double dual_norm(View u) const = 0;
  /// Ω as a function of the listed variables, in that order, with the others at 0.
  virtual std::shared_ptr<const Penalty> restrict_to(IndexView variables) const = 0;

  /// The prox of each column, with a step of its own.
  virtual void prox_columns(ConstBlock v, View steps, Block x) const {
    for (Index j = 0; j < v.columns; ++j) prox(v.column(j), steps[j], x.column(j));
  }

  /// For degree 1: the least alpha, or nearly, at which w = 0 can be proved optimal for this
  /// gradient.
  virtual double alpha_max(View u) const { return dual_norm(u); }

  /// Ignores the free variables. `u` is near a subgradient of alpha·Ω at `w`, which may help.
  virtual Conjugate conjugate(View u, double alpha, View w) const;

  /// Rates each zero variable, given the loss's negative gradient `u`: if none is above 1 and the
  /// others are optimal, then `w` is. Variables that must enter together get equal scores.
  virtual void score(View u, double alpha, View w, Span scores) const = 0;

  /// Null if there are no block updates. The sweeper refers to this penalty.
  virtual std::unique_ptr<Sweeper> make_sweeper() const { return nullptr; }
  /// Fills an empty `expansion`. False if Ω is not smooth on the support of `w`.
  virtual bool expand(View, Expansion&) const { return false; }
  /// Zeroes the entries of `guess`, extrapolated beyond `w`, that a path would have left at zero.
  virtual void confine(View w, Span guess) const;
};

using PenaltyPointer = std::shared_ptr<const Penalty>;

/// Rejects a vector with NaN or infinity, unless `is_finite`.
void require_finite(bool is_finite);

/// A power of two that brings the largest entry near 1. Rejects NaN and infinity.
double finite_unit_scale(View x);

/// Zeroes the entries of `guess` where `w` is zero. A norm of groups has no other kink on the way.
void keep_zeros(View w, Span guess);

}  // namespace structsparse
