// BLAS and LAPACK through function pointers, so that the host decides which library serves them.
// The host keeps that library to one thread; large products are split here.
#pragma once

#include <functional>

#include "base/matrix.hpp"

namespace structsparse::blas {

/// A matrix product does about this many multiply-adds in the time of one that streams from memory.
inline constexpr double kProductSpeedup = 5;
inline constexpr double kCholeskySpeedup = 3;

/// The time to factor a matrix of this side.
inline double cholesky_cost(double size) { return size * size * size / (6 * kCholeskySpeedup); }

/// Looks up each routine by its lower-case name, such as "dgemm". Integers are 32 bits wide.
void load(const std::function<void*(const char*)>& find);

enum class Form : char { plain = 'N', transposed = 'T' };

/// c = alpha·op(a)·op(b) + beta·c
void multiply(double alpha, ConstBlock a, Form a_form, ConstBlock b, Form b_form, double beta,
              Block c);

/// op(a)·op(b)
Matrix product(ConstBlock a, Form a_form, ConstBlock b, Form b_form);

/// The lower triangle of c = alpha·op(a)·op(a)ᵀ + beta·c.
void rank_update(double alpha, ConstBlock a, Form form, double beta, Block c);

/// b = b·lower⁻ᵀ
void divide_by_transpose(ConstBlock lower, Block b);

/// Overwrites the lower triangle with its Cholesky factor. False if it is not positive definite.
bool cholesky(Block a);

/// Cholesky with pivoting, of a semi-definite matrix. Returns the rank at `tolerance`; row i of the
/// factor belongs to row order[i] of the matrix.
Index pivoted_cholesky(Block a, double tolerance, Indices& order);

/// x = a⁻¹·x, destroying a. False if a is singular.
bool solve(Block a, Block x);

/// Overwrites a symmetric matrix with its eigenvectors, by increasing eigenvalue.
Vector eigendecompose(Block a);
/// The increasing eigenvalues alone. Destroys the matrix.
Vector eigenvalues(Block a);

/// Overwrites a positive definite matrix, given by its lower triangle, with its whole inverse.
bool invert_positive(Block a);

/// A thin singular value decomposition, by decreasing value.
struct Svd {
  Matrix left;
  Vector values;
  Matrix right_transposed;
};
/// These destroy the matrix.
Svd decompose(Block a);
Vector singular_values(Block a);

/// Overwrites the columns, which are no more than the rows, with an orthonormal basis that holds
/// them.
void orthonormalize(Block a);

}  // namespace structsparse::blas
