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
  const View y = runs_.of(output, targets_), weights = runs_.of(output, weights_);
  double shift = 0;
  for (Index i = 0; i < ssize(y); ++i) shift += weights[i] * (y[i] - y[0]);
  return y[0] + shift;
}

std::unique_ptr<Loss> make_loss(const std::string& name, Observations observations, double delta) {
  if (name == "squared") return std::make_unique<Squared>(std::move(observations));
  if (name == "multinomial") return std::make_unique<Multinomial>(std::move(observations));
  if (name == "huber") return std::make_unique<Huber>(std::move(observations), delta);
  if (name == "poisson") return std::make_unique<Poisson>(std::move(observations));
  if (name == "logistic") return std::make_unique<Logistic>(std::move(observations));
  reject("Unknown loss '", name, "'");
}

}  // namespace structsparse
