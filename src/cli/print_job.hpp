#pragma once

#include <filesystem>

#include "velours/job.hpp"

namespace velours::cli {

/// Each composition as a table with its verdict, then the paths of the job's files.
void print_results(const JobStatus& status, const std::filesystem::path& folder);

/// On stderr: the first few of the steps' warnings, and whether photos of earlier runs are left out.
void print_warnings(const JobStatus& status, const std::filesystem::path& folder);

/// A watch's open lot, silent cameras and alarms; or if it `names_lot`, that lot's verdict.
void print_line(const std::string& status_json, bool names_lot);

/// Time and memory by step.
void print_usage(const Usage& usage);

}  // namespace velours::cli
