// Messages that leave the machine. A job queues them in its record, and tries until they have arrived.
#pragma once

#include <string>

#include "velours/step.hpp"

namespace velours::outputs {

struct Message {
  std::string id;       ///< The same in each attempt.
  std::string address;  ///< Whatever the sender needs besides its own settings: a kind of message, or a recipient.
  std::string body;
};

/// The receiver would not take this one message. It may take the next.
class Refused : public Error {
 public:
  Refused(const std::string& message, bool lasting) : Error(message), for_good(lasting) {}

  bool for_good;
};

class Sender {
 public:
  /// Among the own traits of each step that sends, a `std::shared_ptr<const Sender>`. It is null in a dry run.
  static constexpr const char* trait_name = "sender";

  virtual ~Sender() = default;
  /// Returns once the receiver has taken it. Throws Refused, or Error if the receiver cannot be used at all; neither
  /// holds a credential. Any thread may call it.
  virtual void send(const Message& message) const = 0;
};

/// A job's OutputFolder::Notes are this too.
class Queue {
 public:
  virtual ~Queue() = default;
  /// Drops the message if the step's latest on that `subject` had the same `news`. Those on one subject are sent in
  /// their order. It is on the disk on return.
  virtual void enqueue(const std::string& step, const std::string& subject, const std::string& news,
                       const Message& message) = 0;
};

/// Queues the message in a job. Anywhere else it is sent at once, and a failure goes into `outputs`.
inline void post(const Sender& sender, const std::string& step, const std::string& subject, const std::string& news,
                 const Message& message, OutputFolder* folder, Outputs& outputs) {
  if (auto* queue = folder != nullptr ? dynamic_cast<Queue*>(folder->notes) : nullptr)
    return queue->enqueue(step, subject, news, message);
  try {
    sender.send(message);
  } catch (const Error& error) {
    outputs.undelivered.push_back(std::string("a message was not sent: ") + error.what());
  }
}

}  // namespace velours::outputs
