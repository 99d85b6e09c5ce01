#include "velours/traits.hpp"

namespace velours {

bool Traits::has(const std::string& name) const { return name == disjoint_name ? disjoint : others.contains(name); }

void Traits::add(const std::string& name) {
  if (name == disjoint_name) {
    disjoint = true;
  } else {
    others.try_emplace(name);
  }
}

}  // namespace velours
