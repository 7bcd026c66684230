#include "factorization/pursuit_coder.hpp"

#include <utility>

#include "base/blas.hpp"
#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "penalties/elastic_net.hpp"

namespace structsparse {
namespace {

// A code this full takes 0.1 s. Fuller ones go to the proximal coder.
constexpr Index kLargestLassoSupport = 600;
constexpr Index kLargestGreedySupport = 2000;

Index padded(Index size) { return (size + 15) / 16 * 16; }

class Room {
 public:
  explicit Room(const simd::PursuitRule& rule)
      : stride_((rule.capacity + 8) / 8 * 8 | 8),
        support_(stride_),
        lines_(std::max(stride_, rule.features) + 1),
        factors_(lines_.size()),
        numbers_(allocate(stride_ * (stride_ + 5) + 2 * rule.padded_atoms +
                          (rule.gram ? 0 : rule.padded_features * (stride_ + 1)))) {
    double* next = numbers_.get();
    const auto take = [&](Index count) { return std::exchange(next, next + count); };
    const auto take_floats = [&] { return reinterpret_cast<float*>(take(rule.padded_atoms / 2)); };
    view = {support_.data(),
            take(stride_),
            take(stride_),
            take(stride_),
            take(stride_),
            take(stride_),
            stride_,
            take(stride_ * stride_),
            take_floats(),
            take_floats(),
            take_floats(),
            take_floats(),
            take(rule.gram ? 0 : rule.padded_features),
            next,
            lines_.data(),
            factors_.data()};
  }

  simd::PursuitRoom view;

 private:
  Index stride_;
  Indices support_;
  std::vector<const float*> lines_;
  std::vector<float> factors_;
  Buffer numbers_;
};

}  // namespace

PursuitCoder::PursuitCoder(ConstBlock dictionary, bool uses_gram) : dictionary_(dictionary) {
  const Index k = dictionary.columns, m = dictionary.rows;
  atoms_.assign(k * padded(m), 0.0);
  const Block atoms{atoms_.data(), m, k, padded(m)};
  thresholds_.assign(padded(k), kInfinity);
  ridges_.assign(k, 0.0);
  for (Index j = 0; j < k; ++j) {
    const double norm = euclidean_norm(dictionary.column(j));
    inverse_norms_.push_back(norm > 1e-140 ? 1 / norm : 0);
    add(inverse_norms_[j], dictionary.column(j), atoms.column(j));
    if (inverse_norms_[j] > 0) thresholds_[j] = 0;
  }
  by_feature_ = by_feature(atoms, padded(k) - k);
  const Index count = uses_gram ? k : m;
  lines_ = allocate(count * padded(k) / 2);
  float* lines = reinterpret_cast<float*>(lines_.get());
  if (uses_gram) gram_ = allocate(k * k);
  parallel_ranges(count, uses_gram ? k * (4.0 + m / blas::kProductSpeedup) : k,
                  [&](Index first, Index last) {
                    if (uses_gram) {
                      blas::multiply(1, by_feature_.all().block(0, 0, k, m), blas::Form::plain,
                                     atoms.block(0, first, m, last - first), blas::Form::plain, 0,
                                     {&gram_[first * k], k, last - first, k});
                    }
                    for (Index l = first; l < last; ++l) {
                      simd::kernels().narrow(1, uses_gram ? &gram_[l * k] : &by_feature_(0, l), k,
                                             lines + l * padded(k));
                      std::fill(lines + l * padded(k) + k, lines + (l + 1) * padded(k), 0.0f);
                    }
                  });
  rule_ = {k,
           padded(k),
           m,
           padded(m),
           atoms_.data(),
           gram_.get(),
           lines,
           thresholds_.data(),
           ridges_.data(),
           false,
           false,
           0,
           0,
           poll_interrupt};
}

PursuitCoder::PursuitCoder(ConstBlock dictionary, PursuitLimits limits, bool uses_gram)
    : PursuitCoder(dictionary, uses_gram) {
  rule_.is_greedy = true;
  rule_.capacity = std::min({limits.max_count, dictionary.rows, dictionary.columns});
  require(rule_.capacity >= 0 && rule_.capacity <= kLargestGreedySupport,
          "Matching pursuit takes at most ", kLargestGreedySupport, " atoms: set n_nonzero");
  mean_squared_error_ = limits.mean_squared_error;
  if (uses_gram) return;
  squares_ = by_feature_.clone();
  for (Index f = 0; f < squares_.columns(); ++f) {
    for (double& entry : squares_.column(f)) entry *= entry;
  }
}

bool PursuitCoder::can_solve(const CodingProblem& problem) {
  const auto* net = dynamic_cast<const ElasticNet*>(problem.penalty.get());
  return net && problem.set_size == 1 && (net->degree() == 1 || problem.alpha == 0);
}

PursuitCoder::PursuitCoder(ConstBlock dictionary, CodingProblem problem, bool uses_gram)
    : PursuitCoder(dictionary, uses_gram) {
  problem_ = std::move(problem);
  const auto& net = dynamic_cast<const ElasticNet&>(*problem_.penalty);
  require(net.size() < 0 || net.size() == rule_.atoms, "The penalty is for ", net.size(),
          " coefficients, but a code has ", rule_.atoms);
  for (Index j = 0; j < rule_.atoms; ++j) {
    if (net.role(j) == Role::excluded) thresholds_[j] = kInfinity;
    if (thresholds_[j] == kInfinity) continue;
    const double strength = problem_.alpha * net.weight(j) * inverse_norms_[j];
    thresholds_[j] = strength * net.l1_ratio();
    ridges_[j] = strength * (1 - net.l1_ratio()) * inverse_norms_[j];
  }
  rule_.is_nonnegative = net.is_nonnegative();
  // Correlations this near their thresholds leave a duality gap of at most the tolerance.
  rule_.slack = std::min(problem_.tolerance, 0.1) / 4;
  rule_.capacity = std::min({rule_.atoms, count_nonzero(ridges_) > 0 ? rule_.atoms : rule_.features,
                             kLargestLassoSupport});
}

void PursuitCoder::find_boosts(View mask, Span out) const {
  fill(out, 0);
  combine_columns(squares_.all(), index_range(0, rule_.features), mask, out);
  for (double& entry : out) entry = entry > 1e-14 ? 1 / std::sqrt(entry) : 0;
}

Codes PursuitCoder::encode_chunk(const Signals& signals) const {
  const Room room(rule_);
  Matrix correlations(rule_.padded_atoms, rule_.gram ? signals.count : 0),
      own(rule_.padded_features, 2);
  if (rule_.gram) signals.correlate(by_feature_.all(), correlations.all());
  Vector boosts(signals.mask && rule_.is_greedy ? rule_.padded_atoms : 0);
  Codes codes;
  codes.atoms.reserve(16 * signals.count);
  codes.values.reserve(16 * signals.count);
  for (Index i = 0; i < signals.count; ++i) {
    const double squared_norm = signals.squared_norm(i);
    if (!rule_.gram) signals.load(i, own.column(0));
    if (signals.mask) signals.load_mask(i, own.column(1));
    if (!boosts.empty()) find_boosts(own.column(1), boosts);
    const simd::PursuitSignal signal{
        rule_.gram ? &correlations(0, i) : &own(0, 0), squared_norm,
        mean_squared_error_ * (signals.mask ? sum(own.column(1)) : signals.features),
        signals.mask ? &own(0, 1) : nullptr, boosts.empty() ? nullptr : boosts.data()};
    const auto [count, squared_error, is_solved] = simd::kernels().pursue(rule_, signal, room.view);
    if (count > 50 || rule_.atoms * rule_.features > 100'000) poll_interrupt();
    if (!is_solved && !rule_.is_greedy) {
      codes.append(ProximalCoder(dictionary_, problem_, false).encode_chunk(signals.slice(i, 1)));
      continue;
    }
    for (Index a = 0; a < count; ++a)
      codes.push(room.view.support[a], room.view.weights[a] * inverse_norms_[room.view.support[a]]);
    codes.end_signal(squared_error);
  }
  return codes;
}

}  // namespace structsparse
