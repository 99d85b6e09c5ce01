#pragma once

#include <filesystem>
#include <map>

#include "engine/gpu.hpp"

namespace velours::gpu {

/// Remembers how a GPU compared with the CPU, for one build of Velours, one card and one driver. A subject is what was
/// compared: the kernels, or a model. Outcomes are files in the cache. Where that cannot be written, each session
/// compares again.
class Trials {
 public:
  explicit Trials(const Gpu& gpu);

  /// False if the subject is yet to be compared. Throws WrongGpuResults if it has failed.
  bool has_passed(const std::string& subject);
  void pass(const std::string& subject);
  /// Throws WrongGpuResults with `difference`, which is a clause.
  [[noreturn]] void fail(const std::string& subject, const std::string& difference);
  void forget_all();

 private:
  void remember(const std::string& subject, const std::string& outcome);

  std::filesystem::path folder_;  // empty if there is no cache
  std::map<std::string, std::string> outcomes_;
};

}  // namespace velours::gpu
