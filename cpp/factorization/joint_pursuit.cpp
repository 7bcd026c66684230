#include "factorization/joint_pursuit.hpp"

#include "base/errors.hpp"
#include "base/interrupt.hpp"

namespace structsparse {
namespace {

constexpr Index kMaxAtoms = 5000;

class JointCoder final : public Coder {
 public:
  JointCoder(ConstBlock dictionary, PursuitLimits limits, Index set_size)
      : by_feature_(by_feature(dictionary)),
        gram_(gram_of(dictionary)),
        limits_(limits),
        set_size_(set_size) {}

  Codes encode_chunk(const Signals& signals) const override {
    require(!signals.mask, "Matching pursuit on sets takes no mask: use penalty=MultiTask()");
    require(signals.count % set_size_ == 0, "The signals do not make whole sets");
    JointPursuit pursuit(by_feature_.all(), gram_.all());
    Codes codes;
    for (Index first = 0; first < signals.count; first += set_size_) {
      pursuit.solve(signals.slice(first, set_size_), limits_);
      for (Index i = 0; i < set_size_; ++i) {
        for (Index a = 0; a < ssize(pursuit.support()); ++a)
          codes.push(pursuit.support()[a], pursuit.weights()(i, a));
        codes.end_signal(std::max(pursuit.squared_errors()[i], 0.0));
      }
    }
    return codes;
  }

 private:
  Index set_size() const override { return set_size_; }

  Matrix by_feature_;
  Matrix gram_;
  PursuitLimits limits_;
  Index set_size_;
};

}  // namespace

Index JointPursuit::choose() {
  const Index atoms = gram_.rows;
  energies_.assign(atoms, 0.0);
  for (Index i = 0; i < correlations_.columns(); ++i) {
    simd::kernels().weighted_add(1, &correlations_(0, i), &correlations_(0, i), energies_.data(),
                                 atoms);
  }
  Index best = -1;
  double gain = 0;
  for (Index j = 0; j < atoms; ++j) {
    if (!(energies_[j] > gain * outside_[j] && outside_[j] > 1e-10 * gram_(j, j))) continue;
    gain = energies_[j] / outside_[j];
    best = j;
  }
  return best;
}

void JointPursuit::solve(const Signals& signals, PursuitLimits limits) {
  const Index atoms = gram_.rows;
  support_.clear();
  errors_.resize(signals.count);
  for (Index i = 0; i < signals.count; ++i) errors_[i] = signals.squared_norm(i);
  weights_.resize(signals.count, 0);
  const double allowed =
      std::max(limits.mean_squared_error * signals.features * signals.count, 1e-14 * sum(errors_));
  if (sum(errors_) <= allowed) return;
  correlations_.resize(atoms, signals.count);
  signals.correlate(by_feature_, correlations_.all());
  outside_.resize(atoms);
  for (Index j = 0; j < atoms; ++j) outside_[j] = gram_(j, j);

  for (Index count = 0; count < limits.max_count && sum(errors_) > allowed; ++count) {
    if (atoms * signals.count > 100'000) poll_interrupt();
    const Index j = choose();
    if (j < 0) break;
    support_.push_back(j);
    basis_.resize(atoms, count + 1);
    weights_.resize(signals.count, count + 1);
    const Span products = basis_.column(count);
    copy(gram_.column(j), products);
    for (Index a = 0; a < count; ++a) add(-basis_(j, a), basis_.column(a), products);
    const double inverse = 1 / std::sqrt(outside_[j]);
    scale(inverse, products);
    simd::kernels().weighted_add(-1, products.data(), products.data(), outside_.data(), atoms);
    outside_[j] = 0;
    for (Index i = 0; i < signals.count; ++i) {
      const double weight = weights_(i, count) = correlations_(j, i) * inverse;
      add(-weight, products, correlations_.column(i));
      errors_[i] -= square(weight);
    }
  }
  // From the orthonormal basis back to the atoms.
  for (Index a = ssize(support_) - 1; a >= 0; --a) {
    for (Index b = a + 1; b < ssize(support_); ++b)
      add(-basis_(support_[b], a), weights_.column(b), weights_.column(a));
    scale(1 / basis_(support_[a], a), weights_.column(a));
  }
}

std::unique_ptr<Coder> make_joint_coder(ConstBlock dictionary, PursuitLimits limits,
                                        Index set_size) {
  require(dictionary.columns <= kMaxAtoms,
          "Matching pursuit on sets takes a dictionary of at most ", kMaxAtoms, " atoms");
  return std::make_unique<JointCoder>(dictionary, limits, set_size);
}

}  // namespace structsparse
