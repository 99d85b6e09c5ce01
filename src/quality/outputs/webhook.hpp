// POST requests that are signed as the Standard Webhooks specification says.
#pragma once

#include <memory>

#include "quality/outputs/sender.hpp"

namespace velours::outputs {

struct Webhook {
  std::string url;
  std::string key;           ///< The secret's bytes.
  std::string ca_file = {};  ///< Empty for the system's certificates.
};

/// Throws Error if the build has no webhooks, or libcurl or libcrypto cannot be loaded.
void expect_webhooks();

std::shared_ptr<const Sender> new_sender(Webhook webhook);

}  // namespace velours::outputs
