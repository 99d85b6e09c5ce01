#include "jobs/status.hpp"

#include <fstream>

#include "base/json.hpp"
#include "jobs/lock.hpp"
#include "jobs/record.hpp"

namespace velours {

std::string_view to_string(JobState state) {
  return state == JobState::running ? "running" : state == JobState::stopped ? "stopped" : "finished";
}

JobStatus read_job_status(const std::filesystem::path& folder, const Registry& registry) {
  const bool running = job::FolderLock::is_held(folder);
  JobStatus status = job::Record(folder, registry, job::Record::Mode::read).status();
  if (running) status.state = JobState::running;
  return status;
}

Json job::status_as_json(const JobStatus& status) {
  Json failed = Json::array();
  for (const auto& [name, reason] : status.lot.failed) failed.push_back({{"file", name}, {"reason", reason}});
  Json warnings = Json::array();
  for (const auto& [name, message] : status.warnings) warnings.push_back({{"file", name}, {"message", message}});
  Json steps = Json::object();
  for (const auto& [name, used] : status.usage) {
    steps[name] = {{"seconds", used.seconds}, {"peak_memory_bytes", used.peak_memory_bytes}};
  }
  Json moves = Json::array();
  for (const auto& [kind, photo, message] : status.memory_moves) {
    moves.push_back({{"move", to_string(kind)}, {"file", photo}, {"message", message}});
  }
  return {{"velours", VELOURS_VERSION},
          {"state", to_string(status.state)},
          {"device", status.device},
          {"photos", {{"total", status.total}, {"done", status.lot.done}, {"failed", failed}}},
          {"unlisted_photos", status.unlisted},
          {"warnings", warnings},
          {"steps", steps},
          {"memory_moves", moves},
          {"files", status.files}};
}

std::string job::status_json(const JobStatus& status) { return json_text(status_as_json(status), 2) + "\n"; }

std::string job::plan_json(const Plan& plan) {
  Json steps = Json::object();
  for (const auto& [name, seconds, peak_bytes, batch_sizes] : plan.steps) {
    steps[name] = {{"seconds", seconds}, {"peak_memory_bytes", peak_bytes}, {"pieces", batch_sizes}};
  }
  return json_text({{"fits", plan.fits},
                    {"device", plan.device},
                    {"budget_bytes", plan.budget_bytes},
                    {"least_budget_bytes", plan.least_budget_bytes},
                    {"peak_memory_bytes", plan.peak_bytes},
                    {"seconds_per_photo", plan.seconds_per_photo},
                    {"prefetch_depth", plan.prefetch_depth},
                    {"unloads_models", plan.unloads_models},
                    {"tuning_may_pay", plan.tuning_may_pay},
                    {"steps", steps}},
                   2);
}

std::vector<std::string> job::files_in_status(const std::filesystem::path& folder) {
  const Json json = Json::parse(std::ifstream(folder / status_file_name), nullptr, /*allow_exceptions=*/false);
  if (!json.contains("velours")) return {};
  std::vector<std::string> files{status_file_name};
  for (const Json& name : json.value("files", Json())) {
    if (name.is_string()) files.push_back(name);
  }
  return files;
}

}  // namespace velours
