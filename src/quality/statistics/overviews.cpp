// How a lot's figures show in a terminal and in a Prometheus file.
#include <fmt/format.h>

#include <algorithm>

#include "velours/report.hpp"

namespace velours {

Overview Composition::overview(const std::string& step) const {
  const bool has_mass =
      std::ranges::any_of(classes, [](const Share& one) { return one.estimated_mass_share.has_value(); });
  Overview shown{{{step, fmt::format("{}s", counted_thing()), "area", "95% interval", has_mass ? "est. mass" : "",
                   limits.empty() ? "" : "limit"}},
                 "<>>>><"};
  for (const auto* shares : {&classes, &groups}) {
    for (const Share& one : *shares) {
      const Limit* its_limit = limit(one.name);
      shown.table.push_back(
          {"  " + one.name + (one.members.empty() ? "" : " (group)"), std::to_string(one.count),
           percent(one.area_share, its_limit), to_string(one.area_interval, its_limit),
           has_mass ? percent(one.estimated_mass_share, its_limit) : "",
           its_limit != nullptr ? fmt::format("{}: {}", to_string(*its_limit), to_string(its_limit->verdict)) : ""});
    }
  }
  shown.lines = {"", fmt::format("Verdict: {}{}", to_string(verdict), limits.empty() ? " (no limits are set)" : "")};
  for (const std::string& remark : remarks()) shown.lines.push_back("  " + remark);
  shown.lines.push_back(fmt::format("  {}", about_intervals));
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
