#include "velours/output_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/text.hpp"
#include "base/write_failure.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

namespace fs = std::filesystem;

fs::path partial_of(const fs::path& file, bool is_copy = false) {
  return file.parent_path() / ("." + file.filename().string() + (is_copy ? ".copy.part" : ".part"));
}

[[noreturn]] void cannot_write(const fs::path& path, int error_number) {
  throw Error(fmt::format("{}: cannot write: {}", path.string(), write_failure(error_number)));
}

}  // namespace

OutputFolder::File::File(fs::path target, bool is_copy)
    : target_(std::move(target)), partial_(partial_of(target_, is_copy)) {
  std::error_code error;
  fs::create_directories(target_.parent_path(), error);
  if (error) cannot_write(target_, error.value());
  stream_ = std::fopen(partial_.c_str(), "wbe");
  if (stream_ == nullptr) fail();
}

OutputFolder::File::~File() {
  if (stream_ == nullptr) return;
  std::fclose(stream_);
  std::remove(partial_.c_str());
}

void OutputFolder::File::append(std::string_view bytes) {
  if (stream_ == nullptr) throw Error(target_.string() + ": the file is already committed");
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFolder::File::commit(std::string_view last_bytes) {
  append(last_bytes);
  // A caller may have gone on after a failed write, and the disk may have room again.
  if (std::ferror(stream_) != 0) throw Error(target_.string() + ": a part of the file could not be written");
  if (std::fflush(stream_) != 0 || fdatasync(fileno(stream_)) != 0) fail();
  if (std::rename(partial_.c_str(), target_.c_str()) != 0) fail();
  std::fclose(std::exchange(stream_, nullptr));
}

void OutputFolder::File::commit_copy(std::string_view last_bytes) {
  append({});
  if (std::fflush(stream_) != 0 || std::ferror(stream_) != 0) fail();
  File copy(target_, /*is_copy=*/true);
  std::error_code error;
  fs::copy_file(partial_, copy.partial_, fs::copy_options::overwrite_existing, error);
  if (error) cannot_write(target_, error.value());
  if (std::fseek(copy.stream_, 0, SEEK_END) != 0) fail();
  copy.commit(last_bytes);
}

void OutputFolder::File::fail() const { cannot_write(target_, errno); }

OutputFolder::OutputFolder(const fs::path& path, const std::vector<fs::path>& inputs) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) path_ = fs::canonical(path, error);
  if (error) throw Error(fmt::format("{}: cannot create the folder: {}", path.string(), write_failure(error.value())));
  for (const fs::path& input : inputs) inputs_.insert(fs::weakly_canonical(input, error));
}

std::shared_ptr<OutputFolder::File> OutputFolder::open(const std::string& name) {
  return std::shared_ptr<File>(new File(claim(name)));
}

void OutputFolder::write(const std::string& name, std::string_view bytes) { File(claim(name)).commit(bytes); }

bool OutputFolder::keep(const std::string& name) {
  std::error_code counts_as_absent;
  if (!fs::is_regular_file(locate(name), counts_as_absent)) return false;
  claim(name);
  return true;
}

bool OutputFolder::is_step_output(const fs::path& file) const {
  const auto [outer, inner] = std::ranges::mismatch(path_, file);
  std::error_code counts_as_absent;
  return outer == path_.end() && inner != file.end() && fs::exists(path_ / *inner / marker_name, counts_as_absent);
}

void OutputFolder::remove(const std::string& name) {
  const fs::path file = locate(name);
  if (inputs_.contains(file)) return;
  unlink(file.c_str());
  unlink(partial_of(file).c_str());
  for (fs::path folder = file.parent_path(); folder != path_; folder = folder.parent_path()) {
    // Asking a large folder for its entries after each file would take longer than removing them.
    if (rmdir(folder.c_str()) == 0 || errno == ENOENT) continue;
    std::error_code stays;
    if (!fs::exists(folder / marker_name, stays)) return;
    const auto is_marker = [](const fs::directory_entry& entry) { return entry.path().filename() == marker_name; };
    if (!std::ranges::all_of(fs::directory_iterator(folder, stays), is_marker)) return;
    unlink((folder / marker_name).c_str());
    rmdir(folder.c_str());
  }
}

void OutputFolder::mark(const fs::path& sub_folder) {
  const fs::path marker = sub_folder / marker_name;
  std::error_code error;
  if (fs::exists(marker, error)) return;
  fs::create_directory(sub_folder, error);
  if (error) cannot_write(sub_folder, error.value());
  if (!fs::is_empty(sub_folder, error) && !error) {
    throw Error(sub_folder.string() +
                ": this holds files that Velours did not write; move them, rename the step, or choose another folder");
  }
  if (!std::ofstream(marker)) cannot_write(sub_folder, errno);
}

fs::path OutputFolder::claim(const std::string& name) {
  fs::path file = locate(name);
  if (inputs_.contains(file)) {
    throw Error(file.string() +
                ": the pipeline reads this file and would write over it; rename the step that writes "
                "it, or choose another folder");
  }
  if (const auto slash = name.find('/'); slash != std::string::npos) mark(path_ / name.substr(0, slash));
  if (on_claim_) on_claim_(name);
  return file;
}

fs::path OutputFolder::locate(const std::string& name) const {
  const auto leaves = [](std::string_view part) { return part.empty() || part == "." || part == ".."; };
  if (std::ranges::any_of(split(name, '/'), leaves)) throw Error(in_quotes(name) + " is not a name inside the folder");
  return path_ / name;
}

}  // namespace velours
