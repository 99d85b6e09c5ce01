// What goes from a job to a worker, and back. Both must be of one release.
#pragma once

#include "jobs/stored_result.hpp"
#include "velours/job.hpp"

namespace velours::job {

using WorkRequest = std::vector<PhotoFile>;

struct WorkReply {
  Recipe recipe;
  std::string device;
  std::vector<StoredResult> stored_results;
  Usage usage;
  std::vector<MemoryMove> moves;
};

std::string pack(const WorkRequest& order);
std::string pack(const WorkReply& answer);

/// Both throw Error if the bytes are anything else.
WorkRequest unpack_request(std::string_view bytes);
WorkReply unpack_reply(std::string_view bytes);

}  // namespace velours::job
