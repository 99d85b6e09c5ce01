#pragma once

#include "remote/client.hpp"
#include "remote/libcurl.hpp"
#include "remote/request.hpp"

namespace velours::remote {

/// One attempt. Throws Unreachable if another might go better, and Error if not.
Reply transfer(CURL* handle, const Request& request, const Download& download);

}  // namespace velours::remote
