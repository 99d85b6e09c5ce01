#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace velours::model {

enum class Precision { fp32, bf16, fp16 };

using Rgb = std::array<float, 3>;

/// What a model says of itself, in an extra file `velours.json`. Every part is optional.
struct ModelCard {
  std::vector<std::string> classes;
  std::optional<int> size;
  std::optional<Rgb> mean;
  std::optional<Rgb> deviation;
  std::optional<bool> gives_probabilities;
};

constexpr const char* card_file_name = "velours.json";
constexpr int max_crop_size = 4096;

/// Throws Error if the card is malformed. No text is an empty card.
ModelCard parse_card(std::string_view json);

}  // namespace velours::model
