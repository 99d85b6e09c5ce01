#pragma once

#include <utility>

#include "velours/output_folder.hpp"

namespace velours::steps {

/// A file that a summary writes whole each time that it is finished.
class SummaryFile {
 public:
  /// Opens it at once, so that a name which cannot be had stops a job before its first photo. `folder` may be null.
  void begin(OutputFolder* folder, std::string name) {
    folder_ = folder;
    name_ = std::move(name);
    if (folder != nullptr) file_ = folder->open(name_);
  }

  /// False without a folder.
  explicit operator bool() const { return folder_ != nullptr; }

  /// To fill and commit.
  std::shared_ptr<OutputFolder::File> take() { return file_ ? std::exchange(file_, nullptr) : folder_->open(name_); }

 private:
  OutputFolder* folder_ = nullptr;
  std::string name_;
  std::shared_ptr<OutputFolder::File> file_;
};

}  // namespace velours::steps
