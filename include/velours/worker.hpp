#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "velours/session.hpp"

namespace velours {

/// A session that does photos for a job in another process. JobOptions::scheduler is the other end.
class VELOURS_API Worker {
 public:
  /// Summaries are left out of the pipeline, so a worker needs neither their files nor their passwords.
  Worker(PipelineSpec spec, Registry registry, SessionOptions options = {});
  Worker(Worker&&) noexcept;
  Worker& operator=(Worker&&) noexcept;
  ~Worker();

  /// The answer to an order of Dispatch::next_order. A photo that fails is part of it.
  std::string work(std::string_view order);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace velours
