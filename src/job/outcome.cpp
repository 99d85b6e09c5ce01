#include "job/outcome.hpp"

#include <cstring>

namespace velours::job {

Outcome Outcome::of(const Results& results, const Registry& registry) {
  Outcome outcome;
  outcome.warnings = results.warnings;
  outcome.capture = results.capture;
  if (const auto& look = results.look) {
    outcome.cells.assign(reinterpret_cast<const char*>(look->cells.data()), sizeof look->cells);
  }
  for (const auto& [source, value] : results.values) {
    const DataType& type = registry.data_types().at(value.type());
    if (type.save) outcome.rows.push_back({source.step, source.port, type.name, type.save(value)});
  }
  return outcome;
}

Results Outcome::results(const Registry& registry) const {
  Results loaded;
  loaded.capture = capture;
  for (const Row& row : rows) {
    const auto type = registry.data_types().find(row.type);
    if (type != registry.data_types().end() && type->second.load) {
      loaded.values.emplace(Source{row.step, row.port}, type->second.load(row.bytes));
    }
  }
  if (cells.size() == sizeof(Look::cells)) {
    Look look;
    std::memcpy(look.cells.data(), cells.data(), cells.size());
    loaded.look = std::make_shared<Look>(look);
  }
  return loaded;
}

}  // namespace velours::job
