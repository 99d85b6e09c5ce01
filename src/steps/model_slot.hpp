#pragma once

#include <bit>
#include <filesystem>
#include <mutex>
#include <optional>

#include "base/arena.hpp"
#include "base/files.hpp"
#include "base/host_memory.hpp"
#include "device/gpu/trials.hpp"
#include "engine/lost_model.hpp"
#include "engine/model_companions.hpp"
#include "models/agreement.hpp"
#include "models/footprint.hpp"
#include "models/kernel_trial.hpp"
#include "steps/precision.hpp"
#include "velours/step.hpp"

namespace velours::steps {

inline const Param card_param{
    "card", Shape::file(),
    "A JSON file that says how to run the model. By default NAME.velours.json beside it, if it is there."};

/// A step's model, loaded where it is needed. Sessions share the one in the host's memory, and each has its own copy on
/// its GPU. Either can be let go of when memory is short.
template <class Model, class GpuModel>
class ModelSlot {
 public:
  ModelSlot(Check& check, const std::filesystem::path& file, const auto& options) {
    model::ModelSource source{absolute(file)};
    if (check[card_param]) {
      source.card = std::filesystem::absolute(check[card_param].text());
    } else if (!light_stamp_of(source.usual_card()).empty()) {
      source.card = source.usual_card();
    }
    host_cache_ = std::make_shared<CacheEntry>(source, [source, options] { return Model(source, options); });
    footprint_ = on_host().footprint();
    subject_ = host_cache_->name() + " " + check[precision_param].text();
    check.own_traits().others[ModelCompanions::trait_name] = host_cache_->companions();
    check.on_short_memory([host_cache = host_cache_] { return host_cache->unload(); });
  }

  [[nodiscard]] Model on_host() const { return host_cache_->take(); }

  const GpuModel& on(Gpu& gpu) {
    if (on_gpu_) return *on_gpu_;
    model::expect_sound_kernels(gpu);
    if (gpu.trials) gpu.trials->has_passed(subject_);  // which throws if it has failed
    const Model model = on_host();
    try {
      return on_gpu_.emplace(model, gpu);
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error& error) {
      throw GpuError(error.what());  // it has run on the CPU, as a quantized model does only there
    }
  }

  /// Gives `work(model, resources)` on the session's device. Until the GPU has been seen to agree with the CPU on this
  /// model, the CPU works too, and `compare(on_gpu, on_cpu)` gives their Agreement. Throws WrongGpuResults if they
  /// differ.
  auto run(const Resources& resources, const auto& work, const auto& compare) {
    if (resources.gpu == nullptr) return work(on_host(), resources);
    auto answer = work(on(*resources.gpu), resources);
    gpu::Trials* trials = resources.gpu->trials.get();
    if (trials == nullptr || trials->has_passed(subject_)) return answer;
    // An empty answer can show a fault but cannot rule one out, so the CPU checks those ever more rarely.
    const bool is_empty = !compare(answer, answer).is_shown;
    if (is_empty && !std::has_single_bit(++empty_answers_)) return answer;
    const auto [is_shown, difference] = compare(answer, work(on_host(), Resources{.halvings = resources.halvings}));
    if (!difference.empty()) trials->fail(subject_, difference);
    if (is_shown) trials->pass(subject_);
    return answer;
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
    CacheEntry(const model::ModelSource& source, std::function<Model()> load)
        : file_(source.file), stamp_(light_stamp_of(file_)), companions_({}, source.card), load_(std::move(load)) {
      companions_ = ModelCompanions(take().file_facts().weight_files, source.card);
    }
    CacheEntry(const CacheEntry&) = delete;
    CacheEntry& operator=(const CacheEntry&) = delete;
    ~CacheEntry() { Arena::shared().trim(); }

    Model take() {
      const std::scoped_lock lock(mutex_);
      if (model_) return *model_;
      const auto expect_unchanged = [&] {
        if (light_stamp_of(file_) != stamp_ || !companions_.are_unchanged())
          throw LostModel(file_.string() + " has changed since the check, and cannot be loaded again");
      };
      expect_unchanged();
      const Model loaded = load_();
      trim_heap();  // of the file's own weights
      expect_unchanged();
      return model_.emplace(loaded);
    }

    [[nodiscard]] std::string name() const { return file_.string() + " " + stamp_ + companions_.stamp(); }
    [[nodiscard]] const ModelCompanions& companions() const { return companions_; }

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
    ModelCompanions companions_;
    std::function<Model()> load_;
    std::mutex mutex_;
    std::optional<Model> model_;
  };

  std::shared_ptr<CacheEntry> host_cache_;
  typename Model::Footprint footprint_;
  std::optional<GpuModel> on_gpu_;
  std::string subject_;  // of the GPU's trials
  std::size_t empty_answers_ = 0;
};

}  // namespace velours::steps
