// The handles that more than one file looks into.
#pragma once

#include <mutex>

#include "boundary.hpp"
#include "velours/velours.hpp"

namespace velours::capi {

/// A value of a host's own data type.
struct HostObject {
  static constexpr const char* type_name = "an object of the host's";

  std::shared_ptr<void> object;
};

/// The traits must outlive the arena.
inline velours_traits view_of(const Traits& traits, Arena& arena) {
  if (!traits.classes) return {nullptr, 0, traits.disjoint ? 1 : 0};
  return {arena.pointers_to(*traits.classes), traits.classes->size(), traits.disjoint ? 1 : 0};
}

/// The lot must outlive the arena.
inline velours_lot view_of(const Lot& lot, Arena& arena) {
  const auto note = [](const FailedPhoto& photo) {
    return velours_photo_note{photo.name.c_str(), photo.reason.c_str()};
  };
  return {lot.done, arena.keep(converted(lot.failed, note)), lot.failed.size()};
}

}  // namespace velours::capi

struct velours_bytes : velours::capi::Handle {
  explicit velours_bytes(std::string held) : bytes(std::move(held)) {}

  const std::string bytes;
};

struct velours_mask : velours::capi::Handle {
  explicit velours_mask(velours::Mask held);

  const velours::Mask mask;
  const velours_mask_view view;

  // COCO's forms, each made when it is first asked for.
  mutable std::mutex mutex;
  mutable std::optional<std::string> coco_string;
  mutable std::optional<std::vector<std::uint32_t>> coco_counts;
  mutable std::optional<std::vector<velours_polygon>> polygons;
  mutable velours::capi::Arena arena;
};

struct velours_photo : velours::capi::Handle {
  explicit velours_photo(const velours::Photo& held);

  const velours::Photo photo;
  const velours_photo_info info;
};

struct velours_value : velours::capi::Handle {
  explicit velours_value(velours::Value held) : value(std::move(held)) {}

  const velours::Value value;

  // Each is made when it is first asked for.
  mutable std::mutex mutex;
  mutable const void* view = nullptr;  // the C struct of the value's type
  mutable std::optional<const velours_track*> tracks;
  mutable std::optional<std::string> json;
  mutable velours::capi::Arena arena;
};

struct velours_registry : velours::capi::Handle {
  explicit velours_registry(velours::Registry held);

  /// Brings `schemas` up to date.
  void describe();

  velours::Registry registry;
  velours::capi::Arena arena;
  std::vector<velours_schema> schemas;
};

struct velours_spec : velours::capi::Handle {
  explicit velours_spec(velours::PipelineSpec held) : spec(std::move(held)) {}

  velours::PipelineSpec spec;
};

struct velours_pipeline : velours::capi::Handle {
  explicit velours_pipeline(velours::Pipeline held);

  const velours::Pipeline pipeline;
  velours::capi::Arena arena;
  std::vector<velours_output> outputs;
};

struct velours_options : velours::capi::Handle {
  explicit velours_options(velours::JobOptions held) : job(std::move(held)) {}

  velours::JobOptions job;
  velours::VideoOptions video;
  velours::WatchOptions watch;
  velours::EvaluationOptions evaluation;
  std::filesystem::path session_folder;
};

struct velours_results : velours::capi::Handle {
  explicit velours_results(velours::Results held);

  const velours::Results results;
  velours::capi::Arena arena;
  velours_results_view view{};
};

namespace velours::capi {

inline SessionOptions for_session(const velours_options* options) {
  if (options == nullptr) return {};
  const JobOptions& all = need(options, "options").job;
  return {all.device, options->session_folder, all.log, all.memory};
}

inline Registry registry_or_standard(const velours_registry* registry) {
  return registry == nullptr ? standard_registry() : need(registry, "registry").registry;
}

}  // namespace velours::capi
