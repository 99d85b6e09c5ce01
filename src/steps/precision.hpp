#pragma once

#include "models/interface/card.hpp"
#include "velours/check.hpp"

namespace velours::steps {

inline const Param precision_param{
    "precision", Shape::choice({"fp32", "bf16", "fp16"}),
    "The networks' number format. The short ones are faster only where the processor or GPU has them.", "fp32"};

inline model::Precision precision_of(const Check& check) {
  const std::string& name = check[precision_param].text();
  return name == "bf16" ? model::Precision::bf16 : name == "fp16" ? model::Precision::fp16 : model::Precision::fp32;
}

}  // namespace velours::steps
