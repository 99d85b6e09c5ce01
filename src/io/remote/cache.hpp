#pragma once

#include "velours/registry.hpp"

namespace velours::remote {

/// A local copy of the file at a URL, fetched only if it has changed. While the server is down it is the latest one,
/// with a warning. Threads and processes may share the cache. Throws Error.
Registry::FetchedFile fetch_to_cache(const std::string& url);

}  // namespace velours::remote
