// The parameters that steps with a model share with `velours tune`.
#pragma once

#include "models/interface/calibration.hpp"
#include "models/interface/card.hpp"
#include "steps/checks.hpp"
#include "velours/pipeline.hpp"

namespace velours::steps {

inline const Param precision_param{"precision", Shape::choice({"fp32", "bf16", "fp16", "int8"}),
                                   "The networks' number format. bf16 is faster where the processor or GPU has it, and "
                                   "fp16 on a GPU. int8 is for the CPU, and needs a `calibration`.",
                                   "fp32"};
inline const Param calibration_param{"calibration", Shape::file(),
                                     "For int8: the file that `velours tune` wrote for this model."};
inline const Param proposals_param{
    "proposals", Shape::integer(64, 100'000),
    "On the CPU, an R-CNN takes its best proposals so many at a time, and stops once they bring no new object. By "
    "default it takes all."};

/// Under int8, it is that of the layers which the calibration leaves out.
inline model::Precision precision_of(const Check& check) {
  const std::string& name = check[precision_param].text();
  return name == "bf16" ? model::Precision::bf16 : name == "fp16" ? model::Precision::fp16 : model::Precision::fp32;
}

/// Empty unless the precision is int8.
inline model::Calibration calibration_of(Check& check) {
  model::Calibration calibration;
  if (check[precision_param].text() != "int8") return calibration;
  if (!check.given(calibration_param)) {
    check.error(check[precision_param].where(),
                "int8 needs a calibration on your photos; `velours tune --precision int8` writes one");
  }
  load_file(check, check[calibration_param],
            [&](const std::filesystem::path& file) { calibration = model::read_calibration(file); });
  return calibration;
}

/// For the report. `settings` gain the precision, and those of `params` that were given.
inline void describe_model(Check& check, const std::filesystem::path& file, std::string settings,
                           std::vector<const Param*> params, std::optional<double> min_score = {},
                           std::string tiles = {}) {
  params.push_back(&precision_param);
  std::string size;
  for (const Param* param : params) {
    if (!check[*param]) continue;
    settings += (settings.empty() ? "" : ", ") + param->name + " " + check[*param].text();
    if (param->name == "size") size = check[*param].text();
  }
  check.own_traits().others[Pipeline::model_trait] = ModelUsed{
      check.step_name(), absolute(file), {}, min_score, std::move(settings), std::move(size), std::move(tiles)};
}

/// Among a step's own traits, `Names`: the starts of the checksums of the photos that its model has learnt.
constexpr const char* trained_on_trait = "trained_on";

/// Among a step's own traits, a `Tunable`.
constexpr const char* tunable_trait = "tunable";

struct Tunable {
  std::filesystem::path model;  ///< As an Observer knows it.
  std::size_t proposals = 0;    ///< An R-CNN's own number.
};

}  // namespace velours::steps
