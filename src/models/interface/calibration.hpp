// What int8 needs to know of a model: the range of the values that each layer reads. docs/tuning.md has the file.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace velours::model {

struct Range {
  float low = 0;
  float high = 0;

  [[nodiscard]] Range with(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
};

struct LayerCalibration {
  double weight_norm = 0;  ///< It tells this layer from that of another model.
  Range input = {};
  std::optional<Range> residual = {};
};

/// By a layer's place among its network's convolutions and linear layers. Those that are not listed stay float32.
using NetworkCalibration = std::map<int, LayerCalibration>;

/// By a network's path in the model.
using Calibration = std::map<std::string, NetworkCalibration, std::less<>>;

constexpr const char* other_models_calibration =
    "its weights are not those that the calibration was made for; run `velours tune` again";

/// Throws Error with the reason.
Calibration read_calibration(const std::filesystem::path& file);
std::string calibration_json(const Calibration& calibration);

/// What one layer was seen to do in float32.
struct Observation {
  LayerCalibration calibration = {};
  std::size_t order = 0;  ///< How many of its model's layers had run before it.
};

/// While one exists, the layers that run on its thread and could be int8 report to it.
class Observer {
 public:
  using Model = std::map<std::pair<std::string, int>, Observation>;  ///< By network and layer.

  Observer();
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  /// May be null.
  static Observer* of_this_thread();

  std::map<std::filesystem::path, Model> models;  ///< By absolute path.

 private:
  Observer* outer_;
};

/// All but the first `part_left_out` of the layers to run. All others enlarge the errors of those.
Calibration calibrate(const Observer::Model& observed, double part_left_out);

}  // namespace velours::model
