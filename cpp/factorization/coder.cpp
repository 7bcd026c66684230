#include "factorization/coder.hpp"

#include "base/blas.hpp"
#include "base/parallel.hpp"

namespace structsparse {
namespace {

/// Atoms are measured from the first, which keeps the digits of data with a large mean.
class NearestCoder final : public Coder {
 public:
  explicit NearestCoder(ConstBlock dictionary)
      : dictionary_(dictionary),
        shifts_(by_feature(dictionary)),
        squares_(shifts_.clone()),
        norms_(dictionary.columns) {
    for (Index f = 0; f < dictionary.rows; ++f) {
      for (Index j = 0; j < dictionary.columns; ++j) {
        shifts_(j, f) -= dictionary(f, 0);
        squares_(j, f) = shifts_(j, f) * (dictionary(f, j) + dictionary(f, 0));
      }
      add(1, squares_.column(f), norms_);
    }
  }

  Codes encode_chunk(const Signals& signals) const override {
    Matrix products(ssize(norms_), signals.count);
    signals.correlate(shifts_.all(), products.all());
    Codes codes;
    Vector mask(signals.features, 1.0), residual(signals.features), norms = norms_;
    for (Index i = 0; i < signals.count; ++i) {
      signals.squared_norm(i);  // rejects NaN
      if (signals.mask) {
        signals.load_mask(i, mask);
        fill(norms, 0);
        combine_columns(squares_.all(), index_range(0, signals.features), mask, norms);
      }
      const Span gains = products.column(i);
      add(-0.5, norms, gains);
      const Index best = std::ranges::max_element(gains) - gains.begin();
      signals.load(i, residual);
      add(-1, dictionary_.column(best), residual);
      codes.push(best, 1);
      codes.end_signal(simd::kernels().weighted_dot(residual.data(), mask.data(), residual.data(),
                                                    signals.features));
    }
    return codes;
  }

 private:
  ConstBlock dictionary_;
  // By feature: each atom less the first, and its square less the first's.
  Matrix shifts_;
  Matrix squares_;
  Vector norms_;
};

}  // namespace

Codes Coder::encode(const Signals& signals, Block dense) const {
  // A learner's batch of 256 then splits evenly over two or four cores.
  const Index size = std::max<Index>(64 / set_size(), 1) * set_size();
  std::vector<Codes> chunks((signals.count + size - 1) / size);
  parallel_for(ssize(chunks), max_threads(), [&](Index chunk) {
    const Index first = chunk * size;
    Codes own = encode_chunk(signals.slice(first, std::min(size, signals.count - first)));
    for (Index i = 0; i < own.count() && dense.columns > 0; ++i)
      put(own.values_of(i), own.atoms_of(i), dense.column(first + i));
    if (dense.columns == 0)
      chunks[chunk] = std::move(own);
    else
      chunks[chunk].shortfalls = own.shortfalls;
  });
  Codes codes;
  Index entries = 0;
  for (const Codes& chunk : chunks) entries += ssize(chunk.atoms);
  codes.atoms.reserve(entries);
  codes.values.reserve(entries);
  for (const Codes& chunk : chunks) codes.append(chunk);
  return codes;
}

std::unique_ptr<Coder> make_nearest_coder(ConstBlock dictionary) {
  return std::make_unique<NearestCoder>(dictionary);
}

Matrix by_feature(ConstBlock dictionary, Index padding) {
  Matrix result(dictionary.columns + padding, dictionary.rows);
  copy_transposed(dictionary, result.all());
  fill(result.all().block(dictionary.columns, 0, padding, dictionary.rows), 0);
  return result;
}

Matrix gram_of(ConstBlock dictionary) {
  return blas::product(dictionary, blas::Form::transposed, dictionary, blas::Form::plain);
}

}  // namespace structsparse
