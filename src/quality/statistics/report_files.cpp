#include "quality/statistics/report_files.hpp"

#include "base/csv.hpp"
#include "base/json.hpp"
#include "quality/statistics/composition_files.hpp"

namespace velours {
namespace {

Json branches_json(const std::vector<CropTree::Branch>& branches) {
  Json list = Json::array();
  for (const CropTree::Branch& branch : branches) {
    Json sets = Json::array();
    for (const auto& thumbnails : branch.look_alikes) {
      Json& crops = sets.emplace_back(Json::array());
      for (const Thumbnail& crop : thumbnails) {
        const auto [x0, y0, x1, y1] = crop.rect;
        crops.push_back(
            {{"photo", crop.photo}, {"instance", crop.instance_id}, {"box", {x0, y0, x1, y1}}, {"area", crop.area}});
      }
    }
    list.push_back({{"name", branch.name},
                    {"count", branch.count},
                    {"area_share", branch.area_share},
                    {"branches", branches_json(branch.branches)},
                    {"look_alikes", sets}});
  }
  return list;
}

}  // namespace

std::string_view to_string(TimeSlice::Kind kind) {
  constexpr std::array names{"period", "gap", "unassigned", "undated"};
  return names.at(static_cast<std::size_t>(kind));
}

Names TimeSlices::names_with(Verdict verdict) const {
  Names names;
  for (const TimeSlice& slice : items) {
    if (slice.kind != TimeSlice::Kind::gap && slice.composition.verdict == verdict) names.push_back(slice.name);
  }
  return names;
}

std::optional<std::string> TimeSlices::remark_on_failures() const {
  const std::vector<std::string> failing = names_with(Verdict::fail);
  return failing.empty() ? std::nullopt : std::optional("Out of limits: " + listed(failing) + ".");
}

std::string TimeSlices::json() const {
  // Slice by slice, as a tree of them all would take ten times their text.
  std::string text = fmt::format("{{\"zone\": {},\n\"remarks\": {},\n\"undated_photos\": {},\n\"slices\": [",
                                 json_text(zone), json_text(remarks), json_text(undated_photos));
  for (const TimeSlice& slice : items) {
    Json entry{{"name", slice.name},
               {"kind", to_string(slice.kind)},
               {"start", slice.start ? Json(slice.start->local) : Json()},
               {"end", slice.end ? Json(slice.end->local) : Json()},
               {"longest_pause_seconds", slice.start ? Json(slice.longest_pause_seconds) : Json()}};
    entry.update(composition_as_json(slice.composition));
    text += (&slice == &items.front() ? "\n" : ",\n") + json_text(entry);
  }
  return text + "\n]}\n";
}

std::string slices_csv(const TimeSlices& slices) {
  std::string csv = fmt::format("slice,slice_kind,start,end,photos,slice_verdict,{}", composition_columns);
  for (const TimeSlice& slice : slices.items) {
    const Composition& figures = slice.composition;
    csv +=
        composition_rows(figures, fmt::format("{},{},{},{},{},{},", text_cell(slice.name), to_string(slice.kind),
                                              slice.start ? slice.start->local : "", slice.end ? slice.end->local : "",
                                              figures.lot.done, to_string(figures.verdict)));
  }
  return csv;
}

std::string CropTree::json() const { return json_text({{"branches", branches_json(branches)}}, 1) + "\n"; }

std::string ReportPage::json() const { return json_text({{"title", title}, {"html", html}}); }

}  // namespace velours
