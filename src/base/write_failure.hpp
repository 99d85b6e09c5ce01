#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "base/text.hpp"

namespace velours {

inline bool is_disk_full(int error_number) { return error_number == ENOSPC || error_number == EDQUOT; }

/// Why something could not be written, as a clause, with the remedy if the disk is full.
inline std::string write_failure(int error_number) {
  return lower_case(std::generic_category().message(error_number)) +
         (is_disk_full(error_number) ? "; free some space and run again" : "");
}

}  // namespace velours
