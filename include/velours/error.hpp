#pragma once

#include <stdexcept>

#include "velours/export.hpp"

namespace velours {

/// What the library throws. The message is one sentence that can be shown to a user as it is.
class VELOURS_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One photo could not be read or processed. The next one may well be.
class VELOURS_API PhotoError : public Error {
 public:
  using Error::Error;
};

/// The work did not fit in memory. Nothing is wrong with the photo.
class VELOURS_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A GPU cannot be used, or has failed. Nothing is wrong with the photo.
class VELOURS_API GpuError : public Error {
 public:
  using Error::Error;
};

}  // namespace velours
