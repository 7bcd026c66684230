#pragma once

#include "penalties/penalty.hpp"

namespace structsparse {

/// ½N(w)², or N(w), for the k-support norm N. A k above the number of variables gives ‖w‖₂.
class KSupport final : public Penalty {
 public:
  enum class Method { linear, search };

  KSupport(Index k, bool squared, Method method = Method::linear);

  double norm(View w) const;
  /// The nearest point with N(x) ≤ radius.
  void project(View v, double radius, Span x) const;

  int degree() const override { return squared_ ? 2 : 1; }
  double value(View w) const override;
  void prox(View v, double step, Span x) const override;
  /// The Euclidean norm of the k largest entries.
  double dual_norm(View u) const override;
  PenaltyPointer restrict_to(IndexView variables) const override;
  void score(View u, double alpha, View w, Span scores) const override;
  std::unique_ptr<Sweeper> make_sweeper() const override;
  bool expand(View w, Expansion& expansion) const override;

 private:
  class Updates;

  /// The entries of w above `level`, at most k − 1 of them, are its head, and the others its tail:
  /// N(w)² = Σ head² + slots·level², where level = Σ|tail|/slots. The level is 0 if w has fewer
  /// than k non-zeros.
  struct Split {
    double level;
    double slots;
  };

  Split split(View w) const;
  double level(View v, double c) const;
  /// The prox of (c/2)N².
  void shrink(View v, double c, Span x) const;
  /// The c at which `shrink` gives N(x) = bound, or c·N(x) = bound if `times_c`.
  double find_strength(View v, double bound, bool times_c) const;

  Index k_;
  bool squared_;
  Method method_;
};

}  // namespace structsparse
