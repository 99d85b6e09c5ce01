#pragma once

#include <filesystem>
#include <mutex>
#include <optional>

#include "base/arena.hpp"
#include "base/files.hpp"
#include "base/host_memory.hpp"
#include "engine/lost_model.hpp"
#include "models/footprint.hpp"
#include "velours/step.hpp"

namespace velours::steps {

/// A step's model, loaded where it is needed. Sessions share the one in the host's memory, and each has its own copy on
/// its GPU. Either can be let go of when memory is short.
template <class Model, class GpuModel>
class ModelSlot {
 public:
  ModelSlot(Check& check, const std::filesystem::path& file, std::function<Model()> load)
      : host_cache_(std::make_shared<CacheEntry>(file, std::move(load))), footprint_(on_host().footprint()) {
    check.on_short_memory([host_cache = host_cache_] { return host_cache->unload(); });
  }

  [[nodiscard]] Model on_host() const { return host_cache_->take(); }

  const GpuModel& on(Gpu& gpu) {
    if (on_gpu_) return *on_gpu_;
    const Model model = on_host();
    try {
      return on_gpu_.emplace(model, gpu);
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error& error) {
      throw GpuError(error.what());  // it has run on the CPU, as a quantized model does only there
    }
  }

  bool leave_gpu() { return std::exchange(on_gpu_, std::nullopt).has_value(); }

  [[nodiscard]] const typename Model::Footprint& footprint() const { return footprint_; }

  /// What it takes to work with tensors of so many bytes, the loading included.
  [[nodiscard]] std::int64_t need(const Resources& resources, std::int64_t tensor_bytes) const {
    const std::int64_t weights = footprint_.weight_bytes;
    if (resources.gpu != nullptr) return model::with_overhead(tensor_bytes) + (on_gpu_ ? 0 : weights);
    tensor_bytes += model::bytes_for_many_threads();
    // Loading holds the file's weights beside the frozen ones.
    return host_cache_->is_loaded() ? model::with_overhead(tensor_bytes)
                                    : weights + model::with_overhead(std::max(tensor_bytes, weights));
  }

 private:
  class CacheEntry {
   public:
    CacheEntry(const std::filesystem::path& file, std::function<Model()> load)
        : file_(std::filesystem::absolute(file)), stamp_(light_stamp_of(file_)), load_(std::move(load)) {}
    CacheEntry(const CacheEntry&) = delete;
    CacheEntry& operator=(const CacheEntry&) = delete;
    ~CacheEntry() { Arena::shared().trim(); }

    Model take() {
      const std::scoped_lock lock(mutex_);
      if (model_) return *model_;
      const auto expect_unchanged = [&] {
        if (light_stamp_of(file_) != stamp_)
          throw LostModel(file_.string() + " has changed since the check, and cannot be loaded again");
      };
      expect_unchanged();
      const Model loaded = load_();
      trim_heap();  // of the file's own weights
      expect_unchanged();
      return model_.emplace(loaded);
    }

    [[nodiscard]] bool is_loaded() {
      const std::scoped_lock lock(mutex_);
      return model_.has_value();
    }

    bool unload() {
      const std::scoped_lock lock(mutex_);
      return std::exchange(model_, std::nullopt).has_value();
    }

   private:
    std::filesystem::path file_;
    std::string stamp_;
    std::function<Model()> load_;
    std::mutex mutex_;
    std::optional<Model> model_;
  };

  std::shared_ptr<CacheEntry> host_cache_;
  typename Model::Footprint footprint_;
  std::optional<GpuModel> on_gpu_;
};

}  // namespace velours::steps
