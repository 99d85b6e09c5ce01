#include "jobs/worker_messages.hpp"

#include "base/json.hpp"

namespace velours {

static void to_json(nlohmann::json& json, const PhotoFile& file) {
  const auto unix_ms = file.time ? std::optional(file.time->time_since_epoch().count()) : std::nullopt;
  json = {{"path", file.path.native()},
          {"name", file.name},
          {"time", unix_ms},
          {"url", file.remote ? file.remote->url : ""}};
}

static void from_json(const nlohmann::json& json, PhotoFile& file) {
  file = {.path = json.at("path").get<std::string>(), .name = json.at("name")};
  if (const std::string url = json.at("url"); !url.empty())
    file.remote = std::make_shared<PhotoFile::Remote>(PhotoFile::Remote{url});
  if (!json.at("time").is_null()) file.time = Time(std::chrono::milliseconds(json["time"].get<std::int64_t>()));
}

static void to_json(nlohmann::json& json, const Capture& capture) {
  json = {capture.size.width, capture.size.height, capture.camera_time, capture.camera_model};
}

static void from_json(const nlohmann::json& json, Capture& capture) {
  capture = {{json.at(0), json.at(1)}, json.at(2), json.at(3)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepUsage, seconds, peak_memory_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryMove, kind, photo, message)

namespace job {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Version, stamp, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredResult::Row, step, port, type, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredResult, path, failure, version, rows, warnings, capture)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkReply, recipe, device, stored_results, usage, moves)

namespace {

constexpr std::string_view release = "velours " VELOURS_VERSION "\n";

/// The release, a checksum, and CBOR.
std::string sealed(const nlohmann::json& json) {
  std::string body;
  nlohmann::json::to_cbor(json, body);
  return std::string(release) + checksum_of(body) + body;
}

template <class T>
T unsealed(std::string_view bytes, const std::string& what) {
  const std::string_view body = bytes.substr(std::min(release.size() + checksum_of({}).size(), bytes.size()));
  try {
    if (bytes.starts_with(std::string(release) + checksum_of(body))) return nlohmann::json::from_cbor(body).get<T>();
  } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  throw Error("this is not a complete " + what +
              " of Velours " VELOURS_VERSION "; give every machine the same release");
}

}  // namespace

std::string pack(const WorkRequest& order) { return sealed(order); }

std::string pack(const WorkReply& answer) { return sealed(answer); }

WorkRequest unpack_request(std::string_view bytes) { return unsealed<WorkRequest>(bytes, "order"); }

WorkReply unpack_reply(std::string_view bytes) { return unsealed<WorkReply>(bytes, "answer"); }

}  // namespace job
}  // namespace velours
