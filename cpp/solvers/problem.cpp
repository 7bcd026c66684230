#include "solvers/problem.hpp"

#include <utility>

#include "base/errors.hpp"

namespace structsparse {
namespace {

/// The listed rows of each run of `length` numbers.
Vector take_rows(View runs, Index length, IndexView rows) {
  Vector taken;
  taken.reserve(ssize(runs) / length * ssize(rows));
  for (Index first = 0; first < ssize(runs); first += length) {
    for (const Index row : rows) taken.push_back(runs[first + row]);
  }
  return taken;
}

/// Adds `sign` times what centring moved into each intercept. Values are in the user's units.
void shift_intercepts(const Problem& problem, double sign, Point& point) {
  const Vector& centers = problem.design->reading().centers;
  add(sign, problem.target_centers, point.intercepts);
  for (Index i = 0; i < ssize(point.variables); ++i) {
    const Index variable = point.variables[i];
    point.intercepts[problem.output_of(variable)] -=
        sign * centers[problem.feature_of(variable)] * point.values[i];
  }
}

}  // namespace

Indices Problem::free_variables(double alpha) const {
  Indices free;
  for (Index j = 0, count = variables(); j < count; ++j) {
    const Role role = penalty->role(j);
    if (role == Role::free || (alpha == 0 && role == Role::penalized)) free.push_back(j);
  }
  return free;
}

void Problem::correlate(View residuals, Span out) const {
  const Index count = ssize(residuals) / rows();
  if (features.empty()) {
    return design->correlate(as_const_block(residuals, count), as_block(out, count));
  }
  Matrix by_feature(design->columns(), count);
  design->correlate(as_const_block(residuals, count), by_feature.all());
  for (Index v = 0; v < count; ++v) {
    for (Index j = 0; j < width(); ++j) out[v * width() + j] = by_feature(features[j], v);
  }
}

void Problem::add_product(View w, Span predictor) const {
  Matrix by_feature(design->columns(), outputs());
  fill(by_feature.all(), 0);
  for (Index t = 0; t < outputs(); ++t) {
    for (Index j = 0; j < width(); ++j) {
      by_feature(features.empty() ? j : features[j], t) += w[t * width() + j];
    }
  }
  design->add_product(by_feature.all(), as_block(predictor, outputs()));
}

Problem make_problem(const ProblemSpec& spec) {
  const Index stored_rows = spec.storage->rows();
  require(!spec.targets.empty() && ssize(spec.targets) % stored_rows == 0,
          "y does not have one entry for each row of X");
  require(spec.offset.empty() || spec.offset.size() == spec.targets.size(),
          "offset does not have the shape of y");
  require_moderate("y", max_magnitude(spec.targets));
  for (const Index feature : spec.features) {
    require(feature >= 0 && feature < spec.storage->columns(), "Column ", feature, " is not in X");
  }

  Problem problem;
  problem.design =
      std::make_shared<Design>(spec.storage, spec.weights, spec.has_intercept, spec.standardize);
  problem.penalty = spec.penalty;
  problem.features = spec.features;
  problem.has_intercept = spec.has_intercept;

  const Indices& rows = problem.design->reading().rows;
  const View weights = problem.design->weights();
  problem.offset = take_rows(spec.offset, stored_rows, rows);
  std::shared_ptr<Loss> loss = make_loss(spec.loss, take_rows(spec.targets, stored_rows, rows),
                                         Vector(weights.begin(), weights.end()), spec.delta);
  if (loss->is_translation_invariant()) {
    // Centred targets keep their digits at any mean.
    loss->translate(std::exchange(problem.offset, {}));
    Vector shift;
    for (Index t = 0; t < loss->outputs() && spec.has_intercept; ++t) {
      problem.target_centers.push_back(loss->constant_predictor(t));
      shift.insert(shift.end(), rows.size(), problem.target_centers[t]);
    }
    loss->translate(shift);
  }
  problem.loss = loss;
  require(spec.penalty->size() < 0 || spec.penalty->size() == problem.variables(),
          "The penalty is for ", spec.penalty->size(), " coefficients, but the model has ",
          problem.variables());
  return problem;
}

Point make_point(IndexView variables, View values, View intercepts) {
  Point point{{}, {}, Vector(intercepts.begin(), intercepts.end())};
  for (Index i = 0; i < ssize(values); ++i) {
    if (values[i] == 0) continue;
    point.variables.push_back(variables[i]);
    point.values.push_back(values[i]);
  }
  return point;
}

Point to_user_units(const Problem& problem, const Point& point) {
  Indices order = index_range(0, ssize(point.variables));
  std::ranges::sort(order, {}, [&](Index i) { return point.variables[i]; });
  Point result{take(point.variables, order), take(point.values, order), point.intercepts};
  for (Index i = 0; i < ssize(order); ++i) {
    result.values[i] *= problem.design->reading().scales[problem.feature_of(result.variables[i])];
  }
  shift_intercepts(problem, 1, result);
  return result;
}

Point from_user_units(const Problem& problem, Point point) {
  shift_intercepts(problem, -1, point);
  if (!problem.has_intercept) fill(point.intercepts, 0);
  for (Index i = 0; i < ssize(point.variables); ++i) {
    point.values[i] /= problem.design->reading().scales[problem.feature_of(point.variables[i])];
  }
  return point;
}

}  // namespace structsparse
