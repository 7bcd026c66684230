#include "designs/factor_storage.hpp"

#include "designs/dense_columns.hpp"

namespace structsparse {
namespace {

class FactorColumns final : public DenseColumns {
 public:
  FactorColumns(Index rows, Source source, const Matrix& gram)
      : DenseColumns(rows, std::move(source)), gram_(gram) {}

  void append(IndexView features) override {
    DenseColumns::append(features);
    features_.insert(features_.end(), features.begin(), features.end());
  }

  void keep(IndexView slots) override {
    DenseColumns::keep(slots);
    features_ = take(features_, slots);
  }

  double gram_cost() const override { return 2 * square(size()); }

  void add_gram(double factor, std::span<const WeightedColumn> left,
                std::span<const WeightedColumn> right, Block out) const override {
    const auto has_weights = [](WeightedColumn column) { return column.weights != nullptr; };
    if (std::ranges::any_of(left, has_weights) || std::ranges::any_of(right, has_weights))
      return DenseColumns::add_gram(factor, left, right, out);
    for (Index j = 0; j < ssize(right); ++j) {
      const View products = gram_.column(features_[right[j].slot]);
      for (Index i = 0; i < ssize(left); ++i)
        out(i, j) += factor * products[features_[left[i].slot]];
    }
  }

 private:
  const Matrix& gram_;
  Indices features_;
};

}  // namespace

FactorStorage::FactorStorage(Matrix factor, Matrix gram)
    : DenseStorage(factor.rows(), gram.rows(),
                   {factor.all().data, false, false, factor.all().stride * Index{sizeof(double)}}),
      factor_(std::move(factor)),
      gram_(std::move(gram)) {}

std::unique_ptr<Columns> FactorStorage::make_columns(const Reading& reading) const {
  return std::make_unique<FactorColumns>(
      rows(), [this, &reading](IndexView features, Block out) { gather(reading, features, out); },
      gram_);
}

}  // namespace structsparse
