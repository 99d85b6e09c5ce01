#include "jobs/courier.hpp"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <set>

#include "base/text.hpp"

namespace velours::job {
namespace {

constexpr absl::Duration longest_backoff = absl::Seconds(30);

}  // namespace

Courier::Courier(const Pipeline& pipeline, Record& record, Logger log)
    : database_(record.database()), log_(std::move(log)) {
  for (const CheckedStep& step : pipeline.steps()) {
    if (auto sender = step.own_traits.value<std::shared_ptr<const outputs::Sender>>(outputs::Sender::trait_name))
      channels_.push_back({step.name, std::move(sender)});
  }
}

void Courier::advance() {
  for (Channel& channel : channels_) {
    if (channel.attempt.valid() && channel.attempt.wait_for(std::chrono::seconds(0)) != std::future_status::timeout)
      conclude(channel);
    if (!channel.attempt.valid() && absl::Now() >= channel.next_try) start(channel);
  }
}

/// A correction must never overtake the verdict that it corrects.
void Courier::start(Channel& channel) {
  std::set<std::string> held_subjects;
  auto rows = database_.query(
      "SELECT number, subject, id, address, body FROM outbox INDEXED BY outbox_waiting WHERE step = ? AND body NOT "
      "NULL ORDER BY number",
      channel.step);
  while (rows.next()) {
    const auto refused = channel.refused.find(rows.integer(0));
    if (refused != channel.refused.end() && (is_draining_ || absl::Now() < refused->second))
      held_subjects.insert(rows.text(1));
    if (held_subjects.contains(rows.text(1))) continue;
    channel.number = rows.integer(0);
    const auto send = [sender = channel.sender, message = outputs::Message{rows.text(2), rows.text(3), rows.text(4)}] {
      sender->send(message);
    };
    channel.attempt = std::async(std::launch::async | std::launch::deferred, send);
    return;
  }
}

void Courier::conclude(Channel& channel) {
  try {
    channel.attempt.get();
    channel.refused.erase(channel.number);
    if (channel.refused.empty() && !std::exchange(channel.trouble, {}).empty() && log_)
      log_(LogLevel::info, channel.step + ": messages arrive again");
  } catch (const outputs::Refused& refusal) {
    complain(channel,
             fmt::format("{}; {}", refusal.what(), refusal.for_good ? "it is given up" : "it will be tried again"));
    if (!refusal.for_good) {
      channel.refused[channel.number] = absl::Now() + longest_backoff;
      return;
    }
    channel.trouble.clear();
  } catch (const Error& error) {
    complain(channel, fmt::format("{}; it will be tried again", error.what()));
    channel.backoff = std::clamp(2 * channel.backoff, absl::Seconds(1), longest_backoff);
    channel.next_try = is_draining_ ? absl::InfiniteFuture() : absl::Now() + channel.backoff;
    return;
  }
  channel.backoff = {};
  database_.run("UPDATE outbox SET body = NULL WHERE number = ?", channel.number);
}

void Courier::complain(Channel& channel, const std::string& trouble) {
  if (std::exchange(channel.trouble, trouble) != trouble && log_)
    log_(LogLevel::warning, fmt::format("{}: a message was not sent: {}", channel.step, trouble));
}

bool Courier::wait_briefly() {
  const auto busy = std::ranges::find_if(channels_, [](const Channel& channel) { return channel.attempt.valid(); });
  if (busy != channels_.end()) busy->attempt.wait_for(std::chrono::milliseconds(50));
  return busy != channels_.end();
}

Names Courier::drain() {
  is_draining_ = true;
  for (advance(); wait_briefly();) advance();
  Names sentences;
  for (const Channel& channel : channels_) {
    if (const std::size_t left = undelivered(channel); left > 0)
      sentences.push_back(fmt::format("{}: {} not sent: {}", channel.step, counted(left, "message"), channel.trouble));
  }
  return sentences;
}

void Courier::warn_of_strays() const {
  for (auto rows = database_.query("SELECT step, count(*) FROM outbox WHERE body NOT NULL GROUP BY step");
       rows.next();) {
    if (log_ && std::ranges::count(channels_, rows.text(0), &Channel::step) == 0) {
      log_(LogLevel::warning,
           fmt::format("the record has {} that the step {} never sent; they wait until a step that sends has that name",
                       counted(rows.integer(1), "message"), in_quotes(rows.text(0))));
    }
  }
}

std::size_t Courier::undelivered(const Channel& channel) const {
  return database_.integer("SELECT count(*) FROM outbox INDEXED BY outbox_waiting WHERE step = ? AND body NOT NULL",
                           channel.step);
}

std::size_t Courier::undelivered() const {
  std::size_t sum = 0;
  for (const Channel& channel : channels_) sum += undelivered(channel);
  return sum;
}

}  // namespace velours::job
