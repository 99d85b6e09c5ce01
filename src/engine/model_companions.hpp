#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace velours {

/// A model's card and weights, where those are files of their own. A job's results and a measured accuracy depend on
/// them.
class ModelCompanions {
 public:
  /// Among a step's own traits.
  static constexpr const char* trait_name = "model_companions";
  using Checksum = std::function<std::string(const std::filesystem::path&)>;

  ModelCompanions() = default;
  /// `card` may be empty.
  ModelCompanions(std::vector<std::filesystem::path> weights, const std::filesystem::path& card)
      : files_(std::move(weights)) {
    if (!card.empty()) files_.push_back(card);
    stamp_ = checksums(light_stamp_of);
  }

  [[nodiscard]] const std::string& stamp() const { return stamp_; }
  [[nodiscard]] bool are_unchanged() const { return stamp_ == checksums(light_stamp_of); }

  /// To follow the model's own checksum, which stays the same when only these change.
  [[nodiscard]] std::string checksums(const Checksum& checksum_of) const {
    std::string joined;
    for (const std::filesystem::path& file : files_) joined += "+" + checksum_of(file);
    return joined;
  }

 private:
  std::vector<std::filesystem::path> files_;
  std::string stamp_;
};

}  // namespace velours
