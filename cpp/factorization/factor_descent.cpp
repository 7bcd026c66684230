#include "factorization/factor_descent.hpp"

#include <array>

namespace structsparse {
namespace {

/// The objective along a direction is Σ quartic[k]·length^(k + 1), from where it stands.
using Quartic = std::array<double, 4>;

double value_at(const Quartic& c, double t) {
  return t * (c[0] + t * (c[1] + t * (c[2] + t * c[3])));
}

/// A local minimum at a positive length, for a negative slope at 0.
double minimize(const Quartic& c) {
  const auto slope = [&](double t) {
    return c[0] + t * (2 * c[1] + t * (3 * c[2] + t * 4 * c[3]));
  };
  double low = 0, high = 0.125;
  for (; slope(high) < 0 && high < 1e12; high *= 2) low = high;
  for (int step = 0; step < 50; ++step)
    (slope((low + high) / 2) < 0 ? low : high) = (low + high) / 2;
  return low;
}

/// One factor, and what conjugate gradients keep for it. Its functions work on some of its rows.
struct Side {
  explicit Side(Factors& factor)
      : x(factor),
        direction(x.rank(), x.count()),
        descent(x.rank(), x.count()),
        pull(x.rank(), x.count()) {}

  /// direction = scaled descent + beta·direction. Adds the penalty's part of the quartic.
  void turn(Index first, Index last, double alpha, double beta, Span quartic) {
    const Span d = direction.span(first, last);
    scale(beta, d);
    simd::kernels().weighted_add(1, descent.span(first, last).data(),
                                 scales.span(first, last).data(), d.data(), ssize(d));
    quartic[0] += alpha * dot(x.span(first, last), d);
    quartic[1] += alpha / 2 * dot(d, d);
  }

  /// Turns `pull`, the loss's negative gradient, into the objective's, and adds its scaled products
  /// with itself and with the last one.
  void finish_pull(Index first, Index last, double alpha, Span products) {
    const Span g = pull.span(first, last);
    add(-alpha, x.span(first, last), g);
    const double* weights = scales.span(first, last).data();
    products[0] += simd::kernels().weighted_dot(g.data(), weights, g.data(), ssize(g));
    products[1] +=
        simd::kernels().weighted_dot(g.data(), weights, descent.span(first, last).data(), ssize(g));
  }

  Factors& x;
  Factors direction, descent, pull, scales;
};

Factors squares_of(const Factors& x) {
  Factors squares(x.rank(), x.count());
  simd::kernels().weighted_add(1, x.data(), x.data(), squares.data(), ssize(x.span()));
  return squares;
}

/// 1/(alpha + x). Without alpha, a share of the mean keeps rows with few cells from running away.
Factors inverted(Factors curvatures, double alpha) {
  const Span all = curvatures.span();
  const double floor = std::max({alpha, 1e-3 * sum(all) / ssize(all) * (alpha == 0), 1e-100});
  for (double& entry : all) entry = 1 / (entry + floor);
  return curvatures;
}

}  // namespace

double descend_on_factors(const Ratings& ratings, double alpha, DescentLimits limits, Factors& left,
                          Factors& right, Span residual) {
  const simd::Kernels& kernels = simd::kernels();
  const Index width = left.width(), columns = ratings.columns();
  const Buffer room = allocate(2 * ratings.size());
  const Span linear(room.get(), ratings.size()),
      quadratic(room.get() + ratings.size(), ratings.size());
  Side u(left), v(right);
  fill(linear, 1);
  u.scales = inverted(ratings.multiply(linear, squares_of(right)), alpha);
  v.scales = inverted(ratings.multiply_transposed(linear, squares_of(left)), alpha);

  Vector sums(width * columns + 2);
  const Span products = Span(sums).last(2);
  const auto move = [&](double length) {
    add(length, v.direction.span(), right.span());
    fill(sums, 0);
    ratings.for_each_band(2 * width, sums, [&](const simd::Cells& cells, Span total) {
      const Index first = cells.starts[cells.first], count = cells.starts[cells.last] - first;
      if (length != 0) {
        add(length, u.direction.span(cells.first, cells.last), left.span(cells.first, cells.last));
        add(-length, linear.subspan(first, count), residual.subspan(first, count));
        add(-square(length), quadratic.subspan(first, count), residual.subspan(first, count));
      }
      kernels.multiply_cells(cells, width, residual.data(),
                             {left.data(), right.data(), u.pull.data(), total.data()});
      u.finish_pull(cells.first, cells.last, alpha, total.last(2));
    });
    copy(View(sums).first(width * columns), v.pull.span());
    v.finish_pull(0, columns, alpha, products);
    for (Side* side : {&u, &v}) std::swap(side->descent, side->pull);
  };
  const auto look = [&](double beta) {
    Quartic quartic{};
    v.turn(0, columns, alpha, beta, quartic);
    ratings.for_each_band(2 * width, quartic, [&](const simd::Cells& cells, Span c) {
      u.turn(cells.first, cells.last, alpha, beta, c);
      kernels.cell_changes(cells, width, left.data(), right.data(), u.direction.data(),
                           v.direction.data(), linear.data(), quadratic.data());
      const Index first = cells.starts[cells.first], count = cells.starts[cells.last] - first;
      const View r = residual.subspan(first, count), a = linear.subspan(first, count),
                 b = quadratic.subspan(first, count);
      c[0] -= dot(r, a);
      c[1] += dot(a, a) / 2 - dot(r, b);
      c[2] += dot(a, b);
      c[3] += dot(b, b) / 2;
    });
    return quartic;
  };

  move(0);
  double fall = 0, best_gain = 0, beta = 0;
  for (int step = 0; step < limits.most_steps; ++step) {
    const double energy = products[0];
    const Quartic quartic = look(beta);
    if (!(quartic[0] < 0)) break;
    const double length = minimize(quartic), gain = -value_at(quartic, length);
    move(length);
    fall += gain;
    best_gain = std::max(best_gain, gain);
    if (gain <= limits.gain_share * best_gain) break;
    beta = std::max((products[0] - products[1]) / energy, 0.0);
  }
  return fall;
}

}  // namespace structsparse
