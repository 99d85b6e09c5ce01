// Fills in page.html. Numbers go in as text, as the template engine would print them in the host's locale.
#include "report/page.hpp"

#include <fmt/format.h>
#include <inja/inja.hpp>
#include <yaml-cpp/binary.h>

#include "core/names.hpp"
#include "core/text.hpp"
#include "page_template.hpp"

namespace velours::report {
namespace {

using inja::json;

std::string colour_of(const Composition& composition, const std::string& class_name) {
  constexpr std::array palette{"#e69f00", "#3d9be9", "#d6409f", "#12a579", "#e5522d",
                               "#8e6be0", "#b8b200", "#00b5c2", "#a8683a", "#f08fb0"};
  if (class_name == composition.rest) return "#9fb0c0";
  const auto found = std::ranges::find(composition.classes, class_name, &Share::name);
  if (found == composition.classes.end()) return "#ffffff";  // ignored
  return palette[(found - composition.classes.begin()) % palette.size()];
}

std::string_view headline(Verdict verdict) {
  switch (verdict) {
    case Verdict::pass:
      return "Pass: the lot is within its limits";
    case Verdict::fail:
      return "Fail: the lot is outside its limits";
    case Verdict::inconclusive:
      return "Inconclusive: the lot could not be judged";
    case Verdict::none:
      break;
  }
  return "No verdict: no limits are set";
}

json rows(const Composition& composition, std::vector<Share> shares) {
  std::ranges::stable_sort(shares, std::greater(), &Share::area);
  json all = json::array();
  for (const Share& share : shares) {
    const Limit* limit = composition.limit(share.name);
    all.push_back({
        {"name", share.name},
        {"members", share.members.empty() ? "" : listed(share.members)},
        {"colour", colour_of(composition, share.name)},
        {"count", share.name == composition.rest && share.count == 0 ? "–" : std::to_string(share.count)},
        {"area_share", percent(share.area_share, limit)},
        {"mass_share", percent(share.estimated_mass_share)},
        {"width", fmt::format("{:.3f}%", 100 * share.area_share.value_or(0))},
        {"limit", limit != nullptr ? to_string(*limit) : ""},
        {"verdict", limit != nullptr ? to_string(limit->verdict) : ""},
    });
  }
  return all;
}

json figure(const Composition& composition, const Picture& picture) {
  json outlines = json::array();
  for (const auto& [class_name, score, path, label] : picture.outlines) {
    outlines.push_back({{"name", class_name},
                        {"score", fmt::format("{:.2f}", score)},
                        {"colour", colour_of(composition, class_name)},
                        {"path", path},
                        {"x", fmt::format("{:.0f}", label.x)},
                        {"y", fmt::format("{:.0f}", label.y)}});
  }
  constexpr std::size_t most_labels = 25;
  const auto* jpeg = reinterpret_cast<const unsigned char*>(picture.jpeg.data());
  return {{"name", picture.name},
          {"width", std::to_string(picture.size.width)},
          {"height", std::to_string(picture.size.height)},
          {"font_size", std::to_string(std::max(1, picture.size.width / 44))},
          {"jpeg", YAML::EncodeBase64(jpeg, picture.jpeg.size())},
          {"objects", outlines.empty() ? "no objects" : counted(outlines.size(), "object")},
          {"labelled", outlines.size() <= most_labels},
          {"outlines", outlines}};
}

}  // namespace

std::string render_page(const std::string& title, const Composition& composition, std::span<const Picture> pictures) {
  constexpr std::size_t most_failures = 100;
  const auto& failed = composition.lot.failed;
  json page{
      {"title", title},
      {"photos", counted(composition.lot.done, "photo")},
      {"verdict", to_string(composition.verdict)},
      {"headline", headline(composition.verdict)},
      {"remarks", composition.remarks()},
      {"sections", {rows(composition, composition.classes), rows(composition, composition.groups)}},
      {"has_mass", !composition.classes.empty() && composition.classes.front().estimated_mass_share.has_value()},
      {"has_limits", !composition.limits.empty()},
      {"figures", json::array()},
      {"figures_note", pictures.size() < composition.lot.done
                           ? fmt::format("The {} of {} that weigh most.", pictures.size(), composition.lot.done)
                           : ""},
      {"failed", json::array()},
      {"more_failed", failed.size() > most_failures ? std::to_string(failed.size() - most_failures) : ""},
      {"version", VELOURS_VERSION},
  };
  for (const Picture& picture : pictures) page["figures"].push_back(figure(composition, picture));
  for (const auto& [name, reason] : std::span(failed).first(std::min(failed.size(), most_failures))) {
    page["failed"].push_back({{"name", name}, {"reason", reason}});
  }

  inja::Environment engine;
  engine.set_html_autoescape(true);
  engine.set_trim_blocks(true);
  engine.set_lstrip_blocks(true);
  return engine.render(page_template, page);
}

}  // namespace velours::report
