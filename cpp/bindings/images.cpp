#include <pybind11/stl.h>

#include "bindings/blocks.hpp"
#include "images/set_models.hpp"

namespace structsparse::bindings {
namespace {

/// Sets of similar patches, for images of one shape.
struct Matches {
  PatchGrid grid;
  PatchSets sets;

  View checked(const Doubles& image) const {
    require(
        image.size() == grid.pixels() * grid.channels && std::isfinite(max_magnitude(view(image))),
        "The image is not finite, or has another shape");
    return view(image);
  }

  template <class Compute>
  Doubles as_image(Compute compute) const {
    Vector result;
    {
      const LongCall call;
      result = compute();
    }
    return Doubles({grid.height, grid.width, grid.channels}, result.data());
  }
};

Matches match(const Doubles& guide, Index channels, Index side, Index stride, Index radius,
              Index size) {
  const ConstBlock block = rows_of(guide);
  require(std::min({channels, side, stride, size}) > 0 && radius >= 0 &&
              side <= std::min(block.rows, block.columns) && max_magnitude(view(guide)) < 1e15,
          "The patches do not fit the image");
  const PatchGrid grid{block.columns, block.rows, channels, side};
  const LongCall call;
  return {grid, match_patches(grid, view(guide), stride, radius, size)};
}

}  // namespace

void bind_images(py::module_& module) {
  py::class_<Matches>(module, "Matches")
      .def(py::init(&match), "guide"_a, "channels"_a, "side"_a, "stride"_a, "radius"_a, "size"_a)
      .def("code",
           [](const Matches& self, const Doubles& image, const Doubles& atoms,
              double mean_squared_error) {
             const ConstBlock dictionary = rows_of(atoms);
             require(dictionary.rows == self.grid.patch_size() && dictionary.columns > 0,
                     "The dictionary does not fit the patches");
             const View values = self.checked(image);
             return self.as_image([&] {
               return code_sets(self.grid, values, self.sets, dictionary, mean_squared_error);
             });
           })
      .def("shrink",
           [](const Matches& self, const Doubles& image, double variance) {
             const View values = self.checked(image);
             return self.as_image(
                 [&] { return shrink_sets(self.grid, values, self.sets, variance); });
           })
      .def("filter",
           [](const Matches& self, const Doubles& image, const Doubles& pilot, double variance) {
             const View values = self.checked(image), guess = self.checked(pilot);
             return self.as_image([&] {
               return filter_sets(self.grid, values, guess, self.sets, variance, {}, {});
             });
           })
      .def("interpolate", [](const Matches& self, const Doubles& pilot, const Doubles& mask,
                             const Doubles& smoothness, double variance) {
        const View guess = self.checked(pilot), is_observed = self.checked(mask);
        const ConstBlock covariance = rows_of(smoothness);
        require(covariance.rows == self.grid.patch_size() && covariance.columns == covariance.rows,
                "The covariance does not fit the patches");
        return self.as_image([&] {
          return filter_sets(self.grid, guess, guess, self.sets, variance, is_observed, covariance);
        });
      });
}

}  // namespace structsparse::bindings
