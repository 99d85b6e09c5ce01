#include "model/card.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "core/limits.hpp"
#include "velours/error.hpp"

namespace velours::model {
namespace {

using Json = nlohmann::json;

/// `valid` looks at the JSON itself, as converting would round, wrap or drop what does not fit.
template <class T>
std::optional<T> field(const Json& card, const char* key, std::string_view expected, bool (*valid)(const Json&)) {
  if (!card.contains(key)) return std::nullopt;
  if (!valid(card[key])) throw Error(fmt::format("\"{}\" in its {} must be {}", key, card_file_name, expected));
  return card[key].get<T>();
}

bool is_number_within(const Json& value, double least, double most) {
  return value.is_number() && value.get<double>() >= least && value.get<double>() <= most;
}

bool is_rgb_from(const Json& value, float least) {
  return value.is_array() && value.size() == 3 && std::ranges::all_of(value, [&](const Json& channel) {
           return is_number_within(channel, least, std::numeric_limits<float>::max());
         });
}

bool is_mean(const Json& value) { return is_rgb_from(value, std::numeric_limits<float>::lowest()); }

bool is_deviation(const Json& value) { return is_rgb_from(value, std::numeric_limits<float>::min()); }

bool is_size(const Json& value) { return is_number_within(value, 1, max_crop_size) && value == value.get<int>(); }

bool is_class_list(const Json& value) {
  return value.is_array() && value.size() <= max_classes && std::ranges::all_of(value, [](const Json& name) {
           return name.is_string() && !name.get_ref<const std::string&>().empty();
         });
}

bool is_output_kind(const Json& value) { return value == "logits" || value == "probabilities"; }

}  // namespace

ModelCard parse_card(std::string_view json) {
  if (json.empty()) return {};
  const auto card = Json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!card.is_object()) throw Error(fmt::format("its {} is not a JSON object", card_file_name));

  using Names = std::vector<std::string>;
  const auto outputs = field<std::string>(card, "outputs", "logits or probabilities", is_output_kind);
  return {
      .classes = field<Names>(card, "classes", fmt::format("a list of up to {} names", max_classes), is_class_list)
                     .value_or(Names()),
      .size = field<int>(card, "size", fmt::format("a whole number from 1 to {}", max_crop_size), is_size),
      .mean = field<Rgb>(card, "mean", "three numbers", is_mean),
      .deviation = field<Rgb>(card, "std", "three numbers above 0", is_deviation),
      .gives_probabilities = outputs ? std::optional(*outputs == "probabilities") : std::nullopt,
  };
}

}  // namespace velours::model
