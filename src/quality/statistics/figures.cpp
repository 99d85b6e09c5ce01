#include "quality/statistics/figures.hpp"

#include "quality/statistics/composition_files.hpp"

namespace velours {
namespace {

/// Null if it is missing.
const Json& member(const Json& object, std::string_view key) {
  static const Json missing;
  return object.contains(key) ? object[key] : missing;
}

Json limit_from_file(const std::string& name, const Json& limit, const Json& composition) {
  const Json& of_class = member(member(composition, "classes"), name);
  const Json& share = of_class.is_null() ? member(member(composition, "groups"), name) : of_class;
  const std::string basis = member(limit, "by").is_string() ? limit["by"].get<std::string>() : "area";
  return {{"name", name},
          {"min", member(limit, "min")},
          {"max", member(limit, "max")},
          {"by", basis},
          {"share", member(share, basis == "mass" ? "estimated_mass_share" : basis + "_share")},
          {"interval", member(share, basis + "_interval")},
          {"verdict", member(limit, "verdict")},
          {"photos_to_audit", member(limit, "photos_to_audit")}};
}

}  // namespace

Json figures_from_file(const Json& composition) {
  Json figures{{"verdict", member(composition, "verdict")},
               {"model_check", composition.value("model_check", "unchecked")},
               {"audited_photos", 0},
               {"photos", member(member(composition, "photos"), "done")},
               {"seen", member(composition, "seen")},
               {"limits", Json::array()},
               {"shares", Json::object()},
               {"models", Json::array()},
               {"remarks", composition.value("remarks", Json::array())}};
  if (figures["model_check"] == "audited")
    figures["audited_photos"] = member(member(composition, "model_errors"), "labelled_photos");
  for (const auto& [name, limit] : member(composition, "limits").items())
    figures["limits"].push_back(limit_from_file(name, limit, composition));
  for (const auto& [name, share] : member(composition, "classes").items())
    figures["shares"][name] = member(share, "area_share");
  for (const Json& model : member(composition, "models"))
    figures["models"].push_back({{"file", member(model, "file")}, {"xxh128", member(model, "xxh128")}});
  return figures;
}

Json figures_of(const Composition& composition) {
  Json json = composition_as_json(composition);
  json["model_errors"]["labelled_photos"] = composition.model_errors.labelled_photos;
  Json figures = figures_from_file(json);
  for (const ModelUsed& model : composition.models)
    figures["models"].push_back({{"file", model.file}, {"xxh128", model.checksum}});
  return figures;
}

void add_figures(Json& figures, const Json& others) {
  if (figures.is_null()) {
    figures = others;
    return;
  }
  // The verdict is as well checked as the least checked of its limits.
  const bool is_less_checked = others["model_check"] == "unchecked" || figures["model_check"] == "audited";
  if (!others["limits"].empty() && (is_less_checked || figures["limits"].empty()))
    figures["model_check"] = others["model_check"];
  for (const Json& limit : others["limits"]) figures["limits"].push_back(limit);
  for (const Json& remark : others["remarks"]) {
    Json& remarks = figures["remarks"];
    if (std::find(remarks.begin(), remarks.end(), remark) == remarks.end()) remarks.push_back(remark);
  }
  for (const char* verdict : {"fail", "inconclusive", "pass"}) {
    if (figures["verdict"] != verdict && others["verdict"] != verdict) continue;
    figures["verdict"] = verdict;
    break;
  }
}

Json readings_json(std::span<const Reading> readings) {
  Json list = Json::array();
  for (const Reading& reading : readings) {
    const auto& [limit, share, interval, is_clearly_out, is_beyond_chance] = reading;
    list.push_back({{"name", limit.name},
                    {"min", limit.min},
                    {"max", limit.max},
                    {"by", to_string(limit.basis())},
                    {"share", share},
                    {"interval", interval ? Json{interval->low, interval->high} : Json()},
                    {"state", !share                ? "empty"
                              : is_clearly_out      ? "out"
                              : reading.is_within() ? "within"
                                                    : "near"}});
  }
  return list;
}

Json period_json(const std::string& name, const PeriodFacts& facts) {
  const auto text = [](std::optional<Time> time) { return time ? Json(utc_text(*time)) : Json(); };
  return {{"name", name},
          {"id", facts.id.empty() ? Json() : Json(facts.id)},
          {"start", text(facts.start)},
          {"end", text(facts.end)},
          {"fields", facts.fields}};
}

}  // namespace velours
