#include "designs/remote_storage.hpp"

#include "designs/dense_columns.hpp"
#include "designs/remote_columns.hpp"

namespace structsparse {
namespace {

// Beyond this many vectors, arithmetic takes longer than reading the blocks.
constexpr Index kMostVectors = 24;
// The vectors of one pass are copied about six times on their way. They then take 400 MB.
constexpr Index kPassNumbers = 8'000'000;

}  // namespace

Index RemoteStorage::vectors_per_pass() const {
  return std::clamp<Index>(kPassNumbers / (rows() + columns()), 2, kMostVectors);
}

double RemoteStorage::column_cost(const Reading& reading, Index feature) const {
  const double kept = ssize(reading.rows);
  return counts().empty() ? kept : kSparseEntryCost * counts()[feature] * kept / rows();
}

double RemoteStorage::gathered_bytes(const Reading& reading, IndexView features) const {
  // A sparse entry has an index and a value, by columns and again by rows.
  const double bytes = counts().empty() ? sizeof(double) : 24 / kSparseEntryCost;
  double total = 0;
  for (const Index feature : features) total += bytes * column_cost(reading, feature);
  return total;
}

std::unique_ptr<Columns> RemoteStorage::make_columns(const Reading& reading) const {
  const auto source = [this, &reading](IndexView features, auto out) {
    gather(reading, features, out);
  };
  if (counts().empty()) return std::make_unique<DenseColumns>(ssize(reading.rows), source);
  return std::make_unique<SparseColumns>(ssize(reading.rows), counts(), source);
}

std::unique_ptr<Columns> RemoteStorage::make_remote_columns(const Reading& reading) const {
  return std::make_unique<RemoteColumns>(
      ssize(reading.rows), [this, &reading](Index j) { return column_cost(reading, j); },
      hold(reading));
}

}  // namespace structsparse
