// Compiled once for each instruction set, with KERNEL_TABLE and KERNEL_NAME set by the build.
#include "simd/cell_kernels.hpp"
#include "simd/elementary_kernels.hpp"
#include "simd/gram_kernels.hpp"
#include "simd/matrix_kernels.hpp"
#include "simd/patch_kernels.hpp"
#include "simd/pursuit_kernels.hpp"
#include "simd/single_kernels.hpp"
#include "simd/sparse_kernels.hpp"
#include "simd/step_kernels.hpp"
#include "simd/threshold_kernels.hpp"
#include "simd/tree_kernels.hpp"
#include "simd/triangular_kernels.hpp"
#include "simd/vector_kernels.hpp"

namespace structsparse::simd {

extern const Kernels KERNEL_TABLE;
const Kernels KERNEL_TABLE = {
    .name = KERNEL_NAME,
    .sum = total,
    .dot = dot,
    .weighted_dot = weighted_dot,
    .add = add,
    .weighted_add = weighted_add,
    .single_dot = single_dot,
    .single_add = single_add,
    .narrow = narrow,
    .single_dots = single_dots,
    .single_combine = single_combine,
    .rotate = rotate,
    .solve_lower = solve_lower,
    .solve_lower_transposed = solve_lower_transposed,
    .divide_by_transpose = divide_by_transpose,
    .cholesky = cholesky,
    .combine = product<Combine>,
    .dots = product<Dots>,
    .copy_lines = copy_lines,
    .move_coupled = move_coupled,
    .moments = moments,
    .scatter = scatter,
    .collect = collect,
    .strip_width = kStripWidth,
    .add_gram = add_gram,
    .max_magnitude = max_magnitude,
    .tally = tally,
    .extract = extract,
    .kth_largest = kth_largest,
    .squares_above = squares_above,
    .shrink = shrink,
    .shrink_lengths = shrink_lengths,
    .tree_prox = tree_prox,
    .cell_products = cell_products,
    .cell_changes = cell_changes,
    .multiply_cells = multiply_cells,
    .measure_step = measure_step,
    .accept_step = accept_step,
    .pursue = pursue,
    .patch_distances = patch_distances,
    .exp = exp,
    .log = log,
    .log1p = log1p,
};

}  // namespace structsparse::simd
