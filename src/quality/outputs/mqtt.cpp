#include "quality/outputs/mqtt.hpp"

#ifdef VELOURS_MQTT
#include <mosquitto.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/shared_library.hpp"
#endif

namespace velours::outputs {

#ifndef VELOURS_MQTT

void expect_mqtt() { throw Error("this Velours was built without MQTT; build it with libmosquitto"); }

std::shared_ptr<const Sender> new_sender(Broker /*broker*/, std::string /*topic*/) { return nullptr; }

#else

namespace {

class Libmosquitto {
  SharedLibrary library_{"libmosquitto.so.1"};

 public:
// NOLINTBEGIN(bugprone-macro-parentheses): it names a member
#define VELOURS_FROM_LIBMOSQUITTO(name) \
  decltype(&mosquitto_##name) name = library_.find<decltype(mosquitto_##name)>("mosquitto_" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  VELOURS_FROM_LIBMOSQUITTO(lib_init);
  VELOURS_FROM_LIBMOSQUITTO(destroy);
  VELOURS_FROM_LIBMOSQUITTO(int_option);
  VELOURS_FROM_LIBMOSQUITTO(username_pw_set);
  VELOURS_FROM_LIBMOSQUITTO(tls_set);
  VELOURS_FROM_LIBMOSQUITTO(connect_v5_callback_set);
  VELOURS_FROM_LIBMOSQUITTO(publish_v5_callback_set);
  VELOURS_FROM_LIBMOSQUITTO(connect_async);
  VELOURS_FROM_LIBMOSQUITTO(publish);
  VELOURS_FROM_LIBMOSQUITTO(loop);
  VELOURS_FROM_LIBMOSQUITTO(disconnect);
  VELOURS_FROM_LIBMOSQUITTO(strerror);
  VELOURS_FROM_LIBMOSQUITTO(reason_string);
  VELOURS_FROM_LIBMOSQUITTO(connack_string);

  /// libmosquitto seeds the C library's random numbers, which are the host's.
  Libmosquitto() {
    std::array<char, 128> scratch{};
    char* hosts_state = initstate(1, scratch.data(), scratch.size());
    lib_init();
    setstate(hosts_state);
  }

  /// It also has the whole process ignore SIGPIPE, which is the host's to decide.
  mosquitto* new_client(void* user) const {
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    struct sigaction hosts_action{};
    sigaction(SIGPIPE, nullptr, &hosts_action);
    mosquitto* client = create_(nullptr, /*clean_session=*/true, user);
    sigaction(SIGPIPE, &hosts_action, nullptr);
    if (client == nullptr) throw std::bad_alloc();
    return client;
  }

 private:
  decltype(&mosquitto_new) create_ = library_.find<decltype(mosquitto_new)>("mosquitto_new");
};

const Libmosquitto& libmosquitto() {
  static const Libmosquitto loaded;
  return loaded;
}

/// Keeps a write to a closed connection from ending the process.
class WithoutSigpipe {
 public:
  WithoutSigpipe() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &earlier_);
  }
  WithoutSigpipe(const WithoutSigpipe&) = delete;
  WithoutSigpipe& operator=(const WithoutSigpipe&) = delete;
  ~WithoutSigpipe() {
    const timespec at_once{};
    sigtimedwait(&pipe_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &earlier_, nullptr);
  }

 private:
  sigset_t pipe_{};
  sigset_t earlier_{};
};

class Connection {
 public:
  explicit Connection(const Broker& broker) : client_(mqtt_.new_client(this), mqtt_.destroy) {
    mosquitto* client = client_.get();
    check(mqtt_.int_option(client, MOSQ_OPT_PROTOCOL_VERSION,
                           broker.is_version_5 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311));
    if (!broker.user.empty()) check(mqtt_.username_pw_set(client, broker.user.c_str(), broker.password.c_str()));
    if (broker.has_tls) {
      check(broker.ca_file.empty() ? mqtt_.int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1)
                                   : mqtt_.tls_set(client, broker.ca_file.c_str(), nullptr, nullptr, nullptr, nullptr));
    }
    mqtt_.connect_v5_callback_set(client, [](mosquitto*, void* self, int code, int, const mosquitto_property*) {
      static_cast<Connection*>(self)->answer_ = code;
    });
    mqtt_.publish_v5_callback_set(client, [](mosquitto*, void* self, int, int code, const mosquitto_property*) {
      static_cast<Connection*>(self)->answer_ = code;
    });
    constexpr int keep_alive_seconds = 60;
    check(mqtt_.connect_async(client, broker.host.c_str(), broker.port, keep_alive_seconds));
    if (const int code = await_answer(); code != 0) {
      throw Error(std::string("the broker refused the connection: ") +
                  (code < first_refusal ? mqtt_.connack_string(code) : mqtt_.reason_string(code)));
    }
  }

  void publish(const std::string& topic, const Message& message) {
    check(mqtt_.publish(client_.get(), nullptr, topic.c_str(), static_cast<int>(message.body.size()),
                        message.body.data(), /*qos=*/1, /*retain=*/false));
    const int code = await_answer();
    mqtt_.disconnect(client_.get());
    if (code >= first_refusal)
      throw Refused(std::string("the broker refused it: ") + mqtt_.reason_string(code), /*lasting=*/false);
  }

 private:
  static constexpr int first_refusal = 128;  // of MQTT 5's reason codes

  void check(int status) const {
    if (status != MOSQ_ERR_SUCCESS) throw Error(mqtt_.strerror(status));
  }

  int await_answer() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(15);
    while (!answer_) {
      if (std::chrono::steady_clock::now() > deadline) throw Error("the broker did not answer within 15 s");
      const int status = mqtt_.loop(client_.get(), /*timeout=*/200, /*max_packets=*/1);
      if (!answer_) check(status);
    }
    return *std::exchange(answer_, std::nullopt);
  }

  const Libmosquitto& mqtt_ = libmosquitto();
  WithoutSigpipe without_sigpipe_;
  std::optional<int> answer_;
  std::unique_ptr<mosquitto, decltype(&mosquitto_destroy)> client_;
};

class MqttSender : public Sender {
 public:
  MqttSender(Broker broker, std::string topic) : broker_(std::move(broker)), topic_(std::move(topic)) {}

  void send(const Message& message) const override {
    Connection(broker_).publish(topic_ + "/" + message.address, message);
  }

 private:
  Broker broker_;
  std::string topic_;
};

}  // namespace

void expect_mqtt() { libmosquitto(); }

std::shared_ptr<const Sender> new_sender(Broker broker, std::string topic) {
  return std::make_shared<MqttSender>(std::move(broker), std::move(topic));
}

#endif

}  // namespace velours::outputs
