#include "velours/line.hpp"

#include "handles.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

std::map<std::string, std::string> fields_in(const char* const* names, const char* const* values, size_t count) {
  const auto all_names = texts(names, count, "field_names");
  const auto all_values = texts(values, count, "field_values");
  std::map<std::string, std::string> fields;
  for (std::size_t i = 0; i < count; ++i) fields[all_names[i]] = all_values[i];
  return fields;
}

/// An empty name is a program's mistake, and must not stand for the whole job or the open lot.
std::string name_or_none(const char* name) {
  if (name != nullptr && *name == '\0') throw InvalidArgument("the lot's name is empty");
  return text_or_empty(name);
}

}  // namespace

velours_status velours_line_status(const char* job_folder, const char* lot, velours_bytes** json) {
  return guarded([&] { give(json, [&] { return status_json(text(job_folder, "job_folder"), name_or_none(lot)); }); });
}

velours_status velours_line_history(const char* job_folder, velours_bytes** json) {
  return guarded([&] { give(json, [&] { return history_json(text(job_folder, "job_folder"), {}, SIZE_MAX); }); });
}

velours_status velours_line_open_lot(const char* job_folder, const char* id, const char* const* field_names,
                                     const char* const* field_values, size_t field_count, velours_bytes** json) {
  return guarded([&] {
    give(json, [&] {
      return open_lot(text(job_folder, "job_folder"), text(id, "id"),
                      fields_in(field_names, field_values, field_count));
    });
  });
}

velours_status velours_line_close_lot(const char* job_folder, const char* id, velours_bytes** json) {
  return guarded([&] { give(json, [&] { return close_lot(text(job_folder, "job_folder"), name_or_none(id)); }); });
}
