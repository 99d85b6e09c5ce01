#include "base/text.hpp"
#include "quality/report/sections.hpp"

namespace velours::report {

Fields accuracy_rows(const std::vector<ClassAccuracy>& classes) {
  const auto row = [](const ClassAccuracy& one) {
    Fields bases = Fields::array();
    for (const ClassAccuracy::Rates& rates : {one.by_area, one.by_count}) {
      bases.push_back(each_of(std::array{rates.recall, rates.missed, rates.confused, rates.false_finds},
                              [](const std::optional<Rate>& rate) -> Fields {
                                return {{"value", percent(rate ? std::optional(rate->value) : std::nullopt)},
                                        {"interval", rate ? to_string(rate->interval) : ""}};
                              }));
    }
    return Fields{{"name", one.name}, {"labelled", one.labelled}, {"bases", bases}};
  };
  constexpr std::size_t most = 100;
  return first_of(classes, most, row);
}

Fields method_section(const Composition& composition) {
  const ModelErrors& errors = composition.model_errors;
  const auto model = [](const ModelUsed& one) -> Fields {
    return {{"step", one.step}, {"file", one.file}, {"checksum", one.checksum}, {"settings", one.settings}};
  };
  const auto correction = [](const Correction& one) -> Fields {
    return {{"number", one.number},
            {"photo", one.photo},
            {"what", to_string(one)},
            {"who", one.who},
            {"when", utc_text(one.when)}};
  };
  constexpr std::size_t most = 200;
  return {{"version", VELOURS_VERSION},
          {"models", each_of(composition.models, model)},
          {"cameras", first_of(composition.cameras, most, [](const Camera& one) { return one.name; })},
          {"check", to_string(errors.check)},
          {"source", errors.source},
          {"audit_files", listed(errors.audit_files)},
          {"labelled_photos", errors.labelled_photos},
          {"draws", errors.draws},
          {"mistaken_photos", errors.mistaken_photos},
          {"skipped_photos", errors.skipped_photos},
          {"relabelled_photos", errors.relabelled_photos},
          {"accuracy", accuracy_rows(errors.classes)},
          {"corrections", first_of(composition.corrections, most, correction)}};
}

}  // namespace velours::report
