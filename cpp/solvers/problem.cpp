#include "solvers/problem.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

void validate(const ProblemSpec& spec) {
  const Index stored_rows = spec.storage->rows();
  const Runs& runs = spec.own_runs;
  require(!spec.targets.empty() && (runs.count() > 0 ? runs.total() == ssize(spec.targets)
                                                     : ssize(spec.targets) % stored_rows == 0),
          "y does not have one entry for each row of X");
  require(
      !runs.starts.empty() && runs.starts[0] == 0 && std::ranges::is_sorted(runs.starts) &&
          runs.total() == ssize(spec.own_rows) &&
          std::ranges::all_of(spec.own_rows, [&](Index i) { return i >= 0 && i < stored_rows; }) &&
          (runs.count() == 0 || spec.loss != "multinomial"),
      "The outputs' rows do not fit X and the loss");
  require(spec.offset.empty() || spec.offset.size() == spec.targets.size(),
          "offset does not have the shape of y");
  require_moderate("y", max_magnitude(spec.targets));
  for (const Index feature : spec.features) {
    require(feature >= 0 && feature < spec.storage->columns(), "Column ", feature, " is not in X");
  }
}

/// Fills the designs, and returns the entries of `spec.targets` that they cover.
Indices make_designs(const ProblemSpec& spec, Problem& problem) {
  const auto whole =
      std::make_shared<Design>(spec.storage, spec.weights, spec.has_intercept, spec.standardize);
  Indices entries;
  if (spec.own_runs.count() == 0) {
    problem.designs = {whole};
    for (Index first = 0; first < ssize(spec.targets); first += spec.storage->rows()) {
      for (const Index row : whole->reading().rows) entries.push_back(first + row);
    }
  }
  for (Index t = 0; t < spec.own_runs.count(); ++t) {
    poll_interrupt();
    Indices rows;
    for (Index e = spec.own_runs.starts[t]; e < spec.own_runs.starts[t + 1]; ++e) {
      if (!(spec.weights[spec.own_rows[e]] > 0)) continue;
      rows.push_back(spec.own_rows[e]);
      entries.push_back(e);
    }
    problem.designs.push_back(
        std::make_shared<Design>(*whole, rows, take(spec.weights, rows), spec.has_intercept));
  }
  return entries;
}

/// Adds `sign` times what centring moved into each intercept. Values are in the user's units.
void shift_intercepts(const Problem& problem, double sign, Point& point) {
  add(sign, problem.target_centers, point.intercepts);
  for (Index i = 0; i < ssize(point.variables); ++i) {
    const Index variable = point.variables[i], t = problem.output_of(variable);
    point.intercepts[t] -=
        sign * problem.design(t).reading().centers[problem.feature_of(variable)] * point.values[i];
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
  const Index batch = ssize(residuals) / loss->size(), count = batch * outputs(),
              d = design().columns();
  Vector room(features.empty() ? 0 : d * count);
  const Block by_feature = as_block(features.empty() ? out : room, count);
  if (designs.size() == 1) design().correlate(as_const_block(residuals, count), by_feature);
  for (Index t = 0; t < outputs() && designs.size() > 1; ++t) {
    design(t).correlate(
        {residuals.data() + runs().starts[t], runs().length(t), batch, loss->size()},
        {&by_feature(0, t), d, batch, d * outputs()});
  }
  for (Index v = 0; v < count && !features.empty(); ++v) {
    for (Index j = 0; j < width(); ++j) out[v * width() + j] = by_feature(features[j], v);
  }
}

void Problem::add_product(View w, Span predictor) const {
  Matrix by_feature(design().columns(), outputs());
  fill(by_feature.all(), 0);
  for (Index t = 0; t < outputs(); ++t) {
    for (Index j = 0; j < width(); ++j) {
      by_feature(features.empty() ? j : features[j], t) += w[t * width() + j];
    }
  }
  if (designs.size() == 1)
    return design().add_product(by_feature.all(), as_block(predictor, outputs()));
  for (Index t = 0; t < outputs(); ++t) {
    design(t).add_product(as_const_block(by_feature.column(t)), as_block(runs().of(t, predictor)));
  }
}

Problem make_problem(const ProblemSpec& spec) {
  validate(spec);
  Problem problem;
  const Indices entries = make_designs(spec, problem);
  require(!entries.empty(), "No observed target has any weight");
  problem.penalty = spec.penalty;
  problem.features = spec.features;
  problem.has_intercept = spec.has_intercept;
  if (!spec.offset.empty()) problem.offset = take(spec.offset, entries);

  Observations observations{{}, take(spec.targets, entries), {}};
  const Index outputs = spec.own_runs.count() > 0 ? spec.own_runs.count()
                                                  : ssize(spec.targets) / spec.storage->rows();
  for (Index t = 0; t < outputs; ++t) {
    const View weights = problem.design(t).weights();
    observations.runs.append(ssize(weights));
    observations.weights.insert(observations.weights.end(), weights.begin(), weights.end());
  }
  std::shared_ptr<Loss> loss = make_loss(spec.loss, std::move(observations), spec.delta);
  if (loss->is_translation_invariant()) {
    // Centred targets keep their digits at any mean.
    loss->translate(std::exchange(problem.offset, {}));
    Vector shift;
    for (Index t = 0; t < outputs && spec.has_intercept; ++t) {
      const Index length = loss->runs().length(t);
      problem.target_centers.push_back(length > 0 ? loss->constant_predictor(t) : 0);
      shift.insert(shift.end(), length, problem.target_centers[t]);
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
  // A large share of the variables is put in order faster by a table than by comparisons.
  if (16 * ssize(order) > problem.variables()) {
    order = places_in(point.variables, problem.variables());
    std::erase(order, -1);
  } else {
    std::ranges::sort(order, {}, [&](Index i) { return point.variables[i]; });
  }
  Point result{take(point.variables, order), take(point.values, order), point.intercepts};
  for (Index i = 0; i < ssize(order); ++i) {
    result.values[i] *= problem.design().reading().scales[problem.feature_of(result.variables[i])];
  }
  shift_intercepts(problem, 1, result);
  return result;
}

Point from_user_units(const Problem& problem, Point point) {
  shift_intercepts(problem, -1, point);
  if (!problem.has_intercept) fill(point.intercepts, 0);
  for (Index i = 0; i < ssize(point.variables); ++i) {
    point.values[i] /= problem.design().reading().scales[problem.feature_of(point.variables[i])];
  }
  return point;
}

}  // namespace structsparse
