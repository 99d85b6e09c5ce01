#include <fmt/format.h>

#include <map>
#include <numeric>

#include "base/names.hpp"
#include "jobs/evaluation/files.hpp"
#include "quality/report/sections.hpp"

namespace velours::evaluation {
namespace {

using report::each_of;
using report::Fields;

constexpr std::size_t most_rows = 200;
constexpr std::size_t most_in_matrix = 20;
constexpr std::size_t most_share_columns = 6;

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

Fields fields_of(const Evaluation::AveragePrecision& precision) {
  return {{"mean", precision_text(precision.mean)},
          {"at_50", precision_text(precision.at_50)},
          {"at_75", precision_text(precision.at_75)}};
}

Fields fields_of(const Evaluation::Figures& figures) {
  return {{"min_score", fmt::format("{}", figures.min_score)},
          {"mask", fields_of(figures.mask)},
          {"box", fields_of(figures.box)},
          {"recall", percent(figures.recall)},
          {"precision", percent(figures.precision)}};
}

Fields fields_of(const Evaluation::Class& one, const report::Palette& palette) {
  return {{"name", one.name},
          {"colour", palette[one.name]},
          {"true_share", percent(one.true_share)},
          {"measured_share", percent(one.measured_share)},
          {"error", error_in_points(one)},
          {"labelled", one.labelled},
          {"found", one.found},
          {"right", one.right},
          {"mask_ap", precision_text(one.mask.mean)},
          {"box_ap", precision_text(one.box.mean)}};
}

Fields fields_of(const SideBySide& pair, const report::Palette& palette) {
  const auto& [photo, labelled, found] = pair;
  return {{"name", photo.name},
          {"missed", photo.missed},
          {"false_alarms", photo.false_alarms},
          {"misnamed", photo.misnamed},
          {"wrong_pixels", percent(photo.wrong_pixels)},
          {"pictures", Fields::array({report::fields_of(labelled, palette), report::fields_of(found, palette)})}};
}

/// A row for each labelled class. The last row, and the last cell of each, stand for no object.
Fields confusion_matrix(const Evaluation::Figures& figures, const std::vector<std::size_t>& shown) {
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

  Fields rows = Fields::array();
  for (std::size_t row = 0; row <= nothing; ++row) {
    Fields cells = Fields::array();
    for (std::size_t column = 0; column <= nothing; ++column) {
      const char* kind = row != column ? "fail" : row == others ? "none" : "pass";
      cells.push_back({{"count", counts[{row, column}]}, {"kind", kind}});
    }
    rows.push_back({{"name", row == nothing ? "" : names[row]}, {"cells", cells}});
  }
  return rows;
}

Fields by_min_score(const Evaluation& evaluation, std::vector<std::size_t> shown) {
  const auto& classes = evaluation.figures.classes;
  std::erase_if(shown, [&](std::size_t index) { return !classes[index].true_share; });
  shown.resize(std::min(shown.size(), most_share_columns));
  const auto column = [&](std::size_t index) -> Fields {
    return {{"name", classes[index].name}, {"true_share", percent(classes[index].true_share)}};
  };
  const auto row = [&](const Evaluation::Figures& figures) {
    Fields fields = fields_of(figures);
    fields["shares"] =
        each_of(shown, [&](std::size_t index) { return percent(figures.classes[index].measured_share); });
    return fields;
  };
  return {{"columns", each_of(shown, column)}, {"rows", each_of(evaluation.by_min_score, row)}};
}

}  // namespace

std::string evaluation_page(const Evaluation& evaluation, const std::vector<SideBySide>& pictures) {
  const Evaluation::Figures& figures = evaluation.figures;
  const std::vector<std::size_t> shown = occurring(figures.classes);
  Names by_size;
  for (const std::size_t index : shown) by_size.push_back(figures.classes[index].name);
  const report::Palette palette(by_size);

  const auto class_row = [&](std::size_t index) { return fields_of(figures.classes[index], palette); };
  const auto answer = [](const Evaluation::Fitness& one) -> Fields {
    return {{"name", one.limit.name},
            {"limit", to_string(one.limit)},
            {"is_good_enough", one.is_good_enough},
            {"answer", one.answer}};
  };
  return report::render(
      "evaluation.html",
      {{"title", "Evaluation"},
       {"step", evaluation.step},
       {"class_mismatch", evaluation.class_mismatch},
       {"photo_count", evaluation.lot.done},
       {"has_min_score", figures.min_score > 0},
       {"figures", fields_of(figures)},
       {"fitness", each_of(evaluation.fitness, answer)},
       {"is_good_enough", std::ranges::all_of(evaluation.fitness, &Evaluation::Fitness::is_good_enough)},
       {"recall_interval", evaluation.recall ? Fields(to_string(evaluation.recall->interval)) : Fields()},
       {"accuracy", report::accuracy_rows(evaluation.rates)},
       {"remarks", evaluation.remarks},
       {"classes", report::first_of(shown, most_rows, class_row)},
       {"confusion", confusion_matrix(figures, shown)},
       {"by_min_score", by_min_score(evaluation, shown)},
       {"worst", each_of(pictures, [&](const SideBySide& pair) { return fields_of(pair, palette); })}});
}

}  // namespace velours::evaluation
