#pragma once

#include "io/remote/client.hpp"
#include "io/remote/libcurl.hpp"
#include "io/remote/request.hpp"

namespace velours::remote {

/// One attempt. Throws Unreachable if another might go better, and Error if not.
Reply transfer(CURL* handle, const Request& request, const Download& download);

}  // namespace velours::remote
