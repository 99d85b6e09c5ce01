#pragma once

#include "velours/error.hpp"

namespace velours {

/// A model that was unloaded cannot be loaded again. No photo is to blame, and a job stops.
class LostModel : public Error {
 public:
  using Error::Error;
};

}  // namespace velours
