#include "steps/sending.hpp"

#include <fmt/format.h>

#include <random>
#include <regex>

#include "quality/mail/sent_notes.hpp"
#include "quality/statistics/figures.hpp"

namespace velours::steps {
namespace {

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace

std::string read_ca_file(const Check& check) {
  return check[ca_file_param] ? std::filesystem::absolute(check[ca_file_param].text()) : "";
}

std::optional<HostAndPort> host_and_port_in(const std::string& text, int usual_port) {
  static const std::regex form(R"(([\w.-]+|\[[\da-fA-F:]+\])(?::([1-9]\d{0,4}))?)");
  constexpr std::size_t longest = 260;
  std::smatch match;
  if (text.size() > longest || !std::regex_match(text, match, form)) return std::nullopt;
  const int port = match[2].matched ? std::stoi(match[2]) : usual_port;
  return port <= UINT16_MAX ? std::optional(HostAndPort{match[1], port}) : std::nullopt;
}

void expect_part(Check& check, void (*expect)()) {
  try {
    expect();
  } catch (const Error& error) {
    check.error(check.where(), error.what());
  }
}

SendJson::SendJson(Check& check, std::shared_ptr<const outputs::Sender> sender)
    : name_(check.step_name()), line_(check[line_param].text()), sender_(std::move(sender)) {
  check.own_traits().others[outputs::Sender::trait_name] = sender_;
}

outputs::Message SendJson::message_of(const std::string& id, const std::string& type, const std::string& data) const {
  const Json body{{"id", id},
                  {"type", type},
                  {"timestamp", utc_text(std::chrono::floor<Time::duration>(std::chrono::system_clock::now()))},
                  {"line", line_.empty() ? Json() : Json(line_)},
                  {"data", Json::parse(data)}};
  return {id, type.substr(0, type.find('.')), json_text(body)};
}

void SendJson::finish(const Inputs& inputs, const Lot& lot, Outputs& outputs) {
  if (lot.is_open) return;
  const Composition& composition = inputs[composition_in];
  const TimeSlices* slices = inputs.find(slices_in);
  const Names failing = slices != nullptr ? slices->names_with(Verdict::fail) : Names();
  Json data{{"lot", lot.period.empty() ? Json() : period_json(lot.period, lot.facts)},
            {"is_correction", !lot.earlier_verdict.empty()}};
  data.update(figures_of(composition));
  if (slices != nullptr) data["failing_slices"] = failing;
  const bool hides_a_failure = composition.verdict == Verdict::pass && !failing.empty();
  const std::string news = lot.period.empty() ? mail::checksum_of_findings(composition)
                                              : fmt::format("{} {}", to_string(composition.verdict), hides_a_failure);
  outputs::post(*sender_, name_, "verdict " + lot.period, news,
                message_of("verdict-" + random_id(), "verdict", json_text(data)), folder_, outputs);
}

void SendJson::alert(const Alert& alert, OutputFolder& folder, Outputs& outputs) {
  Json data{{"subject", alert.subject}, {"text", alert.text}};
  if (!alert.json.empty()) data.update(Json::parse(alert.json));
  outputs::post(*sender_, name_, alert.about.empty() ? alert.id : alert.about, alert.id,
                message_of(alert.id, alert.type.empty() ? "alert" : alert.type, json_text(data)), &folder, outputs);
}

}  // namespace velours::steps
