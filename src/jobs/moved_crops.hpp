#pragma once

#include "jobs/record.hpp"

namespace velours::job {

/// Makes a correction of each crop that a person has moved or copied into another class's folder of a sort_by_class
/// step. Returns sentences on those that it could not.
std::vector<std::string> correct_moved_crops(const std::filesystem::path& folder, Record& record);

/// For those who only read a job. Throws Error if it has such crops.
void expect_no_moved_crops(const std::filesystem::path& folder, const Record& record);

/// The name of a user of this machine, or the number if it has none.
std::string user_name(unsigned user_id);
/// `who`, or if that is empty the user that runs the process.
std::string or_this_user(const std::string& who);

}  // namespace velours::job
