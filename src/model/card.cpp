#include "model/card.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "velours/error.hpp"

namespace velours::model {
namespace {

template <class T>
std::optional<T> field(const nlohmann::json& card, const char* key, std::string_view expected,
                       bool (*valid)(const T&)) {
  if (!card.contains(key)) return std::nullopt;
  const auto wrong = [&] { return Error(fmt::format("\"{}\" in its {} must be {}", key, card_file_name, expected)); };
  try {
    T value = card[key].get<T>();
    if (!valid(value)) throw wrong();
    return value;
  } catch (const nlohmann::json::exception&) {
    throw wrong();
  }
}

}  // namespace

ModelCard parse_card(std::string_view json) {
  if (json.empty()) return {};
  const auto card = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!card.is_object()) throw Error(fmt::format("its {} is not a JSON object", card_file_name));

  using Names = std::vector<std::string>;
  const auto outputs = field<std::string>(card, "outputs", "logits or probabilities", [](const std::string& kind) {
    return kind == "logits" || kind == "probabilities";
  });
  return {
      .classes = field<Names>(card, "classes", "a list of names",
                              [](const Names& names) { return std::ranges::none_of(names, &std::string::empty); })
                     .value_or(Names()),
      .size = field<int>(card, "size", fmt::format("a whole number from 1 to {}", max_crop_size),
                         [](const int& size) { return size >= 1 && size <= max_crop_size; }),
      .mean = field<Rgb>(card, "mean", "three numbers", [](const Rgb&) { return true; }),
      .deviation = field<Rgb>(card, "std", "three numbers above 0",
                              [](const Rgb& deviation) { return std::ranges::min(deviation) > 0; }),
      .gives_probabilities = outputs ? std::optional(*outputs == "probabilities") : std::nullopt,
  };
}

}  // namespace velours::model
