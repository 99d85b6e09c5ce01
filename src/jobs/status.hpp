#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "velours/job.hpp"
#include "velours/plan.hpp"

namespace velours::job {

constexpr const char* status_file_name = "job.json";

nlohmann::ordered_json status_as_json(const JobStatus& status);
std::string status_json(const JobStatus& status);

/// For hosts in other languages.
std::string plan_json(const Plan& plan);

/// The files that a folder's job.json lists, if Velours wrote it.
std::vector<std::string> files_in_status(const std::filesystem::path& folder);

}  // namespace velours::job
