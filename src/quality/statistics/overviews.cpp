// How a lot's figures show in a terminal and in a Prometheus file.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "velours/report.hpp"

namespace velours {

namespace {

struct Column {
  std::string heading;
  bool is_shown;
  std::function<std::string(const Share&, const Limit*)> cell;
  char alignment = '>';
};

std::vector<Column> columns_of(const Composition& lot) {
  const auto any_has = [&](std::optional<double> Share::* figure) {
    return std::ranges::any_of(lot.classes, [&](const Share& one) { return (one.*figure).has_value(); });
  };
  const auto amount = [&](const char* heading, std::optional<double> Share::* figure) {
    return Column{heading, any_has(figure),
                  [figure](const Share& one, const Limit*) { return three_digits((one.*figure).value_or(0)); }};
  };
  const auto share = [](const char* heading, bool is_shown, std::optional<double> Share::* figure) {
    return Column{heading, is_shown,
                  [figure](const Share& one, const Limit* limit) { return percent(one.*figure, limit); }};
  };
  const auto verdict = [](const Share&, const Limit* limit) {
    return limit != nullptr ? fmt::format("{}: {}", to_string(*limit), to_string(limit->verdict)) : "";
  };
  return {
      {"objects", true, [](const Share& one, const Limit*) { return std::to_string(one.count); }},
      {"sightings", lot.overlapping_photos > 0,
       [](const Share& one, const Limit*) { return std::to_string(one.sightings); }},
      amount("a minute", &Share::pieces_per_minute),
      amount("m²", &Share::square_metres),
      share("by model", lot.model_errors.check != ModelCheck::unchecked, &Share::model_area_share),
      share("area", true, &Share::area_share),
      {"95% interval", true, [](const Share& one, const Limit* limit) { return to_string(one.area_interval, limit); }},
      share("est. mass", any_has(&Share::estimated_mass_share), &Share::estimated_mass_share),
      amount("est. kg/h", &Share::estimated_kg_per_hour),
      share("by count", std::ranges::any_of(lot.limits, &Limit::by_count), &Share::count_share),
      {"limit", !lot.limits.empty(), verdict, '<'}};
}

}  // namespace

Overview Composition::overview(const std::string& step) const {
  std::vector<Column> columns = columns_of(*this);
  std::erase_if(columns, [](const Column& column) { return !column.is_shown; });
  Overview shown{{{step}}, "<"};
  for (const Column& column : columns) {
    shown.table.front().push_back(column.heading);
    shown.alignment += column.alignment;
  }
  for (const auto* shares : {&classes, &groups}) {
    for (const Share& one : *shares) {
      auto& row = shown.table.emplace_back(1, "  " + one.name + (one.members.empty() ? "" : " (group)"));
      for (const Column& column : columns) row.push_back(column.cell(one, limit(one.name)));
    }
  }
  shown.lines = {"", fmt::format("Verdict: {} ({})", to_string(verdict),
                                 limits.empty() ? "no limits are set" : in_words(model_errors.check))};
  for (const std::string& remark : remarks()) shown.lines.push_back("  " + remark);
  shown.lines.push_back(fmt::format("  {}", about_intervals()));
  return shown;
}

std::vector<Gauge> Composition::gauges() const {
  std::vector<Gauge> all;
  for (const auto* shares : {&classes, &groups}) {
    for (const Share& one : *shares) {
      if (!one.area_share) continue;
      all.push_back({"area_share",
                     "A class's or group's share of the area, over all the job's photos.",
                     {{"name", one.name}},
                     *one.area_share});
    }
  }
  for (const Verdict one : {Verdict::none, Verdict::pass, Verdict::fail, Verdict::inconclusive}) {
    all.push_back({"verdict",
                   "1 for the verdict on all the job's photos.",
                   {{"verdict", std::string(to_string(one))}},
                   verdict == one ? 1.0 : 0.0});
  }
  return all;
}

Overview TimeSlices::overview(const std::string& step) const {
  const std::size_t count = std::min<std::size_t>(items.size(), 24);
  Overview shown{{{step, "photos", "verdict"}}, "<><"};
  for (const TimeSlice& slice : std::span(items).first(count)) {
    const bool is_gap = slice.kind == TimeSlice::Kind::gap;
    shown.table.push_back({"  " + slice.name, is_gap ? "" : std::to_string(slice.composition.lot.done),
                           is_gap ? "" : std::string(to_string(slice.composition.verdict))});
  }
  if (count < items.size()) shown.lines.push_back(fmt::format("  and {} more in {}.csv", items.size() - count, step));
  for (const std::string& remark : remarks) shown.lines.push_back("  " + remark);
  return shown;
}

}  // namespace velours
