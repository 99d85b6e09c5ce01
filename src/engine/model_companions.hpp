#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace velours {

/// The files beside a step's model that are part of it, though no parameter names them. A job's results depend on them.
class ModelCompanions {
 public:
  /// Among a step's own traits.
  static constexpr const char* trait_name = "model_companions";
  using Checksum = std::function<std::string(const std::filesystem::path&)>;

  ModelCompanions() = default;
  /// `card` may be empty.
  ModelCompanions(std::vector<std::filesystem::path> weights, std::filesystem::path card)
      : weights_(std::move(weights)), card_(std::move(card)), stamp_(present_stamp()) {}

  [[nodiscard]] const std::filesystem::path& card() const { return card_; }
  [[nodiscard]] const std::string& stamp() const { return stamp_; }
  [[nodiscard]] bool are_unchanged() const { return stamp_ == present_stamp(); }

  /// To follow the model's own checksum, which stays the same when only such weights are trained anew.
  [[nodiscard]] std::string checksums_of_weights(const Checksum& checksum_of) const {
    std::string checksums;
    for (const std::filesystem::path& file : weights_) checksums += "+" + checksum_of(file);
    return checksums;
  }

 private:
  [[nodiscard]] std::string present_stamp() const {
    return light_stamp_of(card_) + checksums_of_weights(light_stamp_of);
  }

  std::vector<std::filesystem::path> weights_;
  std::filesystem::path card_;
  std::string stamp_;
};

}  // namespace velours
