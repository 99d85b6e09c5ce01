#include "base/json.hpp"

#include "jobs/evaluation/files.hpp"
#include "quality/statistics/accuracy.hpp"

namespace velours::evaluation {
namespace {

Json json_of(const Evaluation::AveragePrecision& precision) {
  return {{"ap", precision.mean}, {"ap50", precision.at_50}, {"ap75", precision.at_75}};
}

Json json_of(const Evaluation::Figures& figures) {
  Json classes = Json::object();
  for (const Evaluation::Class& one : figures.classes) {
    classes[one.name] = {{"labelled", one.labelled},
                         {"found", one.found},
                         {"right", one.right},
                         {"box", json_of(one.box)},
                         {"mask", json_of(one.mask)},
                         {"true_share", one.true_share},
                         {"measured_share", one.measured_share}};
  }
  const auto or_null = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  Json confusion = Json::array();
  for (const auto& [labelled, found, count] : figures.confusion) {
    confusion.push_back({{"labelled", or_null(labelled)}, {"found", or_null(found)}, {"count", count}});
  }
  return {{"min_score", figures.min_score}, {"box", json_of(figures.box)}, {"mask", json_of(figures.mask)},
          {"precision", figures.precision}, {"recall", figures.recall},    {"classes", classes},
          {"confusion", confusion}};
}

}  // namespace

std::string evaluation_json(const Evaluation& evaluation) {
  Json failed = Json::array();
  for (const auto& [name, reason] : evaluation.lot.failed) failed.push_back({{"file", name}, {"reason", reason}});
  Json json{{"velours", VELOURS_VERSION},
            {"step", evaluation.step},
            {"class_mismatch", evaluation.class_mismatch.empty() ? Json() : Json(evaluation.class_mismatch)},
            {"photos", {{"compared", evaluation.lot.done}, {"failed", failed}}},
            {"remarks", evaluation.remarks}};
  Json& fitness = json["limits"] = Json::object();
  for (const auto& [limit, passes, fails, is_good_enough, answer] : evaluation.fitness)
    fitness[limit.name] = {{"good_enough", is_good_enough}, {"passes", passes}, {"fails", fails}, {"answer", answer}};
  json.update(json_of(evaluation.figures));
  json["recall_interval"] =
      evaluation.recall ? Json{evaluation.recall->interval.low, evaluation.recall->interval.high} : Json();
  for (const ClassAccuracy& one : evaluation.rates) json["classes"][one.name].update(rates_json(one));
  Json& worst = json["worst_photos"] = Json::array();
  for (const auto& [name, missed, false_alarms, misnamed, wrong_pixels] : evaluation.worst) {
    worst.push_back({{"file", name},
                     {"missed", missed},
                     {"false_alarms", false_alarms},
                     {"misnamed", misnamed},
                     {"wrong_pixels", wrong_pixels}});
  }
  Json& by_min_score = json["by_min_score"] = Json::array();
  for (const Evaluation::Figures& figures : evaluation.by_min_score) by_min_score.push_back(json_of(figures));
  json["accuracy"] = evaluation.accuracy ? evaluation.accuracy->json() : Json();
  return json_text(json, 2) + "\n";
}

}  // namespace velours::evaluation
