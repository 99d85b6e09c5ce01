#pragma once

#include <memory>

#include "quality/outputs/sender.hpp"

namespace velours::outputs {

struct Broker {
  std::string host;
  int port = 0;
  bool has_tls = true;
  bool is_version_5 = true;
  std::string user = {};  ///< Empty for no login.
  std::string password = {};
  std::string ca_file = {};  ///< Empty for the system's certificates.
};

/// Throws Error if the build has no MQTT, or libmosquitto cannot be loaded.
void expect_mqtt();

/// It publishes each message with QoS 1, on a connection of its own. It goes to TOPIC/ADDRESS.
std::shared_ptr<const Sender> new_sender(Broker broker, std::string topic);

}  // namespace velours::outputs
