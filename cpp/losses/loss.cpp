#include "losses/loss.hpp"

#include "base/errors.hpp"
#include "losses/huber.hpp"
#include "losses/logistic.hpp"
#include "losses/multinomial.hpp"
#include "losses/poisson.hpp"
#include "losses/squared.hpp"

namespace structsparse {

double Loss::constant_predictor(Index output) const {
  // Summing about the first target makes the mean of a constant exact.
  const double* y = &targets_[output * rows()];
  double shift = 0;
  for (Index i = 0; i < rows(); ++i) shift += weights_[i] * (y[i] - y[0]);
  return y[0] + shift;
}

std::unique_ptr<Loss> make_loss(const std::string& name, Vector targets, Vector weights,
                                double delta) {
  if (name == "squared") return std::make_unique<Squared>(targets, weights);
  if (name == "multinomial") return std::make_unique<Multinomial>(targets, weights);
  require(targets.size() == weights.size(), "The ", name, " loss takes one target for each row");
  if (name == "huber") return std::make_unique<Huber>(targets, weights, delta);
  if (name == "poisson") return std::make_unique<Poisson>(targets, weights);
  if (name == "logistic") return std::make_unique<Logistic>(targets, weights);
  reject("Unknown loss '", name, "'");
}

}  // namespace structsparse
