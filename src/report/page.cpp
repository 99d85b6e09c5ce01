#include "report/page.hpp"

#include <algorithm>

#include "core/names.hpp"
#include "core/text.hpp"
#include "page_style.hpp"

namespace velours::report {
namespace {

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

std::vector<Share> largest_first(std::vector<Share> shares) {
  std::ranges::stable_sort(shares, std::greater(), &Share::area);
  return shares;
}

class Page {
 public:
  explicit Page(const Composition& composition)
      : composition_(composition),
        classes_(largest_first(composition.classes)),
        coloured_(names_of(classes_)),
        has_mass_(!classes_.empty() && classes_.front().estimated_mass_share) {
    std::erase(coloured_, composition.rest);
  }

  [[nodiscard]] Html verdict() const {
    Html remarks;
    for (const std::string& remark : composition_.remarks()) remarks += html("<p>{}</p>\n", remark);
    return html("<section class=\"verdict {}\">\n<h2>{}</h2>\n{}</section>\n", to_string(composition_.verdict),
                headline(composition_.verdict), remarks);
  }

  [[nodiscard]] Html shares() const {
    Html bar;
    for (const Share& share : classes_) {
      bar += html(R"(<span style="width: {:.3f}%; background: {}" title="{} {}"></span>)",
                  100 * share.area_share.value_or(0), colour(share), share.name, percent(share.area_share));
    }
    Html head = html(R"(<th>Material</th><th class="number">Objects</th><th class="number">Share of area</th>)");
    if (has_mass_) head += html(R"(<th class="number">Estimated share of mass</th>)");
    if (!composition_.limits.empty()) head += html(R"(<th class="limit">Limit on area</th>)");
    return html(R"(<h2>Composition</h2>
<div class="bar" aria-hidden="true">{}</div>
<div class="scroll"><table>
<thead><tr>{}</tr></thead>
{}{}</table></div>
<p class="quiet">Shares are of the area that the camera sees, pooled over all photos. Area is only a proxy for weight.</p>
)",
                bar, head, rows(classes_), rows(largest_first(composition_.groups)));
  }

  [[nodiscard]] Html failures() const {
    const auto& failed = composition_.lot.failed;
    if (failed.empty()) return {};
    const std::size_t shown = std::min<std::size_t>(failed.size(), 100);
    Html items;
    for (const auto& [name, reason] : std::span(failed).first(shown)) {
      // What follows a reason's first line is for programmers.
      items += html("<li><b>{}</b>: {}</li>\n", name, split(reason, '\n').front());
    }
    if (shown < failed.size()) items += html("<li>and {} more</li>\n", failed.size() - shown);
    return html("<h2>Photos that failed</h2>\n<ul>\n{}</ul>\n", items);
  }

  [[nodiscard]] Html photos(std::span<const Picture> pictures) const {
    if (pictures.empty()) return {};
    Html figures;
    for (const Picture& picture : pictures) {
      figures += html("<figure>{}<figcaption>{} · {}</figcaption></figure>\n", as_svg(picture, coloured_), picture.name,
                      picture.outlines.empty() ? "no objects" : counted(picture.outlines.size(), "object"));
    }
    Html choice;
    if (pictures.size() < composition_.lot.done) {
      const bool has_max =
          std::ranges::any_of(composition_.limits, [](const Limit& limit) { return limit.max.has_value(); });
      choice = html("<p class=\"quiet\">The {} of {} that show the most {}material.</p>\n", pictures.size(),
                    composition_.lot.done, has_max ? "unwanted " : "");
    }
    return html("<h2>Photos</h2>\n{}<div class=\"figures\">\n{}</div>\n", choice, figures);
  }

 private:
  [[nodiscard]] std::string colour(const Share& share) const {
    return share.name == composition_.rest ? "#b4c2ce" : colour_of(share.name, coloured_);
  }

  [[nodiscard]] Html rows(const std::vector<Share>& shares) const {
    if (shares.empty()) return {};
    Html body;
    for (const Share& share : shares) body += html("<tr>{}</tr>\n", cells(share));
    return html("<tbody>\n{}</tbody>\n", body);
  }

  [[nodiscard]] Html cells(const Share& share) const {
    const auto number = [](const std::string& text) { return html(R"(<td class="number">{}</td>)", text); };
    const Limit* limit = composition_.limit(share.name);
    Html row = share.members.empty()
                   ? html(R"(<th scope="row"><span class="swatch" style="background: {}"></span>{}</th>)",
                          colour(share), share.name)
                   : html(R"(<th scope="row">{}<small>{}</small></th>)", share.name, listed(share.members));
    row += number(share.name == composition_.rest && share.count == 0 ? "–" : std::to_string(share.count));
    row += number(percent(share.area_share, limit));
    if (has_mass_) row += number(percent(share.estimated_mass_share));
    if (limit != nullptr) {
      row += html(R"(<td class="limit">{0} <span class="tag {1}">{1}</span></td>)", to_string(*limit),
                  to_string(limit->verdict));
    } else if (!composition_.limits.empty()) {
      row += html("<td></td>");
    }
    return row;
  }

  const Composition& composition_;
  std::vector<Share> classes_;
  Names coloured_;  // the largest get the distinct colours
  bool has_mass_;
};

}  // namespace

std::string render_page(const std::string& title, const Composition& composition, std::span<const Picture> pictures) {
  const Page page(composition);
  return html(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}</title>
<style>
{1}</style>
</head>
<body>
<h1>{0}</h1>
<p class="quiet">{2} measured</p>
{3}{4}{5}{6}<footer>Made by Velours {7}.</footer>
</body>
</html>
)",
              title, Html{page_style}, counted(composition.lot.done, "photo"), page.verdict(), page.shares(),
              page.failures(), page.photos(pictures), VELOURS_VERSION)
      .markup;
}

}  // namespace velours::report
