#include "quality/outputs/mqtt.hpp"
#include "steps/checks.hpp"
#include "steps/sending.hpp"
#include "steps/steps.hpp"

namespace velours::steps {
namespace {

const Param broker_param{.name = "broker",
                         .shape = Shape::text(),
                         .help = "As HOST or HOST:PORT. The port is 8883 or 1883, by `security`.",
                         .required = true};
const Param topic_param{"topic", Shape::text(), "Messages go to TOPIC/verdict, TOPIC/alarm and TOPIC/camera.",
                        "velours"};
const Param security_param{
    "security", Shape::choice({"tls", "none"}),
    "How the connection is encrypted. The certificate is always verified, and `none` allows no login.", "tls"};
const Param password_env_param{"password_env", Shape::text(), "The environment variable that holds the password.",
                               "VELOURS_MQTT_PASSWORD"};
const Param protocol_param{"protocol", Shape::choice({"5", "3.1.1"}),
                           "The version of MQTT. Only 5 tells when a broker drops a message for lack of rights.", "5"};

outputs::Broker read_broker(Check& check) {
  outputs::Broker broker{.host = {},
                         .has_tls = check[security_param].text() != "none",
                         .is_version_5 = check[protocol_param].text() == "5",
                         .user = check[user_param].text(),
                         .ca_file = read_ca_file(check)};
  if (const auto address = host_and_port_in(check[broker_param].text(), broker.has_tls ? 8883 : 1883)) {
    broker.host = address->host.starts_with('[') ? address->host.substr(1, address->host.size() - 2) : address->host;
    broker.port = address->port;
  } else if (check[broker_param]) {
    check.error(check[broker_param].where(), "broker must be HOST or HOST:PORT, and nothing else");
  }
  if (broker.user.empty()) return broker;
  if (!broker.has_tls)
    check.error(check[user_param].where(), "with `security: none` the password could be read on its way; use tls");
  broker.password = read_secret(check, password_env_param, "password");
  return broker;
}

std::string read_topic(Check& check) {
  std::string topic = check[topic_param].text();
  if (topic.find_first_of("+#") != std::string::npos || topic.starts_with('$'))
    check.error(check[topic_param].where(), "a topic to publish to may have no + or #, and may not start with $");
  if (topic.ends_with('/')) topic.pop_back();
  return topic;
}

class SendMqtt : public SendJson {
 public:
  explicit SendMqtt(Check& check) : SendJson(check, outputs::new_sender(read_broker(check), read_topic(check))) {
    expect_part(check, outputs::expect_mqtt);
  }
};

}  // namespace

Step send_mqtt() {
  return Step::of<SendMqtt>({
      .type = "send_mqtt",
      .help =
          "Publishes each verdict and each alarm as JSON, with QoS 1. A job queues them, and tries until the broker "
          "has them.",
      .inputs = {SendJson::composition_in, SendJson::slices_in},
      .params = {broker_param, topic_param, security_param, user_param, password_env_param, ca_file_param,
                 protocol_param, SendJson::line_param},
      .finishes_repeatedly = true,
  });
}

}  // namespace velours::steps
