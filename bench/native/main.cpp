// Times the core without Python. An argument keeps only the cases whose names contain it.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <random>
#include <string>

#include "base/blas.hpp"
#include "base/parallel.hpp"
#include "components/cardinality.hpp"
#include "components/projector.hpp"
#include "components/synthesis.hpp"
#include "designs/dense_storage.hpp"
#include "factorization/completion.hpp"
#include "factorization/pursuit_coder.hpp"
#include "penalties/elastic_net.hpp"
#include "penalties/group.hpp"
#include "penalties/k_support.hpp"
#include "penalties/latent_group.hpp"
#include "penalties/overlapping_group.hpp"
#include "penalties/spectral.hpp"
#include "penalties/tree.hpp"
#include "solvers/path.hpp"

using namespace structsparse;

namespace {

std::string filter;

void load_openblas() {
  void* library = dlopen(OPENBLAS_LIBRARY, RTLD_NOW);
  if (!library) throw std::runtime_error(dlerror());
  const auto find = [library](const std::string& name) {
    void* symbol = dlsym(library, (OPENBLAS_PREFIX + name).c_str());
    if (!symbol) throw std::runtime_error("OpenBLAS lacks " + name);
    return symbol;
  };
  reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"))(1);
  blas::load([&](const char* name) { return find(std::string(name) + "_"); });
}

/// Prints the best time of at least three runs, or of all that fit in 0.1 s.
template <class Run>
void measure(const std::string& name, Run run) {
  if (name.find(filter) == name.npos) return;
  double best = kInfinity, total = 0;
  for (int count = 0; count < 3 || total < 0.1; ++count) {
    const auto start = std::chrono::steady_clock::now();
    run();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
    total += elapsed.count();
  }
  std::printf("%-56s %12.4f ms\n", name.c_str(), 1e3 * best);
}

Vector gaussian(Index size, unsigned seed) {
  std::mt19937_64 generator(seed);
  std::normal_distribution<double> normal;
  Vector values(size);
  for (double& value : values) value = normal(generator);
  return values;
}

struct NamedPenalty {
  std::string name;
  PenaltyPointer penalty;
};

/// Runs of ten variables that start `stride` apart.
Groups windows(Index size, Index stride) {
  Groups groups;
  groups.roles.assign(size, Role::penalized);
  for (Index first = 0; first + 10 <= size; first += stride) {
    for (Index j = first; j < first + 10; ++j) groups.members.push_back(j);
    groups.starts.push_back(ssize(groups.members));
    groups.weights.push_back(1);
  }
  return groups;
}

Forest four_way_tree(Index size) {
  Indices parents(size);
  for (Index i = 0; i < size; ++i) parents[i] = (i + 3) / 4 - 1;
  return Forest(parents, Vector(size, 1.0), index_range(0, size));
}

std::vector<NamedPenalty> penalties(Index size) {
  return {
      {"lasso", std::make_shared<ElasticNet>(1, Vector(), false)},
      {"elastic net", std::make_shared<ElasticNet>(0.5, Vector(), false)},
      {"k-support, k=10", std::make_shared<KSupport>(10, true)},
      {"k-support, k=50, plain norm", std::make_shared<KSupport>(50, false)},
      {"groups, l2", std::make_shared<Group>(windows(size, 10), NormKind::l2, 0)},
      {"tree, l2", std::make_shared<Tree>(four_way_tree(size), NormKind::l2, false)},
  };
}

void time_proxes(Index size) {
  const Vector v = gaussian(size, 0);
  Vector x(size);
  auto all = penalties(size);
  all.push_back(
      {"k-support, k=10, search", std::make_shared<KSupport>(10, true, KSupport::Method::search)});
  all.push_back({"groups, linf", std::make_shared<Group>(windows(size, 10), NormKind::linf, 0)});
  all.push_back({"tree, linf", std::make_shared<Tree>(four_way_tree(size), NormKind::linf, false)});
  all.push_back(
      {"overlap, l2", std::make_shared<OverlappingGroup>(windows(size, 5), NormKind::l2)});
  all.push_back(
      {"overlap, linf", std::make_shared<OverlappingGroup>(windows(size, 5), NormKind::linf)});
  const std::string prefix = "prox, d=" + std::to_string(size) + ", ";
  for (const NamedPenalty& each : all)
    measure(prefix + each.name, [&] { each.penalty->prox(v, 0.5, x); });
  const LatentGroup latent(windows(size, 5));
  measure(prefix + "latent groups", [&] { latent.prox(v, 0.5, x); });
  const Spectral trace(all[0].penalty, size / 20, 20);
  measure(prefix + "trace norm, 20 columns", [&] { trace.prox(v, 0.5, x); });
}

/// Paths of 50 alphas, on a Gaussian X with 20 true features.
void time_paths(Index rows, Index columns, const std::string& loss) {
  const Vector x = gaussian(rows * columns, 1), weights(rows, 1.0);
  Vector y = gaussian(rows, 2);
  for (Index i = 0; i < rows; ++i) {
    y[i] += sum(View(x).subspan(i * columns, 20)) / 2;
    if (loss == "logistic") y[i] = y[i] > 0;
  }
  ProblemSpec spec;
  spec.storage = std::make_shared<DenseStorage>(
      rows, columns, DenseStorage::Layout{x.data(), false, true, columns * 8});
  spec.targets = y;
  spec.weights = weights;
  spec.loss = loss;
  const std::string shape = std::to_string(rows) + "x" + std::to_string(columns);
  for (const NamedPenalty& each : penalties(columns)) {
    spec.penalty = each.penalty;
    measure("path, " + loss + ", " + shape + ", " + each.name, [&] {
      Vector alphas(50);
      PathSolver solver(make_problem(spec), {.expected_fits = ssize(alphas)});
      const bool is_squared = each.penalty->degree() == 2;
      const double top = solver.reference_alpha() * (is_squared ? 20 : 1);
      for (Index i = 0; i < ssize(alphas); ++i)
        alphas[i] = top * std::pow(is_squared ? 1e-4 : 1e-2, i / 49.0);
      for (const Fit& fit : solver.solve(alphas)) {
        if (fit.gap > fit.allowed_gap) throw std::runtime_error("A fit was not certified");
      }
    });
  }
}

/// Gaussian signals of length 64, on 256 Gaussian atoms.
void time_codes(Index count) {
  const Vector values = gaussian(64 * count, 3);
  const Signals signals{count, 64, values.data()};
  Matrix atoms(64, 256);
  for (Index j = 0; j < 256; ++j) copy(gaussian(64, 4 + j), atoms.column(j));
  const std::string prefix = "codes of " + std::to_string(count) + " signals, ";
  measure(prefix + "matching pursuit",
          [&] { PursuitCoder(atoms.all(), PursuitLimits{10, 0}, true).encode(signals); });
  for (const NamedPenalty& each : penalties(256)) {
    const CodingProblem problem{each.penalty, 12};
    measure(prefix + each.name, [&] {
      PursuitCoder::can_solve(problem) ? PursuitCoder(atoms.all(), problem, true).encode(signals)
                                       : ProximalCoder(atoms.all(), problem, true).encode(signals);
    });
  }
}

/// A matrix of rank 5 plus noise, by rows.
Vector noisy_low_rank(Index rows, Index columns) {
  const Vector left = gaussian(5 * rows, 5), right = gaussian(5 * columns, 6);
  Vector x = gaussian(rows * columns, 7);
  blas::multiply(1, as_const_block(right, 5), blas::Form::plain, as_const_block(left, 5),
                 blas::Form::transposed, 1, as_block(x, rows));
  return x;
}

/// From about one cell in eleven.
void time_completion(Index rows, Index columns) {
  const Vector x = noisy_low_rank(rows, columns);
  std::mt19937_64 generator;
  Indices row_of, column_of;
  Vector values;
  for (Index cell = 0; cell < ssize(x); cell += 1 + generator() % 21) {
    row_of.push_back(cell / columns);
    column_of.push_back(cell % columns);
    values.push_back(x[cell]);
  }
  const Ratings ratings(rows, columns, row_of, column_of, values);
  measure("completion, " + std::to_string(rows) + "x" + std::to_string(columns), [&] {
    Completion completion(ratings, {});
    if (!completion.solve(completion.spectral_norm(true)).has_converged)
      throw std::runtime_error("A completion was not certified");
  });
}

void time_components(Index rows, Index columns) {
  const Vector x = noisy_low_rank(rows, columns);
  const CenteredMatrix data(
      std::make_shared<DenseStorage>(rows, columns,
                                     DenseStorage::Layout{x.data(), false, true, columns * 8}),
      true);
  const std::string prefix =
      "5 components, " + std::to_string(rows) + "x" + std::to_string(columns) + ", ";
  const ElasticNet l1(1, Vector(), false);
  const auto rule = make_prox_rule({[&](View w) { return l1.value(w); },
                                    [&](View v, double step, Span w) { l1.prox(v, step, w); },
                                    [&](View u) { return l1.dual_norm(u); }},
                                   0);
  const double divisor = rows - 1;
  measure(prefix + "sparse PCA", [&] { synthesize(data, *rule, {5, -0.2, false, 1e-6, 1000, 0}); });
  measure(prefix + "elastic net",
          [&] { fit_projector(data, {divisor, Vector(5, -0.2), 1, {}, 1e-3, 1000}); });
  measure(prefix + "10 non-zeros", [&] {
    fit_cardinalities(Covariance({}, &data, divisor, 0), Indices(5, 10),
                      {Deflation::schur, false, 0, 0});
  });
}

}  // namespace

int main(int count, char** arguments) try {
  if (count > 1) filter = arguments[1];
  load_openblas();
  std::printf("%s kernels, %d threads\n", simd::kernels().name, max_threads());
  for (const Index size : {100, 10'000, 1'000'000}) time_proxes(size);
  time_codes(1000);
  time_completion(2000, 500);
  time_components(200, 1000);
  for (const char* loss : {"squared", "logistic"}) {
    time_paths(300, 5000, loss);
    time_paths(20'000, 100, loss);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
