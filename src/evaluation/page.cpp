#include <cmath>
#include <map>
#include <numeric>

#include "core/names.hpp"
#include "core/text.hpp"
#include "evaluation/files.hpp"
#include "report/sections.hpp"

namespace velours::evaluation {
namespace {

using report::html;
using report::Html;
using report::note;

constexpr std::size_t most_rows = 200;
constexpr std::size_t most_in_matrix = 20;
constexpr std::size_t most_share_columns = 6;

Html number(const auto& value) { return html(R"(<td class="number">{}</td>)", value); }

Html heading(std::string_view text) { return html(R"(<th class="number">{}</th>)", text); }

Html table(const Html& head, const Html& rows) {
  return html("<div class=\"scroll\"><table>\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table></div>\n", head,
              rows);
}

std::string error_in_points(const Evaluation::Class& one) {
  if (!one.true_share || !one.measured_share) return "–";
  return fmt::format("{:+.2f}", 100 * (*one.measured_share - *one.true_share));
}

/// Indices of the classes that occur, the largest first.
std::vector<std::size_t> occurring(const std::vector<Evaluation::Class>& classes) {
  const auto size = [&](std::size_t index) {
    const Evaluation::Class& one = classes[index];
    return std::pair(std::max(one.true_share.value_or(0), one.measured_share.value_or(0)), one.labelled + one.found);
  };
  std::vector<std::size_t> indices(classes.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::erase_if(indices, [&](std::size_t index) { return size(index) == std::pair(0.0, std::size_t{0}); });
  std::ranges::stable_sort(indices, std::greater(), size);
  return indices;
}

Html headline(const Evaluation& evaluation) {
  const Evaluation::Figures& figures = evaluation.figures;
  const auto card = [](std::string_view title, const std::string& figure, const std::string& detail) {
    return html("<div class=\"card\"><h3>{}</h3><strong>{}</strong><small>{}</small></div>\n", title, figure, detail);
  };
  const auto precision_card = [&](std::string_view title, const Evaluation::AveragePrecision& precision) {
    return card(
        title, precision_text(precision.mean),
        fmt::format("{} at IoU 0.5, {} at 0.75", precision_text(precision.at_50), precision_text(precision.at_75)));
  };
  Html markup = html("<div class=\"cards narrow\">\n{}{}{}{}</div>\n", precision_card("Mask AP", figures.mask),
                     precision_card("Box AP", figures.box),
                     card("Recall", percent(figures.recall), "of the labelled objects are found and named"),
                     card("Precision", percent(figures.precision), "of what is found is right"));
  for (const std::string& remark : evaluation.remarks) markup += note(remark);
  return markup;
}

Html classes_section(const Evaluation::Figures& figures, const std::vector<std::size_t>& shown,
                     const report::Palette& palette) {
  Html head{"<th>Class</th>"};
  for (const char* name :
       {"True share", "Measured", "Error, points", "Labelled", "Found", "Right", "Mask AP", "Box AP"})
    head += heading(name);
  const auto row = [&](std::size_t index) {
    const Evaluation::Class& one = figures.classes[index];
    Html cells;
    for (const std::string& text : {percent(one.true_share), percent(one.measured_share), error_in_points(one),
                                    std::to_string(one.labelled), std::to_string(one.found), std::to_string(one.right),
                                    precision_text(one.mask.mean), precision_text(one.box.mean)}) {
      cells += number(text);
    }
    return html("<tr><th scope=\"row\">{}{}</th>{}</tr>\n", report::swatch(palette[one.name]), one.name, cells);
  };
  return html(
      "<h2>By class</h2>\n{}{}",
      table(head, report::first_of(shown, most_rows, row, "<tr><td colspan=\"9\">And {} smaller ones.</td></tr>\n")),
      note("Shares are of the area, pooled over the photos."));
}

Html confusion_section(const Evaluation::Figures& figures, const std::vector<std::size_t>& shown) {
  Names names;
  for (const std::size_t index : shown) {
    if (figures.classes[index].labelled + figures.classes[index].found > 0)
      names.push_back(figures.classes[index].name);
  }
  const std::size_t classes = names.size();
  names.resize(std::min(classes, most_in_matrix));
  const std::size_t others = names.size();
  const std::size_t nothing = others + (classes > others ? 1 : 0);
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> counts;
  const auto place = [&](const std::string& name) { return name.empty() ? nothing : index_of(names, name); };
  for (const auto& [labelled, found, count] : figures.confusion) counts[{place(labelled), place(found)}] += count;
  if (nothing > others) names.push_back(fmt::format("{} others", classes - others));

  Html head{"<th>Labelled ↓ found →</th>"};
  Html rows;
  for (std::size_t row = 0; row <= nothing; ++row) {
    head += heading(row == nothing ? "missed" : names[row]);
    Html cells;
    for (std::size_t column = 0; column <= nothing; ++column) {
      const std::size_t count = counts[{row, column}];
      const char* kind = row != column ? "fail" : row == others ? "none" : "pass";
      cells +=
          count == 0 ? number("·") : html(R"(<td class="number"><span class="tag {}">{}</span></td>)", kind, count);
    }
    rows += html("<tr><th scope=\"row\">{}</th>{}</tr>\n", row == nothing ? "false alarm" : names[row], cells);
  }
  return html("<h2>What was taken for what</h2>\n{}{}", table(head, rows),
              note("An instance is on an object at an IoU of 0.5 or more."));
}

Html scores_section(const Evaluation& evaluation, std::vector<std::size_t> shown) {
  const auto& classes = evaluation.figures.classes;
  std::erase_if(shown, [&](std::size_t index) { return !classes[index].true_share; });
  shown.resize(std::min(shown.size(), most_share_columns));
  Html head{"<th>min_score</th>"};
  for (const char* name : {"Recall", "Precision", "Mask AP", "Box AP"}) head += heading(name);
  for (const std::size_t index : shown) {
    head += html(R"(<th class="number">{}<small class="plain">true {}</small></th>)", classes[index].name,
                 percent(classes[index].true_share));
  }
  Html rows;
  for (const Evaluation::Figures& figures : evaluation.by_min_score) {
    Html cells;
    for (const std::string& text : {percent(figures.recall), percent(figures.precision),
                                    precision_text(figures.mask.mean), precision_text(figures.box.mean)}) {
      cells += number(text);
    }
    for (const std::size_t index : shown) cells += number(percent(figures.classes[index].measured_share));
    rows += html("<tr><th scope=\"row\">{}</th>{}</tr>\n", figures.min_score, cells);
  }
  return html("<h2>As min_score rises</h2>\n{}{}", table(head, rows),
              note("The last columns are measured shares. AP never gains from a higher min_score, but a share can."));
}

Html worst_section(const std::vector<SideBySide>& pictures, const report::Palette& palette) {
  if (pictures.empty()) return {};
  Html markup{"<h2>The worst photos</h2>\n"};
  for (const auto& [photo, labelled, found] : pictures) {
    markup +=
        html(R"(<h3>{}</h3>
{}<div class="figures"><figure>{}<figcaption>Labelled: {}</figcaption></figure>
<figure>{}<figcaption>Found: {}</figcaption></figure></div>
)",
             photo.name,
             note(fmt::format("{} missed, {}, {} misnamed. {} of the photo has the wrong class.", photo.missed,
                              counted(photo.false_alarms, "false alarm"), photo.misnamed, percent(photo.wrong_pixels))),
             as_svg(labelled, palette), counted(labelled.objects, "object"), as_svg(found, palette),
             counted(found.objects, "object"));
  }
  return markup;
}

}  // namespace

std::string evaluation_page(const Evaluation& evaluation, const std::vector<SideBySide>& pictures) {
  const Evaluation::Figures& figures = evaluation.figures;
  const std::vector<std::size_t> shown = occurring(figures.classes);
  Names by_size;
  for (const std::size_t index : shown) by_size.push_back(figures.classes[index].name);
  const report::Palette palette(by_size);

  Html body = headline(evaluation);
  body += classes_section(figures, shown, palette);
  body += confusion_section(figures, shown);
  body += scores_section(evaluation, shown);
  body += worst_section(pictures, palette);
  const std::string scores =
      figures.min_score > 0 ? fmt::format(" · all but AP at a min_score of {}", figures.min_score) : "";
  return report::whole_page(
      "Evaluation",
      fmt::format("The step {} · {}{}", evaluation.step, counted(evaluation.lot.done, "labelled photo"), scores), body);
}

}  // namespace velours::evaluation
