#pragma once

#include "factorization/signals.hpp"

namespace structsparse {

/// A way to code signals on one dictionary. Safe to share between threads.
class Coder {
 public:
  virtual ~Coder() = default;

  /// On all cores. If `dense` has columns, which are zero, the codes go there instead.
  Codes encode(const Signals& signals, Block dense = {}) const;

  /// Codes a few signals on this thread.
  virtual Codes encode_chunk(const Signals& signals) const = 0;

 protected:
  /// This many consecutive signals are coded jointly, so chunks must not cut them.
  virtual Index set_size() const { return 1; }
};

/// Each signal's code is 1 on its nearest atom. Refers to `dictionary`, whose columns are the
/// atoms.
std::unique_ptr<Coder> make_nearest_coder(ConstBlock dictionary);

/// The transpose, with `padding` more rows of zeros.
Matrix by_feature(ConstBlock dictionary, Index padding = 0);
/// The whole Gram matrix of the columns.
Matrix gram_of(ConstBlock dictionary);

/// Whether the Gram matrix fits, and is worth its time for this many signals.
inline bool suits_gram(ConstBlock dictionary, const Signals& signals) {
  return !signals.mask && dictionary.columns <= 3000 && 20 * signals.count > dictionary.columns;
}

}  // namespace structsparse
