#include "quality/statistics/composition_files.hpp"

#include "base/csv.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "quality/statistics/accuracy.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

Json interval_json(std::optional<Interval> interval) { return interval ? Json{interval->low, interval->high} : Json(); }

Json shares_json(const std::vector<Share>& shares) {
  Json json = Json::object();
  for (const Share& share : shares) {
    Json& entry = json[share.name] = {{"count", share.count},
                                      {"sightings", share.sightings},
                                      {"area", share.area},
                                      {"area_share", share.area_share},
                                      {"area_interval", interval_json(share.area_interval)},
                                      {"model_area_share", share.model_area_share},
                                      {"estimated_mass_share", share.estimated_mass_share},
                                      {"mass_interval", interval_json(share.mass_interval)},
                                      {"count_share", share.count_share},
                                      {"count_interval", interval_json(share.count_interval)},
                                      {"pieces_per_minute", share.pieces_per_minute},
                                      {"square_metres", share.square_metres},
                                      {"estimated_kg_per_hour", share.estimated_kg_per_hour}};
    if (share.members.empty()) continue;
    entry["classes"] = share.members;
    entry["parts"] = share.parts;
  }
  return json;
}

Json limits_json(const std::vector<Limit>& limits) {
  Json json = Json::object();
  for (const Limit& limit : limits) {
    json[limit.name] = {{"min", limit.min},
                        {"max", limit.max},
                        {"by", to_string(limit.basis())},
                        {"verdict", to_string(limit.verdict)},
                        {"photos_to_settle", limit.photos_to_settle},
                        {"photos_to_audit", limit.photos_to_audit},
                        {"share_without_flagged", limit.share_without_flagged}};
  }
  return json;
}

Json photos_json(const Composition& composition) {
  Json stills = Json::array();
  for (const auto& [first, last, repeats] : composition.stills) {
    stills.push_back({{"first", first}, {"last", last}, {"repeats", repeats}});
  }
  Json flagged = Json::array();
  for (const FlaggedStretch& stretch : composition.flagged) {
    Json departures = Json::object();
    for (const auto& [measure, value, usual, from_good_day] : stretch.departures) {
      departures[measure] = {{"value", value}, {from_good_day ? "good_day" : "usual", usual}};
    }
    flagged.push_back(
        {{"first", stretch.first}, {"last", stretch.last}, {"photos", stretch.photos}, {"departures", departures}});
  }
  return {{"done", composition.lot.done},
          {"counted", composition.counted_photos()},
          {"overlapping", composition.overlapping_photos},
          {"copies", composition.copies},
          {"departed", composition.departed_photos},
          {"wrong_clock", composition.wrong_clock_photos},
          {"failed", composition.lot.failed.size()},
          {"empty", composition.empty_photos},
          {"capped", composition.capped_photos},
          {"stills", stills},
          {"flagged", flagged}};
}

Json cameras_json(const std::vector<Camera>& cameras) {
  Json json = Json::object();
  for (const auto& [name, photos, seen, measures, belt_seen] : cameras) {
    json[name] = {{"photos", photos}, {"seen", seen}, {"belt_seen", belt_seen}};
    if (!measures.empty()) json[name]["measures"] = measures;
  }
  return json;
}

Json errors_json(const ModelErrors& errors) {
  Json classes = Json::object();
  for (const ClassAccuracy& one : errors.classes) (classes[one.name] = rates_json(one))["labelled"] = one.labelled;
  return {{"source", errors.source.empty() ? Json() : Json(errors.source)},
          {"labelled_photos", errors.labelled_photos},
          {"draws", errors.draws},
          {"mistaken_photos", errors.mistaken_photos},
          {"skipped_photos", errors.skipped_photos},
          {"waiting_photos", errors.waiting_photos},
          {"relabelled_photos", errors.relabelled_photos},
          {"classes", classes}};
}

Json models_json(const std::vector<ModelUsed>& models) {
  Json json = Json::object();
  for (const ModelUsed& one : models)
    json[one.step] = {
        {"file", one.file}, {"xxh128", one.checksum}, {"min_score", one.min_score}, {"settings", one.settings}};
  return json;
}

/// The `measures` of a lot or of a camera.
Measures measures_in(const nlohmann::json& json) {
  Measures measures;
  for (std::size_t i = 0; i < measures.size(); ++i) {
    const bool is_there = json.contains("measures") && json["measures"].contains(measure_names[i]);
    const nlohmann::json* value = is_there ? &json["measures"][measure_names[i]] : nullptr;
    if (value != nullptr && !(value->is_number() && *value >= 0 && *value <= 255)) {
      throw Error(fmt::format("its {} is not a number from 0 to 255", measure_names[i]));
    }
    measures[i] = value != nullptr ? value->get<float>() : NAN;
  }
  return measures;
}

std::string interval_cells(std::optional<Interval> interval) {
  return interval ? fmt::format("{},{}", interval->low, interval->high) : ",";
}

}  // namespace

Json composition_as_json(const Composition& composition) {
  const Json rest = {{"class", composition.rest}, {"assumed_area", composition.assumed_area}};
  Json json = {
      {"verdict", to_string(composition.verdict)},        {"remarks", composition.remarks()},
      {"classes", shares_json(composition.classes)},      {"groups", shares_json(composition.groups)},
      {"limits", limits_json(composition.limits)},        {"area", composition.area},
      {"rest", composition.rest.empty() ? Json() : rest}, {"photos", photos_json(composition)},
  };
  json["doubts"] = Json::array();
  for (const Doubt doubt : composition.doubts) json["doubts"].push_back(to_string(doubt));
  const Camera* least_seeing = composition.least_seeing_camera();
  json["seen"] = least_seeing != nullptr ? Json(least_seeing->seen) : Json();
  json["belt_seen"] = composition.belt_seen();
  json["cameras"] = cameras_json(composition.cameras);
  json["model_check"] = to_string(composition.model_errors.check);
  return json;
}

Json corrections_json(std::span<const Correction> corrections) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json list = Json::array();
  for (const auto& [number, photo, object, from, to, who, when, undone_by, undone_when] : corrections) {
    list.push_back({{"number", number},
                    {"photo", photo},
                    {"object", object},
                    {"from", or_null(from)},
                    {"to", or_null(to)},
                    {"who", who},
                    {"when", utc_text(when)},
                    {"undone_by", or_null(undone_by)},
                    {"undone_when", undone_when ? Json(utc_text(*undone_when)) : Json()}});
  }
  return list;
}

std::string Composition::json() const {
  Json whole = composition_as_json(*this);
  if (!measures.empty()) whole["measures"] = measures;
  whole["intervals"] = about_intervals();
  whole["model_errors"] = errors_json(model_errors);
  whole["models"] = models_json(models);
  whole["corrections"] = corrections_json(corrections);
  return json_text(whole, 2) + "\n";
}

std::string composition_rows(const Composition& composition, std::string_view prefix) {
  std::string csv;
  const auto add_rows = [&](std::string_view kind, const std::vector<Share>& shares) {
    for (const Share& share : shares) {
      const Limit* limit = composition.limit(share.name);
      const std::string limit_cells = limit == nullptr
                                          ? ",,,"
                                          : fmt::format("{},{},{},{}", number_cell(limit->min), number_cell(limit->max),
                                                        to_string(limit->verdict), to_string(limit->basis()));
      csv += fmt::format(
          "{}{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\r\n", prefix, kind, text_cell(share.name), share.count,
          share.area, number_cell(share.area_share), number_cell(share.estimated_mass_share), limit_cells,
          interval_cells(share.area_interval), interval_cells(share.mass_interval),
          limit == nullptr ? "" : number_cell(limit->photos_to_settle), share.sightings, number_cell(share.count_share),
          interval_cells(share.count_interval), number_cell(share.pieces_per_minute), number_cell(share.square_metres),
          number_cell(share.estimated_kg_per_hour));
    }
  };
  add_rows("class", composition.classes);
  add_rows("group", composition.groups);
  return csv;
}

void write_photo_rows(const Series& series, OutputFolder::File& file) {
  std::string header = "photo,repeat,flagged";
  for (const char* measure : measure_names) header += fmt::format(",{}", measure);
  for (const std::string& name : series.rules.classes) header += "," + text_cell("area of " + name);
  file.append(header + ",camera,unix_ms\r\n");

  for (const Sample& sample : series.samples) {
    if (sample.departed) continue;
    std::string row =
        fmt::format("{},{:d},{:d}", text_cell(sample.name), !sample.counts(), sample.flag != Sample::unflagged);
    for (const float value : sample.measures) row += "," + number_cell(std::optional(value));
    std::vector<std::int64_t> areas(series.rules.classes.size());
    for (const Amount& amount : sample.amounts) areas[amount.class_index] = amount.shown_area;
    for (const std::int64_t area : areas) row += fmt::format(",{}", area);
    const auto unix_ms = sample.time ? std::optional(sample.time->time_since_epoch().count()) : std::nullopt;
    file.append(fmt::format("{},{},{}\r\n", row, sample.is_copy ? "" : text_cell(series.cameras[sample.camera].name),
                            number_cell(unix_ms)));
  }
  file.commit();
}

GoodDay read_good_day(const std::filesystem::path& file) {
  constexpr std::size_t max_bytes = std::size_t{64} << 20U;
  const auto json = nlohmann::json::parse(as_text(read_file(file, max_bytes)), nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) throw Error("it is not JSON; copy the file that a composition step wrote, as it is");
  GoodDay day{measures_in(json)};
  if (std::ranges::all_of(day.lot, [](float value) { return std::isnan(value); })) {
    throw Error("it has no `measures`; use the JSON file that a composition step wrote on a good day");
  }
  if (!json.contains("cameras")) return day;
  for (const auto& [name, camera] : json["cameras"].items()) {
    if (camera.contains("measures")) day.cameras[name] = measures_in(camera);
  }
  return day;
}

}  // namespace velours
