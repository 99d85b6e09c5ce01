// The keys under which a job's record notes what each recipient was last told.
#pragma once

#include <fmt/format.h>

#include <string>

namespace velours::mail {

/// Follows the step's name in the key of a mail about a whole job.
constexpr const char* about_whole_job = " sent to ";

/// `topic` is a watch's period or alert, and empty for a whole job.
inline std::string note_key(const std::string& step, const std::string& topic, const std::string& recipient) {
  return topic.empty() ? step + about_whole_job + recipient : fmt::format("{} sent {} to {}", step, topic, recipient);
}

}  // namespace velours::mail
