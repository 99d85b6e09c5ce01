// What goes from a job to a worker, and back. Both must be of one release.
#pragma once

#include "job/outcome.hpp"
#include "velours/job.hpp"

namespace velours::job {

using Order = std::vector<PhotoFile>;

struct Answer {
  Recipe recipe;
  std::string device;
  std::vector<Outcome> outcomes;
  Usage usage;
  std::vector<MemoryMove> moves;
};

std::string pack(const Order& order);
std::string pack(const Answer& answer);

/// Both throw Error if the bytes are anything else.
Order unpack_order(std::string_view bytes);
Answer unpack_answer(std::string_view bytes);

}  // namespace velours::job
