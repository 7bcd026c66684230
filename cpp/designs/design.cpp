#include "designs/design.hpp"

#include "base/errors.hpp"

namespace structsparse {

void require_moderate(const char* name, double size) {
  constexpr double kLimit = 1e70;
  require(size == 0 || (size >= 1 / kLimit && size <= kLimit), "The scale of ", name,
          " is outside the limits of ", 1 / kLimit, " to ", kLimit, ": rescale it");
}

Design::Design(std::shared_ptr<const Storage> storage, View weights, bool center, bool standardize)
    : storage_(std::move(storage)) {
  require(ssize(weights) == storage_->rows(), "X has ", storage_->rows(), " rows, but there are ",
          weights.size(), " sample weights");
  reading_.rows.reserve(weights.size());
  for (Index row = 0; row < ssize(weights); ++row) {
    if (weights[row] > 0) reading_.rows.push_back(row);
  }
  require(rows() > 0, "sample_weight is zero for every sample");
  weights_ = take(weights, reading_.rows);
  normalize_weights();

  ColumnMoments moments = storage_->moments(reading_.rows, weights_, standardize);
  reading_.scales.assign(columns(), 1.0);
  double largest = 0;
  for (Index j = 0; j < columns(); ++j) {
    const double mean = moments.means[j];
    require(std::isfinite(mean), "Input X contains NaN or infinity, in column ", j);
    const double spread = moments.variances.empty() ? 0 : std::sqrt(moments.variances[j]);
    const double size = std::abs(mean) + spread;
    largest = std::isnan(size) ? kInfinity : std::max(largest, size);
    if (!standardize || size == 0) continue;
    require_moderate("a column of X", size);
    reading_.scales[j] = 1 / (spread > 0 ? spread : size);
  }
  require_moderate("X", largest);
  set_centers(std::move(moments.centers), center);
}

Design::Design(const Design& whole, Indices rows, Vector weights, bool center)
    : storage_(whole.storage_),
      reading_{std::move(rows), {}, whole.reading_.scales},
      weights_(std::move(weights)) {
  normalize_weights();
  center &= !weights_.empty();
  set_centers(center ? storage_->moments(reading_.rows, weights_, false).centers : Vector(),
              center);
}

void Design::normalize_weights() {
  scale(unit_scale(max_magnitude(weights_)), weights_);
  scale(1 / sum(weights_), weights_);
}

void Design::set_centers(Vector centers, bool center) {
  reading_.centers = center ? std::move(centers) : Vector(columns(), 0.0);
  reading_.is_centered = count_nonzero(reading_.centers) > 0;
}

void Design::correlate(ConstBlock vectors, Block out) const {
  fill(out, 0);
  if (rows() > 0) storage_->add_correlations(reading_, vectors, out);
  for (Index v = 0; v < out.columns; ++v) {
    for (Index j = 0; j < out.rows; ++j) out(j, v) *= reading_.scales[j];
  }
}

void Design::add_product(ConstBlock coefficients, Block out) const {
  Matrix scaled(columns(), coefficients.columns);
  for (Index v = 0; v < coefficients.columns; ++v) {
    for (Index j = 0; j < columns(); ++j) scaled(j, v) = coefficients(j, v) * reading_.scales[j];
  }
  if (rows() > 0) storage_->add_product(reading_, scaled.all(), out);
}

}  // namespace structsparse
