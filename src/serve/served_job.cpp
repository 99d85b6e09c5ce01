#include "serve/served_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace velours::serve {
namespace {

/// A report has neither scripts nor links to elsewhere, and is held to that.
constexpr const char* report_policy =
    "sandbox allow-modals; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";

HistoryFilter filter_in(const Request& request) {
  HistoryFilter filter{request.parameter("kind"), request.parameter("from"), request.parameter("to")};
  constexpr std::string_view prefix = "field.";
  for (const auto& [name, value] : request.query) {
    if (name.starts_with(prefix)) filter.fields[name.substr(prefix.size())] = value;
  }
  return filter;
}

/// Never a path, so that no request can tell which files the machine has.
std::string checked_checksum(const std::string& text) {
  constexpr std::size_t digits = 32;
  if (text.size() != digits || text.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw Refusal(400, "photo must be a photo's checksum");
  return text;
}

/// A PLC may send a lot's id, or a weight, as a number.
std::string scalar_text(const Json& value, const std::string& name) {
  if (value.is_structured()) throw Refusal(400, name + " must be a text or a number");
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

std::string text_in(const Json& body, const std::string& key) {
  return body.contains(key) ? scalar_text(body[key], key) : "";
}

int number_in(const Json& body, const std::string& key) { return whole_number(text_in(body, key), key); }

std::string who_in(const Json& body) {
  constexpr std::size_t longest = 100;
  const std::string who = text_in(body, "who");
  if (who.size() > longest) throw Refusal(400, fmt::format("who may have at most {} bytes", longest));
  return who.empty() ? "someone at the line's page" : who;
}

/// A misspelt key would otherwise be taken for a missing one, and close another lot or remove an object.
void expect_only(const Json& body, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : body.items()) {
    if (std::ranges::count(keys, key) == 0)
      throw Refusal(400, fmt::format("unknown key \"{}\"; use {}", key, fmt::join(keys, ", ")));
  }
}

std::map<std::string, std::string> fields_in(const Json& body) {
  std::map<std::string, std::string> fields;
  if (!body.contains("fields")) return fields;
  if (!body["fields"].is_object()) throw Refusal(400, "fields must be an object");
  for (const auto& [name, value] : body["fields"].items()) fields[name] = scalar_text(value, name);
  return fields;
}

ObjectChange change_in(const Json& body) {
  expect_only(body, {"photo", "object", "class", "outline", "who"});
  if (!body.contains("class")) throw Refusal(400, "give the new class, or null to remove the object");
  ObjectChange change{
      .photo = checked_checksum(text_in(body, "photo")), .class_name = text_in(body, "class"), .who = who_in(body)};
  if (body.contains("object")) change.object = number_in(body, "object");
  for (const Json& point : body.value("outline", Json::array())) change.outline.push_back({point.at(0), point.at(1)});
  return change;
}

PhotoCheck check_in(const Json& body) {
  const std::string outcome = text_in(body, "outcome");
  if (outcome == "confirmed") return PhotoCheck::confirmed;
  if (outcome == "skipped") return PhotoCheck::skipped;
  if (outcome == "undone") return PhotoCheck::undone;
  throw Refusal(400, "outcome must be confirmed, skipped or undone");
}

std::string json_of(const Correction& correction) {
  return text_of({{"number", correction.number}, {"object", correction.object}, {"text", to_string(correction)}});
}

Json object_in(const std::string& text) {
  // The parser does not recurse, but copying what it gives does.
  constexpr int deepest = 4;
  const auto unless_deep = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > deepest) throw Refusal(400, "the JSON is nested too deeply");
    return true;
  };
  Json body = text.empty() ? Json::object() : Json::parse(text, unless_deep, /*allow_exceptions=*/false);
  if (!body.is_object()) throw Refusal(400, "the body must be a JSON object");
  return body;
}

}  // namespace

Reply ServedJob::answer(const Request& request) {
  if (request.only_reads()) return read(request);
  if (request.method != "POST") throw Refusal(405, "use GET or POST");
  Reply reply;
  try {
    reply.body = change(request.path, object_in(request.body));
  } catch (const Json::exception&) {
    throw Refusal(400, "an outline must be a list of points [x, y]");
  }
  answers_.clear();
  wants_update_ = true;
  return reply;
}

Reply ServedJob::read(const Request& request) {
  const std::string& path = request.path;
  const auto number = [&](const std::string& name) { return whole_number(request.parameter(name), name); };
  if (path == "/api/status") {
    for (const auto& [name, value] : request.query) {
      if (name != "job" && name != "lot") throw Refusal(400, "the status takes only the parameters job and lot");
    }
    // A program that asks for one lot's verdict will act on it.
    if (request.query.contains("lot")) {
      if (request.parameter("lot").empty()) throw Refusal(400, "name the lot");
      return {status_json(folder_, request.parameter("lot"))};
    }
    return {answers_.get(path, [&] { return status_json(folder_); })};
  }
  if (path == "/api/history") return {history_json(folder_, filter_in(request))};
  if (path == "/api/history.csv") {
    return {history_csv(folder_, filter_in(request)),
            "text/csv; charset=utf-8",
            200,
            {{"Content-Disposition", "attachment; filename=history.csv"}}};
  }
  if (path == "/api/report")
    return {read_report(folder_, number("entry")),
            "text/html; charset=utf-8",
            200,
            {{"Content-Security-Policy", report_policy}}};
  if (path == "/api/review") return review(request);
  if (path != "/api/photo" && path != "/api/photo.jpg") throw Refusal(404, "there is nothing to GET at this address");

  const std::string photo = checked_checksum(request.parameter("photo"));
  if (path == "/api/photo") return {answers_.get(photo, [&] { return photo_json(folder_, photo); })};
  const int side = request.parameter("size") == "large" ? 2048 : 960;
  return {pictures_.get(fmt::format("{} {}", photo, side), [&] { return photo_jpeg(folder_, photo, side); }),
          "image/jpeg",
          200,
          {{"Cache-Control", "private, max-age=600"}}};
}

Reply ServedJob::review(const Request& request) {
  Json review = Json::parse(review_json(folder_, whole_number(request.parameter("entry"), "entry"),
                                        whole_number(request.parameter("skip"), "skip")));
  const std::scoped_lock lock(mutex_);
  const bool is_stuck = review["lacks_review"] == true && !update_error_.empty();
  review["update_error"] = is_stuck ? Json(update_error_) : Json();
  if (review["lacks_review"] == true && !is_stuck) wants_update_ = true;
  return {text_of(review)};
}

std::string ServedJob::change(const std::string& path, const Json& body) {
  if (path == "/api/lots/open") {
    expect_only(body, {"id", "fields"});
    return open_lot(folder_, text_in(body, "id"), fields_in(body));
  }
  if (path == "/api/lots/close") {
    expect_only(body, {"id"});
    if (body.contains("id") && text_in(body, "id").empty()) throw Refusal(400, "the id is empty");
    return close_lot(folder_, text_in(body, "id"));
  }
  if (path == "/api/corrections") return json_of(correct_object(folder_, change_in(body)));
  if (path == "/api/corrections/undo")
    return json_of(undo_correction(folder_, number_in(body, "number"), who_in(body)));
  if (path == "/api/audit/draw") {
    expect_only(body, {"entry"});
    draw_audit_round(folder_, number_in(body, "entry"));
  } else if (path == "/api/audit/check") {
    check_photo(folder_, checked_checksum(text_in(body, "photo")), check_in(body), who_in(body));
  } else {
    throw Refusal(404, "there is nothing to POST at this address");
  }
  return "{}";
}

void ServedJob::update_summaries() {
  if (!wants_update_.exchange(false)) return;
  std::string error;
  try {
    updater_.update();
  } catch (const std::exception& failure) {
    error = failure.what();
  }
  answers_.clear();
  const std::scoped_lock lock(mutex_);
  update_error_ = error;
}

}  // namespace velours::serve
