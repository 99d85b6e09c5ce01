#include "device/gpu/trials.hpp"

#include <fmt/format.h>

#include <fstream>

#include "base/cache_folder.hpp"
#include "base/files.hpp"
#include "base/loaded_file.hpp"

namespace velours::gpu {
namespace {

constexpr std::string_view passed = "passed";

std::string file_name_for(const std::string& text) { return fmt::format("{:016x}", std::hash<std::string>()(text)); }

[[noreturn]] void refuse(const std::string& difference) {
  throw WrongGpuResults(
      fmt::format("the GPU gave other results than the CPU ({}), and `velours doctor` tries it again", difference));
}

}  // namespace

Trials::Trials(const Gpu& gpu) {
  const std::string build = light_stamp_of(file_holding(&file_name_for));
  const std::string name = file_name_for(fmt::format("{} {} {}", VELOURS_VERSION, build, gpu.identity().fingerprint));
  try {
    folder_ = cache_folder() / "gpus" / name;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): outcomes then last as long as the session
  }
}

bool Trials::has_passed(const std::string& subject) {
  const auto [known, is_new] = outcomes_.try_emplace(subject);
  std::string& outcome = known->second;
  if (is_new && !folder_.empty()) std::getline(std::ifstream(folder_ / file_name_for(subject)), outcome);
  if (!outcome.empty() && outcome != passed) refuse(outcome);
  return outcome == passed;
}

void Trials::pass(const std::string& subject) { remember(subject, std::string(passed)); }

void Trials::fail(const std::string& subject, const std::string& difference) {
  remember(subject, difference);
  refuse(difference);
}

void Trials::forget_all() {
  outcomes_.clear();
  if (!folder_.empty()) remove_all(folder_);
}

void Trials::remember(const std::string& subject, const std::string& outcome) {
  outcomes_[subject] = outcome;
  if (folder_.empty()) return;
  std::error_code is_read_only;
  create_directories(folder_, is_read_only);
  std::ofstream(folder_ / file_name_for(subject)) << outcome << '\n';
}

}  // namespace velours::gpu
