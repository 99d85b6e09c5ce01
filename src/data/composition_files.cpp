#include "data/composition_files.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "data/json.hpp"

namespace velours {
namespace {

Json shares_json(const std::vector<Share>& shares) {
  Json json = Json::object();
  for (const Share& share : shares) {
    Json& entry = json[share.name] = {{"count", share.count},
                                      {"area", share.area},
                                      {"area_share", share.area_share},
                                      {"estimated_mass_share", share.estimated_mass_share}};
    if (!share.members.empty()) entry["classes"] = share.members;
  }
  return json;
}

/// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
std::string text_cell(std::string_view text) {
  const bool is_formula = trimmed(text).find_first_of("=+-@") == 0;
  const bool needs_quotes = text.find_first_of(",;\"\t\r\n") != std::string_view::npos;
  std::string cell = is_formula ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return needs_quotes ? '"' + cell + '"' : cell;
}

std::string number_cell(std::optional<double> number) { return number ? fmt::format("{}", *number) : ""; }

}  // namespace

std::string composition_json(const Composition& composition) {
  Json limits = Json::object();
  for (const Limit& limit : composition.limits) {
    limits[limit.name] = {{"min", limit.min}, {"max", limit.max}, {"verdict", to_string(limit.verdict)}};
  }
  const Json rest = {{"class", composition.rest}, {"assumed_area", composition.assumed_area}};
  const Json json = {
      {"verdict", to_string(composition.verdict)},
      {"remarks", composition.remarks()},
      {"classes", shares_json(composition.classes)},
      {"groups", shares_json(composition.groups)},
      {"limits", limits},
      {"area", composition.area},
      {"rest", composition.rest.empty() ? Json() : rest},
      {"photos",
       {{"done", composition.lot.done},
        {"failed", composition.lot.failed.size()},
        {"empty", composition.empty_photos},
        {"capped", composition.capped_photos}}},
  };
  return json_text(json, 2) + "\n";
}

std::string composition_csv(const Composition& composition) {
  std::string csv = "kind,name,count,area,area_share,estimated_mass_share,min,max,verdict\r\n";
  const auto add_rows = [&](std::string_view kind, const std::vector<Share>& shares) {
    for (const Share& share : shares) {
      const Limit* limit = composition.limit(share.name);
      csv += fmt::format("{},{},{},{},{},{},", kind, text_cell(share.name), share.count, share.area,
                         number_cell(share.area_share), number_cell(share.estimated_mass_share));
      csv += limit == nullptr ? ",,\r\n"
                              : fmt::format("{},{},{}\r\n", number_cell(limit->min), number_cell(limit->max),
                                            to_string(limit->verdict));
    }
  };
  add_rows("class", composition.classes);
  add_rows("group", composition.groups);
  return csv;
}

}  // namespace velours
