// Ways to estimate a set of similar patches together. Each gives a whole image.
#pragma once

#include "images/patches.hpp"

namespace structsparse {

/// Codes each set on one support of the dictionary, less its channels' means, until the mean
/// squared error is within the bound.
Vector code_sets(const PatchGrid& grid, View image, const PatchSets& sets, ConstBlock dictionary,
                 double mean_squared_error);

/// Codes each set on a dictionary of its own, the same patches of `pilot`, with a ridge penalty.
/// That is the posterior mean if they are Gaussian and the noise has this variance.
///
/// `mask` is empty, or 1 where `image` is observed and 0 elsewhere. Then `smoothness`, a covariance
/// of patches, is added to each set's in proportion to its variance, so that the pilot's own guess
/// at the gaps does not simply come back.
Vector filter_sets(const PatchGrid& grid, View image, View pilot, const PatchSets& sets,
                   double variance, View mask, ConstBlock smoothness);

/// Shrinks the singular values of each set, less its mean patch, as is optimal for a matrix of low
/// rank in noise of this variance (Gavish and Donoho 2017).
Vector shrink_sets(const PatchGrid& grid, View image, const PatchSets& sets, double variance);

}  // namespace structsparse
