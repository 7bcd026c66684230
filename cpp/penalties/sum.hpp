#pragma once

#include "penalties/penalty.hpp"

namespace structsparse {

/// Σ Ωᵢ(w on part i), for parts that partition the variables and penalties of one kind.
class Sum final : public Penalty {
 public:
  struct Part {
    PenaltyPointer penalty;
    Indices variables;
  };

  explicit Sum(std::vector<Part> parts);

  /// `penalty` on each of `copies` consecutive runs of `length` variables.
  static PenaltyPointer repeat(PenaltyPointer penalty, Index length, Index copies);

  Index size() const override { return ssize(part_of_); }
  int degree() const override { return parts_[0].penalty->degree(); }
  Role role(Index j) const override { return parts_[part_of_[j]].penalty->role(place_of_[j]); }
  bool is_nonnegative() const override { return parts_[0].penalty->is_nonnegative(); }
  bool ties_outputs() const override { return false; }

  double value(View w) const override;
  void prox(View v, double step, Span x) const override;
  double dual_norm(View u) const override;
  PenaltyPointer restrict_to(IndexView variables) const override;
  double alpha_max(View u) const override;
  Conjugate conjugate(View u, double alpha, View w) const override;
  void score(View u, double alpha, View w, Span scores) const override;
  std::unique_ptr<Sweeper> make_sweeper() const override;
  bool expand(View w, Expansion& expansion) const override;
  void confine(View w, Span guess) const override;

 private:
  class Updates;

  std::vector<Part> parts_;
  Indices part_of_;
  Indices place_of_;
};

}  // namespace structsparse
