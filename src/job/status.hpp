#pragma once

#include <string>

#include "velours/job.hpp"

namespace velours::job {

constexpr const char* status_file_name = "job.json";

std::string status_json(const JobStatus& status);

}  // namespace velours::job
