#include "jobs/stored_result.hpp"

namespace velours::job {

StoredResult StoredResult::of(const Results& results, const Registry& registry) {
  StoredResult outcome;
  outcome.warnings = results.warnings;
  outcome.capture = results.capture;
  for (const auto& [source, value] : results.values) {
    const DataType& type = registry.data_types().at(value.type());
    if (type.save) outcome.rows.push_back({source.step, source.port, type.name, type.save(value)});
  }
  return outcome;
}

Results StoredResult::results(const Registry& registry) const {
  Results loaded;
  loaded.capture = capture;
  for (const Row& row : rows) {
    const auto type = registry.data_types().find(row.type);
    if (type != registry.data_types().end() && type->second.load) {
      loaded.values.emplace(Source{row.step, row.port}, type->second.load(row.bytes));
    }
  }
  return loaded;
}

}  // namespace velours::job
