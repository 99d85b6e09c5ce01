#include "models/interface/calibration.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "base/files.hpp"
#include "base/json.hpp"
#include "velours/error.hpp"

namespace velours::model {
namespace {

constexpr int format_version = 1;
constexpr std::size_t max_file_bytes = 4 << 20;
/// Beyond these, the scale of a byte or its inverse would leave the range of float32.
constexpr double narrowest = 1e-20;
constexpr double widest = 1e20;

thread_local Observer* observer = nullptr;

bool is_usable(double low, double high) {
  return low <= 0 && high >= 0 && high - low > narrowest && high - low < widest;
}

Range read_range(const nlohmann::json& json) {
  const auto [low, high] = json.get<std::pair<double, double>>();
  if (!is_usable(low, high)) throw Error(fmt::format("it has the range {} to {}; run `velours tune` again", low, high));
  return {static_cast<float>(low), static_cast<float>(high)};
}

}  // namespace

Calibration read_calibration(const std::filesystem::path& file) {
  const std::string bytes = read_file(file, max_file_bytes);
  try {
    const auto json = nlohmann::json::parse(as_text(bytes));
    if (const int version = json.at("calibration").get<int>(); version != format_version)
      throw Error(fmt::format("it is a calibration of version {}, and this release reads {}", version, format_version));
    Calibration calibration;
    for (const auto& layer : json.at("layers")) {
      calibration[layer.at("network").get<std::string>()][layer.at("layer").get<int>()] = {
          layer.at("weight_norm").get<double>(), read_range(layer.at("input")),
          layer.contains("residual") ? std::optional(read_range(layer.at("residual"))) : std::nullopt};
    }
    return calibration;
  } catch (const nlohmann::json::exception&) {
    throw Error("it is not a calibration as `velours tune` writes one");
  }
}

std::string calibration_json(const Calibration& calibration) {
  std::vector<std::string> lines;
  for (const auto& [network, layers] : calibration) {
    for (const auto& [number, layer] : layers) {
      Json line{{"network", network},
                {"layer", number},
                {"weight_norm", layer.weight_norm},
                {"input", {layer.input.low, layer.input.high}}};
      if (layer.residual) line["residual"] = {layer.residual->low, layer.residual->high};
      lines.push_back(json_text(line));
    }
  }
  return fmt::format("{{\"calibration\": {}, \"layers\": [\n{}\n]}}\n", format_version, fmt::join(lines, ",\n"));
}

Observer::Observer() : outer_(std::exchange(observer, this)) {}

Observer::~Observer() { observer = outer_; }

Observer* Observer::of_this_thread() { return observer; }

Calibration calibrate(const Observer::Model& observed, double part_left_out) {
  std::vector<const Observer::Model::value_type*> layers;
  for (const auto& entry : observed) {
    const auto& [weight_norm, input, residual] = entry.second.calibration;
    if (is_usable(input.low, input.high) && (!residual || is_usable(residual->low, residual->high)))
      layers.push_back(&entry);
  }
  std::ranges::sort(layers, std::greater(), [](const auto* entry) { return entry->second.order; });
  layers.resize(layers.size() - std::lround(part_left_out * static_cast<double>(layers.size())));
  Calibration calibration;
  for (const auto* entry : layers) calibration[entry->first.first][entry->first.second] = entry->second.calibration;
  return calibration;
}

}  // namespace velours::model
