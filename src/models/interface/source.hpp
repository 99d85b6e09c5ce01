#pragma once

#include <filesystem>
#include <vector>

namespace velours::model {

struct ModelSource {
  std::filesystem::path file;
  std::filesystem::path card = {};  ///< Empty if the model has none outside it.

  /// Where its card is looked for.
  [[nodiscard]] std::filesystem::path usual_card() const {
    return std::filesystem::path(file).replace_extension(".velours.json");
  }
};

/// What depends on a model's format, and not on its network.
struct FileFacts {
  std::vector<std::filesystem::path> weight_files = {};  ///< Beside the model.
  bool can_be_tuned = false;
};

}  // namespace velours::model
