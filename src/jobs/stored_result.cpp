#include "jobs/stored_result.hpp"

namespace velours::job {

StoredResult StoredResult::of(const Results& results, const Registry& registry) {
  StoredResult result;
  result.warnings = results.warnings;
  result.capture = results.capture;
  for (const auto& [source, value] : results.values) {
    const DataType& type = registry.data_types().at(value.type());
    if (type.save) result.rows.push_back({source.step, source.port, type.name, type.save(value)});
  }
  return result;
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
