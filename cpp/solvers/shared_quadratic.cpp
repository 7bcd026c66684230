#include "solvers/shared_quadratic.hpp"

#include "base/blas.hpp"

namespace structsparse {
namespace {

using blas::Form;

// Wider panels multiply hardly faster, and each visit pays for the moves before it in the panel.
constexpr Index kPanel = 16;

struct Costs {
  double on_gram;
  double on_columns;
};

Costs costs_of(const WorkingSet& set) {
  const double slots = set.columns(0).size(), n = set.problem().rows();
  const double product = slots * set.problem().outputs() / blas::kProductSpeedup;
  return {slots <= kMaxMatrixSide ? slots * product : kInfinity,
          set.columns(0).block() ? 2 * n * product : kInfinity};
}

double dot(ConstBlock a, ConstBlock b) {
  double total = 0;
  for (Index j = 0; j < a.columns; ++j) total += structsparse::dot(a.column(j), b.column(j));
  return total;
}

}  // namespace

double SharedQuadratic::sweep_cost(const WorkingSet& set) {
  const Problem& problem = set.problem();
  if (problem.outputs() == 1 || problem.designs.size() > 1 || !problem.loss->is_quadratic() ||
      !problem.penalty->ties_outputs()) {
    return kInfinity;
  }
  const Costs costs = costs_of(set);
  return std::min(costs.on_gram, costs.on_columns);
}

void SharedQuadratic::follow_set() {
  const IndexView features = set_.features(0);
  Indices kept;
  for (Index old = 0; old < slots() && kept.size() < features.size(); ++old) {
    if (features_[old] == features[kept.size()]) kept.push_back(old);
  }
  if (ssize(kept) < slots()) {
    gram_.keep_symmetric(places_below(kept, gram_.rows()));
    columns_.keep_columns(places_below(kept, columns_.columns()));
    means_ = take(means_, kept);
    panel_grams_.resize(kPanel, 0);
  }
  features_.assign(features.begin(), features.end());
  const Curvature& curvature = hessian_.curvature();
  if (curvature.has_intercept()) {
    for (const WeightedSums sums :
         set_.columns(0).sums(index_range(ssize(means_), slots()), curvature.of(0)))
      means_.push_back(sums.first);
  }
  means_.resize(slots(), 0.0);
}

ConstBlock SharedQuadratic::gram() {
  const Indices all = index_range(0, slots());
  gram_.extend_symmetric(slots(), [&](Index first, Block out) {
    fill(out, 0);
    hessian_.add_products(0, IndexView(all).first(out.rows),
                          IndexView(all).subspan(first, out.columns), out);
    for (Index j = 0; j < out.columns; ++j)
      add(-means_[first + j], View(means_).first(out.rows), out.column(j));
  });
  return gram_.all();
}

void SharedQuadratic::extend_columns() {
  const View h = hessian_.curvature().of(0);
  Vector roots(h.size());
  std::ranges::transform(h, roots.begin(), [](double x) { return std::sqrt(x); });
  const Index old = columns_.columns(), done = panel_grams_.columns() / kPanel * kPanel;
  columns_.resize(ssize(h), slots());
  for (Index slot = old; slot < slots(); ++slot) {
    fill(columns_.column(slot), 0);
    add(-means_[slot], roots, columns_.column(slot));
    set_.columns(0).add(1, {slot, roots.data()}, columns_.column(slot));
  }
  panel_grams_.resize(kPanel, slots());
  for (Index first = done; first < slots(); first += kPanel) {
    const Index width = std::min(kPanel, slots() - first);
    const ConstBlock panel = columns_.all().block(0, first, ssize(h), width);
    blas::multiply(1, panel, Form::transposed, panel, Form::plain, 0,
                   panel_grams_.all().block(0, first, width, width));
  }
}

void SharedQuadratic::start(View residual, const std::function<View()>& descents) {
  follow_set();
  const Index outputs = set_.problem().outputs(), n = set_.problem().rows();
  const Costs costs = costs_of(set_);
  uses_gram_ = costs.on_gram <= costs.on_columns;
  for (Matrix* each : {&descents_, &direction_, &response_}) each->resize(outputs, slots());
  moves_.resize(outputs, kPanel);
  fill(moves_.all(), 0);
  moved_.clear();
  panel_width_ = 0;
  current_.resize(outputs);
  if (uses_gram_) {
    gram();
    fill(descents_.all(), 0);
    const View known = descents();
    for (Index j = 0; j < set_.size(); ++j) descents_(set_.output(j), set_.slot(j)) = known[j];
    return;
  }
  extend_columns();
  residual_.resize(n, outputs);
  product_.resize(n, outputs);
  Vector factors(n);
  for (Index i = 0; i < n; ++i) factors[i] = 1 / std::sqrt(hessian_.curvature().of(0)[i]);
  for (Index t = 0; t < outputs; ++t) {
    std::ranges::transform(residual.subspan(t * n, n), factors, residual_.column(t).begin(),
                           std::multiplies());
  }
}

void SharedQuadratic::settle() {
  if (!moved_.empty()) {
    const auto [low, high] = std::ranges::minmax(moved_);
    const Index first = panel_first_ + low, width = high + 1 - low;
    const Block moves = moves_.all().block(0, low, moves_.rows(), width);
    if (uses_gram_) {
      blas::multiply(-1, moves, Form::plain, gram_.all().block(0, first, slots(), width),
                     Form::transposed, 1, descents_.all());
    } else {
      blas::multiply(-1, columns_.all().block(0, first, columns_.rows(), width), Form::plain, moves,
                     Form::transposed, 1, residual_.all());
    }
    fill(moves, 0);
    moved_.clear();
  }
  panel_width_ = 0;
}

Index SharedQuadratic::focus(Index slot) {
  if (slot < panel_first_ || slot >= panel_first_ + panel_width_) {
    settle();
    panel_first_ = slot / kPanel * kPanel;
    panel_width_ = std::min(kPanel, slots() - panel_first_);
    if (!uses_gram_) {
      blas::multiply(1, residual_.all(), Form::transposed,
                     columns_.all().block(0, panel_first_, columns_.rows(), panel_width_),
                     Form::plain, 0,
                     descents_.all().block(0, panel_first_, descents_.rows(), panel_width_));
    }
  }
  return slot - panel_first_;
}

View SharedQuadratic::descents_at(Index slot) {
  focus(slot);
  const double* products = uses_gram_ ? &gram_(panel_first_, slot) : &panel_grams_(0, slot);
  factors_.clear();
  for (const Index position : moved_) factors_.push_back(-products[position]);
  copy(descents_.column(slot), current_);
  combine_columns(moves_.all(), moved_, factors_, current_);
  return current_;
}

double SharedQuadratic::descent(Index variable) {
  return descents_at(set_.slot(variable))[set_.output(variable)];
}

void SharedQuadratic::move(Index variable, double step) { move_all({&variable, 1}, {&step, 1}); }

template <class Visit>
void SharedQuadratic::for_each_slot(IndexView variables, Visit visit) {
  visited_.clear();
  Index last = -1;
  for (const Index j : variables) {
    if (set_.slot(j) != last) visited_.push_back(last = set_.slot(j));
  }
  std::ranges::sort(visited_);
  visited_.erase(std::ranges::unique(visited_).begin(), visited_.end());
  for (const Index slot : visited_) visit(slot);
}

void SharedQuadratic::descents_of(IndexView variables, Span out) {
  for_each_slot(variables, [&](Index slot) {
    const View found = descents_at(slot);
    for (Index i = 0; i < ssize(variables); ++i) {
      if (set_.slot(variables[i]) == slot) out[i] = found[set_.output(variables[i])];
    }
  });
}

void SharedQuadratic::move_all(IndexView variables, View steps) {
  for_each_slot(variables, [&](Index slot) {
    const Index position = focus(slot);
    if (std::ranges::count(moved_, position) == 0) moved_.push_back(position);
    const Span moves = moves_.column(position);
    for (Index i = 0; i < ssize(variables); ++i) {
      if (set_.slot(variables[i]) == slot) moves[set_.output(variables[i])] += steps[i];
    }
  });
}

void SharedQuadratic::descents(Span out) {
  settle();
  if (!uses_gram_)
    blas::multiply(1, residual_.all(), Form::transposed, columns_.all(), Form::plain, 0,
                   descents_.all());
  const ConstBlock found = descents_.all();
  for (Index j = 0; j < set_.size(); ++j) out[j] = found(set_.output(j), set_.slot(j));
}

Quadratic::Probe SharedQuadratic::probe(View direction) {
  settle();
  const Block spread = direction_.all();
  fill(spread, 0);
  for (Index j = 0; j < set_.size(); ++j) spread(set_.output(j), set_.slot(j)) += direction[j];
  if (uses_gram_) {
    blas::multiply(1, spread, Form::plain, gram_.all(), Form::plain, 0, response_.all());
    return {dot(spread, descents_.all()), dot(spread, response_.all())};
  }
  blas::multiply(1, columns_.all(), Form::plain, spread, Form::transposed, 0, product_.all());
  return {dot(product_.all(), residual_.all()), dot(product_.all(), product_.all())};
}

void SharedQuadratic::curvature_along(IndexView variables, Span out) {
  if (!uses_gram_)
    blas::multiply(1, product_.all(), Form::transposed, columns_.all(), Form::plain, 0,
                   response_.all());
  const ConstBlock found = response_.all();
  for (Index i = 0; i < ssize(variables); ++i)
    out[i] = found(set_.output(variables[i]), set_.slot(variables[i]));
}

void SharedQuadratic::advance(double length) {
  const Matrix& change = uses_gram_ ? response_ : product_;
  Matrix& state = uses_gram_ ? descents_ : residual_;
  for (Index j = 0; j < state.columns(); ++j) add(-length, change.column(j), state.column(j));
}

}  // namespace structsparse
