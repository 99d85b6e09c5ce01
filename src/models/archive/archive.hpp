// Tells a model file's format by its contents, and reads those that are zip archives.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace caffe2::serialize {
class PyTorchStreamReader;
}

namespace velours::model {

enum class Format { torchscript, onnx, aoti_package, rcnn_bundle };

constexpr const char* rcnn_settings_name = "extra/rcnn.json";

/// Verifies an archive's checksums too, which LibTorch does not. Throws Error with what any other file is instead.
Format sound_format_of(const std::filesystem::path& file);

/// Records are named without the archive's one top folder.
class Archive {
 public:
  explicit Archive(const std::filesystem::path& file);

  [[nodiscard]] std::vector<std::string> names() const;
  /// Empty if there is no such record.
  [[nodiscard]] std::string read(const std::string& name) const;

 private:
  std::shared_ptr<caffe2::serialize::PyTorchStreamReader> reader_;
};

}  // namespace velours::model
