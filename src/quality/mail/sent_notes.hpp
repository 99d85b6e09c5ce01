// What a job's record notes of the mails that each recipient has had. Neither keys nor values may change with a
// release.
#pragma once

#include <string>

#include "velours/composition.hpp"

namespace velours::mail {

/// Follows the step's name in the key of a mail about a whole job.
constexpr const char* about_whole_job = " sent to ";

/// `topic` is a watch's period or alert, and empty for a whole job.
std::string note_key(const std::string& step, const std::string& topic, const std::string& recipient);

/// Of the verdict, the limits and what was counted.
std::string checksum_of_findings(const Composition& lot);

}  // namespace velours::mail
