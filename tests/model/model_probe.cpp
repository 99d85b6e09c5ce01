// model_probe PIPELINE PHOTO: prints, as JSON, the crops and labels that no step writes to a file.
#include <nlohmann/json.hpp>

#include <iostream>

#include "velours/velours.hpp"

int main(int count, char** words) try {
  using namespace velours;
  if (count != 3) throw Error("usage: model_probe PIPELINE PHOTO");
  Session session({read_pipeline(words[1]), standard_registry()});
  nlohmann::json steps{{"device", session.device()}};
  for (const auto& [source, value] : session.process(open_photo(words[2])).values) {
    nlohmann::json& items = steps[source.step] = nlohmann::json::array();
    if (value.type() == Crops::type_name) {
      for (const Crop& crop : value.get<Crops>().items) {
        items.push_back({crop.rect.x0, crop.rect.y0, crop.rect.x1, crop.rect.y1});
      }
    } else if (value.type() == Labels::type_name) {
      for (const Label& label : value.get<Labels>().items) {
        items.push_back({{"probabilities", label.probabilities}, {"descriptor", label.descriptor}});
      }
    }
  }
  std::cout << steps << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
