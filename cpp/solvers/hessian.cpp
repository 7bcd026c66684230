#include "solvers/hessian.hpp"

#include "base/blas.hpp"
#include "base/interrupt.hpp"

namespace structsparse {

void Hessian::freeze(const Curvature& curvature) {
  curvature_.assign(curvature.values());
  diagonal_.clear();
  links_.clear();
  if (!curvature_.is_coupled()) return;
  const Index n = curvature_.rows(), outputs = curvature_.outputs();
  own_curvature_.resize(n * outputs);
  coupling_by_row_.resize(n * outputs);
  for (Index t = 0; t < outputs; ++t) {
    const View h = curvature_.of(t), c = curvature_.coupling(t);
    for (Index i = 0; i < n; ++i) {
      own_curvature_[t * n + i] = std::max(h[i] - square(c[i]), 8 * kEpsilon * h[i]);
      coupling_by_row_[i * outputs + t] = c[i];
    }
  }
}

void Hessian::extend() {
  const Index known = ssize(diagonal_);
  if (known == set_.size()) return;
  links_.resize(set_.size() * link_size());
  diagonal_.resize(set_.size());
  std::vector<Indices> by_output(curvature_.outputs());
  for (Index place = known; place < set_.size(); ++place)
    by_output[set_.output(place)].push_back(place);
  for (Index t = 0; t < ssize(by_output); ++t) {
    if (!by_output[t].empty()) extend_output(t, by_output[t]);
  }
}

void Hessian::extend_output(Index t, IndexView places) {
  poll_interrupt();
  const Index n = curvature_.rows();
  const bool is_coupled = curvature_.is_coupled();
  Indices slots;
  for (const Index place : places) slots.push_back(set_.slot(place));
  const std::vector<WeightedSums> sums = set_.columns(t).sums(
      slots, is_coupled ? View(own_curvature_).subspan(t * n, n) : curvature_.of(t));
  Matrix coupled;
  if (is_coupled && link_size() > 0) {
    coupled.resize(link_size(), ssize(slots));
    set_.columns(t).map(as_const_block(coupling_by_row_, n), slots, curvature_.coupling(t),
                        coupled.all());
  }
  for (Index j = 0; j < ssize(places); ++j) {
    const Span link = Span(links_).subspan(places[j] * link_size(), link_size());
    if (!link.empty()) {
      if (is_coupled) std::ranges::transform(coupled.column(j), link.begin(), std::negate());
      link[is_coupled ? t : 0] = sums[j].first;
      curvature_.whiten(t, link);
    }
    diagonal_[places[j]] =
        std::max(sums[j].second - dot(link, link), 64 * kEpsilon * sums[j].second);
  }
}

void Hessian::keep(IndexView places) {
  places = places_below(places, ssize(diagonal_));
  diagonal_ = take(diagonal_, places);
  for (Index i = 0; i < ssize(places); ++i) {
    if (places[i] != i) copy(link(places[i]), Span(links_).subspan(i * link_size()));
  }
  links_.resize(ssize(places) * link_size());
}

bool Hessian::are_independent(IndexView places) const {
  for (Index i = 1; i < ssize(places); ++i) {
    if (curvature_.is_coupled() || set_.output(places[i]) <= set_.output(places[i - 1]))
      return false;
  }
  return true;
}

void Hessian::add_products(Index output, IndexView row_slots, IndexView column_slots,
                           Block out) const {
  const double uniform = curvature_.uniform(output);
  std::vector<WeightedColumn> left, right;
  for (const Index slot : row_slots) left.push_back({slot});
  for (const Index slot : column_slots)
    right.push_back({slot, uniform > 0 ? nullptr : curvature_.of(output).data()});
  set_.columns(output).add_gram(uniform > 0 ? uniform : 1, left, right, out);
}

void Hessian::add_within_output(Index output, IndexView rows, IndexView columns, Block out) const {
  Indices row_slots, column_slots;
  for (const Index place : rows) row_slots.push_back(set_.slot(place));
  for (const Index place : columns) column_slots.push_back(set_.slot(place));
  add_products(output, row_slots, column_slots, out);
  if (!curvature_.is_coupled()) subtract_links(rows, columns, out);
}

void Hessian::entries(IndexView rows, IndexView columns, Block out) const {
  fill(out, 0);
  if (curvature_.outputs() == 1) {
    add_within_output(0, rows, columns, out);
  } else {
    std::vector<Indices> in_rows(curvature_.outputs()), in_columns(curvature_.outputs());
    for (Index i = 0; i < ssize(rows); ++i) in_rows[set_.output(rows[i])].push_back(i);
    for (Index j = 0; j < ssize(columns); ++j) in_columns[set_.output(columns[j])].push_back(j);
    for (Index t = 0; t < curvature_.outputs(); ++t) {
      if (in_rows[t].empty() || in_columns[t].empty()) continue;
      Matrix own(ssize(in_rows[t]), ssize(in_columns[t]));
      fill(own.all(), 0);
      add_within_output(t, take(rows, in_rows[t]), take(columns, in_columns[t]), own.all());
      for (Index j = 0; j < own.columns(); ++j) {
        put(own.column(j), in_rows[t], out.column(in_columns[t][j]));
      }
    }
  }
  if (curvature_.is_coupled()) {
    const auto coupled = [&](IndexView places) {
      std::vector<WeightedColumn> list;
      for (const Index place : places) {
        list.push_back({set_.slot(place), curvature_.coupling(set_.output(place)).data()});
      }
      return list;
    };
    set_.columns(0).add_gram(-1, coupled(rows), coupled(columns), out);
    subtract_links(rows, columns, out);
  }
}

void Hessian::subtract_links(IndexView rows, IndexView columns, Block out) const {
  if (link_size() == 0 || rows.empty() || columns.empty()) return;
  Matrix row_links(ssize(rows), link_size());
  for (Index i = 0; i < ssize(rows); ++i) {
    for (Index t = 0; t < link_size(); ++t) row_links(i, t) = link(rows[i])[t];
  }
  const Indices all = index_range(0, link_size());
  Vector factors(link_size());
  for (Index j = 0; j < ssize(columns); ++j) {
    std::ranges::transform(link(columns[j]), factors.begin(), std::negate());
    combine_columns(row_links.all(), all, factors, out.column(j));
  }
}

}  // namespace structsparse
