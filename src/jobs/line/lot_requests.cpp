#include "jobs/line/job_reader.hpp"
#include "quality/statistics/figures.hpp"
#include "quality/time/dater.hpp"
#include "quality/time/requested_lots.hpp"
#include "velours/line.hpp"

namespace velours {
namespace {

std::filesystem::path lots_file_of(const std::filesystem::path& folder) {
  if (job::JobReader(folder).record.recall(job::Record::takes_requests).empty())
    throw Error(
        "this job's lots do not come by request; give its time_split step `lots_by_request: true`, and start it again");
  return folder / timing::requested_lots_name;
}

std::string json_of(const timing::Period& lot) {
  const auto end = lot.end == absl::InfiniteFuture() ? std::nullopt : std::optional(timing::to_time(lot.end));
  Json json = period_json({}, {lot.name, timing::to_time(lot.start), end, *lot.fields});
  json.erase("name");
  return json_text(json);
}

}  // namespace

std::string open_lot(const std::filesystem::path& job_folder, const std::string& id,
                     const std::map<std::string, std::string>& fields) {
  return json_of(timing::open_lot(lots_file_of(job_folder), id, fields));
}

std::string close_lot(const std::filesystem::path& job_folder, const std::string& id) {
  return json_of(timing::close_lot(lots_file_of(job_folder), id));
}

}  // namespace velours
