#pragma once

#include "solvers/certificate.hpp"
#include "solvers/fista.hpp"

namespace structsparse {

/// A problem's loss in all its variables, with the intercepts kept optimal, for FISTA.
/// A point's image is Xw.
class FullProblem final : public Smooth {
 public:
  FullProblem(const Problem& problem, Certifier& certifier, double alpha, double allowed_gap)
      : problem_(problem),
        certifier_(certifier),
        alpha_(alpha),
        allowed_gap_(allowed_gap),
        state_(problem) {}

  Vector image(View w) override;
  void descent(View image, Span out) override;
  double bend(View step, View from_image, View to_image) override;
  bool is_solved(View w, View image) override;

  /// The point last given to `is_solved`, and its duality gap.
  const Point& point() const { return point_; }
  double gap() const { return gap_; }

 private:
  void move_to(View image);

  const Problem& problem_;
  Certifier& certifier_;
  double alpha_;
  double allowed_gap_;
  LossState state_;
  Vector residual_;
  Vector intercepts_;
  Point point_;
  double gap_ = kInfinity;
};

}  // namespace structsparse
