#include "bindings/vectors.hpp"
#include "penalties/group.hpp"
#include "penalties/latent_group.hpp"
#include "penalties/overlapping_group.hpp"
#include "penalties/tree.hpp"

namespace structsparse::bindings {
namespace {

NormKind kind_of(bool is_linf) { return is_linf ? NormKind::linf : NormKind::l2; }

/// A variable in no group is excluded unless `is_free` says otherwise.
Groups make_groups(const Integers& starts, const Integers& members, const Doubles& weights,
                   const Doubles& member_weights, const Integers& is_free) {
  Groups groups{
      to_vector(starts), to_vector(members), to_vector(weights), to_vector(member_weights), {}};
  for (const Index flag : view(is_free)) groups.roles.push_back(flag ? Role::free : Role::excluded);
  for (const Index j : groups.members) {
    if (j >= 0 && j < groups.variables()) groups.roles[j] = Role::penalized;
  }
  groups.validate();
  return groups;
}

template <class Kind>
auto lister(Vector (Kind::*function)(View) const) {
  return [function](const Kind& self, const Doubles& w) {
    require(w.ndim() == 1, "Expected one vector, but got ", w.ndim(), " dimensions");
    Vector result;
    for_each_vector(w, self.size(), [&](Index, View own) { result = (self.*function)(own); });
    return to_array(result);
  };
}

}  // namespace

void bind_structured_penalties(py::module_& module) {
  py::class_<Groups>(module, "Groups").def(py::init(&make_groups));

  Subclass<Group>(module, "Group")
      .def(py::init([](const Groups& groups, bool is_linf, double l1_ratio) {
        return std::make_shared<Group>(groups, kind_of(is_linf), l1_ratio);
      }));

  Subclass<OverlappingGroup>(module, "OverlappingGroup")
      .def(py::init([](const Groups& groups, bool is_linf) {
        return std::make_shared<OverlappingGroup>(groups, kind_of(is_linf));
      }));

  with_operators(py::class_<LatentGroup>(module, "LatentGroup"))
      .def(py::init<Groups>())
      .def("decompose", lister(&LatentGroup::decompose));

  Subclass<Tree>(module, "Tree")
      .def(py::init([](const Integers& parents, const Doubles& weights, const Integers& owners,
                       bool is_linf, bool nonnegative) {
        return std::make_shared<Tree>(Forest(view(parents), view(weights), view(owners)),
                                      kind_of(is_linf), nonnegative);
      }))
      .def("subtree_norms", lister(&Tree::subtree_norms));
}

}  // namespace structsparse::bindings
