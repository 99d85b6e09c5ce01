#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "velours/export.hpp"

namespace velours {

/// Where steps write. A file appears whole or not at all. Names are relative, and may not leave the folder.
class VELOURS_API OutputFolder {
 public:
  /// Marks each sub-folder that steps write into, so that a search for photos passes over it.
  static constexpr const char* marker_name = ".velours-output";

  /// A file written in parts. It takes its name at `commit`, and leaves no trace without it.
  class File {
   public:
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    void append(std::string_view bytes);
    void commit(std::string_view last_bytes = {});
    /// A copy takes the name, and this file goes on without `last_bytes`.
    void commit_copy(std::string_view last_bytes);

   private:
    friend OutputFolder;
    explicit File(std::filesystem::path target, bool is_copy = false);
    [[noreturn]] void fail() const;

    std::filesystem::path target_;
    std::filesystem::path partial_;
    std::FILE* stream_ = nullptr;
  };

  /// What a job's runs tell each other, so that nothing such as a mail goes out twice. Keys start with a step's name.
  class Notes {
   public:
    virtual ~Notes() = default;
    /// Empty if there is none.
    [[nodiscard]] virtual std::string recall(const std::string& key) const = 0;
    /// It is on the disk on return.
    virtual void remember(const std::string& key, const std::string& value) = 0;
  };

  /// Null outside a job.
  Notes* notes = nullptr;

  /// Creates the folder. It refuses to write over the files in `inputs`, or into a sub-folder that holds others' files.
  explicit OutputFolder(const std::filesystem::path& path, const std::vector<std::filesystem::path>& inputs = {});

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  std::shared_ptr<File> open(const std::string& name);
  void write(const std::string& name, std::string_view bytes);
  /// Counts a file from an earlier run as written by this one. False if it is not there.
  bool keep(const std::string& name);
  /// Whether a canonical path lies in a sub-folder that steps write into.
  [[nodiscard]] bool is_step_output(const std::filesystem::path& file) const;
  /// Removes a file, and the folders that this leaves empty.
  void remove(const std::string& name);

  /// `listener` hears of each name that is kept or is about to be written, and may refuse it by throwing.
  void on_claim(std::function<void(const std::string&)> listener) { on_claim_ = std::move(listener); }

 private:
  [[nodiscard]] std::filesystem::path locate(const std::string& name) const;
  static void mark(const std::filesystem::path& sub_folder);
  std::filesystem::path claim(const std::string& name);

  std::filesystem::path path_;
  std::set<std::filesystem::path> inputs_;
  std::function<void(const std::string&)> on_claim_;
};

}  // namespace velours
