#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "velours/pipeline_spec.hpp"
#include "velours/registry.hpp"

namespace velours {

struct CheckedStep : StepPlan {
  const Step* type = nullptr;  ///< In the pipeline's registry.
  BodyFactory make_body;
};

/// A checked, immutable graph of steps, whose models have each run once. Copies share it, and any number of sessions
/// may use it at the same time.
class VELOURS_API Pipeline {
 public:
  static constexpr std::size_t max_steps = 1000;
  /// Among a step's own traits, an `int` that states the photos' bit depth, as for Photo::with_bit_depth.
  static constexpr const char* bit_depth_trait = "bit_depth";
  /// Among a step's own traits, the ModelUsed of a step that runs one, with the file's whole path.
  static constexpr const char* model_trait = "model";

  /// Throws InvalidPipeline with every mistake. Where the models do not all fit in the host's memory, or in the budget,
  /// it checks one after another, and they load again when they are needed. Throws OutOfMemory if one alone does not.
  Pipeline(const PipelineSpec& spec, Registry registry, std::optional<std::int64_t> budget_bytes = std::nullopt);

  /// Each step comes after those that feed it. The order in the spec plays no part.
  [[nodiscard]] std::span<const CheckedStep> steps() const { return graph_->steps; }
  /// As it was written.
  [[nodiscard]] const PipelineSpec& spec() const { return graph_->spec; }
  [[nodiscard]] const Registry& registry() const { return graph_->registry; }
  /// The pipeline file and every file that a parameter names.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return graph_->files; }
  /// False for one of those whose size or date is no longer what the check saw.
  [[nodiscard]] bool is_as_checked(const std::filesystem::path& file) const;
  /// Such as that a model came from the cache, as its store is down. Each session logs them.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return graph_->warnings; }
  /// What a step states for 16-bit photos, or 0.
  [[nodiscard]] int bit_depth() const { return graph_->bit_depth; }
  /// How many steps can unload a model.
  [[nodiscard]] std::size_t model_count() const;

  /// The whole process's resident memory during the check.
  struct Loading {
    std::int64_t peak_bytes = 0;
    std::int64_t least_bytes = 0;  ///< With one model loaded at a time.
  };
  [[nodiscard]] const Loading& loading() const { return graph_->loading; }

 private:
  struct Graph {
    PipelineSpec spec;
    Registry registry;
    std::vector<CheckedStep> steps;
    std::vector<std::filesystem::path> files;
    std::map<std::filesystem::path, std::string> stamps;
    std::vector<std::string> warnings;
    Loading loading;
    int bit_depth = 0;
  };

  std::shared_ptr<const Graph> graph_;
};

}  // namespace velours
