#include "images/set_models.hpp"

#include "base/blas.hpp"
#include "factorization/joint_pursuit.hpp"

namespace structsparse {
namespace {

using blas::Form;

// The mean of the noisy patches is trusted this much beside the pilot's. Flat images want less, and
// detailed ones more.
constexpr double kNoisyMeanShare = 0.25;

void read_set(const PatchGrid& grid, View image, IndexView patches, Block out) {
  for (Index i = 0; i < ssize(patches); ++i) grid.read(image, patches[i], out.column(i));
}

Vector mean_patch(ConstBlock patches) {
  Vector mean(patches.rows, 0.0);
  combine_columns(patches, index_range(0, patches.columns),
                  Vector(patches.columns, 1.0 / patches.columns), mean);
  return mean;
}

void add_to_each(double factor, View patch, Block patches) {
  for (Index i = 0; i < patches.columns; ++i) add(factor, patch, patches.column(i));
}

/// Gives each entry the mean of its channel.
void flatten(Index channels, Span patch) {
  for (Index c = 0; c < channels; ++c) {
    double total = 0;
    for (Index i = c; i < ssize(patch); i += channels) total += patch[i];
    for (Index i = c; i < ssize(patch); i += channels) patch[i] = total * channels / ssize(patch);
  }
}

class SetFilter {
 public:
  SetFilter(const PatchGrid& grid, View image, View pilot, double variance, View mask,
            ConstBlock smoothness)
      : grid_(grid),
        image_(image),
        pilot_(pilot),
        mask_(mask),
        smoothness_(smoothness),
        variance_(variance) {}

  double operator()(IndexView patches, Block out) {
    const Index size = grid_.patch_size();
    atoms_.resize(size * patches.size());
    const Block atoms = as_block(atoms_, ssize(patches));
    read_set(grid_, pilot_, patches, atoms);
    const Vector mean = mean_patch(atoms);
    add_to_each(-1, mean, atoms);
    read_set(grid_, image_, patches, out);
    add_to_each(-1, mean, out);
    const double spread = dot(atoms_, atoms_) / ssize(atoms_);
    mask_.empty() ? shrink(atoms, out) : interpolate(atoms, spread, patches, out);
    add_to_each(1, mean, out);
    return mask_.empty() ? 1 : 1 / std::sqrt(spread + variance_);
  }

 private:
  /// out = A(AᵀA + ridge)⁻¹Aᵀ·out
  void shrink(Block atoms, Block out) {
    const Index count = atoms.columns;
    Vector drift = mean_patch(out);
    add_to_each(-1, drift, out);
    scale(kNoisyMeanShare, drift);
    gram_.resize(count * count);
    codes_.resize(count * count);
    const Block gram = as_block(gram_, count), codes = as_block(codes_, count);
    blas::multiply(1, atoms, Form::transposed, atoms, Form::plain, 0, gram);
    // The shift is far above rounding error, so the factor exists, here and in `interpolate`.
    for (Index i = 0; i < count; ++i) gram(i, i) = gram(i, i) * (1 + 1e-12) + count * variance_;
    blas::cholesky(gram);
    blas::divide_by_transpose(gram, atoms);
    blas::multiply(1, atoms, Form::transposed, out, Form::plain, 0, codes);
    blas::multiply(1, atoms, Form::plain, codes, Form::plain, 0, out);
    add_to_each(1, drift, out);
  }

  void interpolate(ConstBlock atoms, double spread, IndexView patches, Block out) {
    const Index size = atoms.rows;
    gram_.resize(size * size);
    const Block covariance = as_block(gram_, size);
    copy(smoothness_, covariance);
    blas::multiply(1.0 / atoms.columns, atoms, Form::plain, atoms, Form::transposed,
                   spread + variance_, covariance);
    Vector is_observed(size);
    for (Index i = 0; i < ssize(patches); ++i) {
      grid_.read(mask_, patches[i], is_observed);
      observed_.clear();
      for (Index j = 0; j < size; ++j) {
        if (is_observed[j] != 0) observed_.push_back(j);
      }
      const Index count = ssize(observed_);
      if (count == size) continue;
      codes_.resize(count * count);
      for (Index b = 0; b < count; ++b) {
        for (Index a = b; a < count; ++a)
          codes_[b * count + a] = covariance(observed_[a], observed_[b]);
        codes_[b * count + b] = codes_[b * count + b] * (1 + 1e-9) + variance_;
      }
      Vector weights = take(out.column(i), observed_);
      if (count > 0) blas::cholesky(as_block(codes_, count));
      simd::kernels().solve_lower(codes_.data(), count, count, weights.data());
      simd::kernels().solve_lower_transposed(codes_.data(), count, count, weights.data());
      fill(out.column(i), 0);
      combine_columns(covariance, observed_, weights, out.column(i));
    }
  }

  PatchGrid grid_;
  View image_, pilot_, mask_;
  ConstBlock smoothness_;
  double variance_;
  Vector atoms_, gram_, codes_;
  Indices observed_;
};

}  // namespace

Vector code_sets(const PatchGrid& grid, View image, const PatchSets& sets, ConstBlock dictionary,
                 double mean_squared_error) {
  const Matrix transposed = by_feature(dictionary), gram = gram_of(dictionary);
  return blend_estimates(grid, sets, [&]() -> SetEstimator {
    return [&, pursuit = std::make_shared<JointPursuit>(transposed.all(), gram.all())](
               IndexView patches, Block out) {
      read_set(grid, image, patches, out);
      Matrix means(out.rows, out.columns);
      copy(out, means.all());
      for (Index i = 0; i < out.columns; ++i) {
        flatten(grid.channels, means.column(i));
        add(-1, means.column(i), out.column(i));
      }
      pursuit->solve({out.columns, out.rows, out.data}, {out.rows, mean_squared_error});
      const IndexView support = pursuit->support();
      Matrix atoms(out.rows, ssize(support));
      for (Index a = 0; a < ssize(support); ++a)
        copy(dictionary.column(support[a]), atoms.column(a));
      copy(means.all(), out);
      blas::multiply(1, atoms.all(), Form::plain, pursuit->weights(), Form::transposed, 1, out);
      return 1.0;
    };
  });
}

Vector shrink_sets(const PatchGrid& grid, View image, const PatchSets& sets, double variance) {
  const double aspect = 1.0 * grid.patch_size() / sets.size, unit = sets.size * variance;
  const auto estimate = [&](IndexView patches, Block out) {
    read_set(grid, image, patches, out);
    const Vector mean = mean_patch(out);
    add_to_each(-1, mean, out);
    Matrix vectors = blas::product(out, Form::plain, out, Form::transposed);
    const Vector values = blas::eigendecompose(vectors.all());
    const Index first =
        std::ranges::upper_bound(values, unit * square(1 + std::sqrt(aspect))) - values.begin();
    const Block kept = vectors.all().block(0, first, out.rows, out.rows - first);
    for (Index j = 0; j < kept.columns; ++j) {
      const double size = values[first + j] / unit;
      scale(std::sqrt(std::sqrt(std::max(square(size - aspect - 1) - 4 * aspect, 0.0)) / size),
            kept.column(j));
    }
    blas::multiply(1, kept, Form::plain,
                   blas::product(kept, Form::transposed, out, Form::plain).all(), Form::plain, 0,
                   out);
    add_to_each(1, mean, out);
    return 1.0;
  };
  return blend_estimates(grid, sets, [&]() -> SetEstimator { return estimate; });
}

Vector filter_sets(const PatchGrid& grid, View image, View pilot, const PatchSets& sets,
                   double variance, View mask, ConstBlock smoothness) {
  return blend_estimates(grid, sets, [&]() -> SetEstimator {
    return SetFilter(grid, image, pilot, variance, mask, smoothness);
  });
}

}  // namespace structsparse
