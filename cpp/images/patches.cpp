#include "images/patches.hpp"

#include "base/parallel_sum.hpp"

namespace structsparse {
namespace {

constexpr Index kSetsPerRun = 32;
// The time to estimate one patch, in multiply-adds for each pair of its numbers.
constexpr double kEstimateCost = 4;

}  // namespace

void PatchGrid::read(View image, Index patch, Span out) const {
  const Index length = side * channels;
  for (Index row = 0; row < side; ++row) {
    const double* from = &image[(patch + row * width) * channels];
    for (Index i = 0; i < length; ++i) out[row * length + i] = from[i];
  }
}

Indices PatchGrid::starts(Index length, Index stride) const {
  Indices found;
  for (Index start = 0; start < length - side; start += std::min(stride, side))
    found.push_back(start);
  found.push_back(length - side);
  return found;
}

PatchSets match_patches(const PatchGrid& grid, View guide, Index stride, Index radius, Index size) {
  const Index tops = grid.height - grid.side + 1, lefts = grid.width - grid.side + 1;
  const Index span_down = std::min(2 * radius + 1, tops),
              span_across = std::min(2 * radius + 1, lefts);
  const Index padded = (span_across + 15) / 16 * 16;
  const Indices rows = grid.starts(grid.height, stride), columns = grid.starts(grid.width, stride);
  PatchSets sets{std::min(size, span_down * span_across), {}};
  sets.patches.resize(rows.size() * columns.size() * sets.size);
  std::vector<float> image(guide.size() + padded, 0.0f);
  std::ranges::copy(guide, image.begin());

  parallel_ranges(
      ssize(rows), 1.0 * ssize(columns) * span_down * padded * square(grid.side) / 4,
      [&](Index first, Index last) {
        std::vector<float> distances(span_down * padded);
        std::vector<std::pair<float, Index>> near;
        float bound = 0;
        for (Index set = first * ssize(columns); set < last * ssize(columns); ++set) {
          const Index row = rows[set / ssize(columns)], column = columns[set % ssize(columns)],
                      reference = row * grid.width + column;
          const Index corner = std::clamp<Index>(row - radius, 0, tops - span_down) * grid.width +
                               std::clamp<Index>(column - radius, 0, lefts - span_across);
          simd::kernels().patch_distances(&image[reference], &image[corner], grid.width, grid.side,
                                          span_down, padded, distances.data());
          // The last set's bound, widened as needed, leaves few candidates to select among.
          near.resize(distances.size() + 1);
          Index count = 0;
          for (bound *= 1.2f; count < sets.size;
               bound = count < sets.size ? 1.6f * bound + 1e-3f : bound) {
            count = 0;
            for (Index down = 0; down < span_down; ++down) {
              for (Index across = 0; across < span_across; ++across) {
                near[count] = {distances[down * padded + across],
                               corner + down * grid.width + across};
                count += !(distances[down * padded + across] > bound);
              }
            }
          }
          for (auto& [distance, patch] : std::span(near).first(count))
            distance = patch == reference ? -1 : distance;
          std::nth_element(near.begin(), near.begin() + sets.size - 1, near.begin() + count);
          bound = std::max(near[sets.size - 1].first, 0.0f);
          std::sort(near.begin(), near.begin() + sets.size);
          for (Index i = 0; i < sets.size; ++i) sets.patches[set * sets.size + i] = near[i].second;
        }
      });
  return sets;
}

Vector blend_estimates(const PatchGrid& grid, const PatchSets& sets,
                       const std::function<SetEstimator()>& make_estimator) {
  const Index numbers = grid.pixels() * grid.channels, length = grid.side * grid.channels;
  // The weighted sums, and then the weight of each patch.
  Vector sums(numbers + grid.pixels(), 0.0);
  const double cost = kEstimateCost * sets.count() * sets.size * square(grid.patch_size());
  sum_in_parallel((sets.count() + kSetsPerRun - 1) / kSetsPerRun, cost, as_block(sums),
                  [&](Index run, Block total) {
                    const SetEstimator estimate = make_estimator();
                    Vector room(grid.patch_size() * sets.size);
                    const Block estimates = as_block(room, sets.size);
                    for (Index set = run * kSetsPerRun;
                         set < std::min((run + 1) * kSetsPerRun, sets.count()); ++set) {
                      const double weight = estimate(sets.of(set), estimates);
                      for (Index i = 0; i < sets.size; ++i) {
                        const Index patch = sets.of(set)[i];
                        total.data[numbers + patch] += weight;
                        for (Index row = 0; row < grid.side; ++row) {
                          double* __restrict to =
                              total.data + (patch + row * grid.width) * grid.channels;
                          const double* from = &estimates(row * length, i);
                          for (Index j = 0; j < length; ++j) to[j] += weight * from[j];
                        }
                      }
                    }
                  });
  Vector weights(sums.begin() + numbers, sums.end());
  for (const Index step : {Index{1}, grid.width}) {
    const Vector narrow = weights;
    for (Index shift = step; shift < grid.side * step; shift += step)
      add(1, View(narrow).first(grid.pixels() - shift), Span(weights).subspan(shift));
  }
  sums.resize(numbers);
  for (Index i = 0; i < numbers; ++i) sums[i] /= weights[i / grid.channels];
  return sums;
}

}  // namespace structsparse
