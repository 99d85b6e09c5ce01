// Where, and in what batch sizes, a session's steps work.
#pragma once

#include <map>
#include <vector>

#include "base/backoff.hpp"
#include "engine/gpu.hpp"
#include "velours/session.hpp"

namespace velours {

/// Runs each per-photo step within the memory of its device. If the step expects to need more than is free, or an
/// allocation fails, it makes room by the moves of docs/memory.md, cheapest first, and undoes them when memory returns.
class MemoryKeeper {
 public:
  /// The keeper's view of one per-photo step.
  struct StepState {
    const CheckedStep* step = nullptr;
    std::unique_ptr<PhotoStep> body;
    int halvings = 0;
    Backoff with_larger_batches = {};
    MemoryReport::Step latest = {};
  };

  /// Throws GpuError if the options name a GPU that is not there.
  MemoryKeeper(const Pipeline& pipeline, const SessionOptions& options);
  MemoryKeeper(const MemoryKeeper&) = delete;
  MemoryKeeper& operator=(const MemoryKeeper&) = delete;
  ~MemoryKeeper();

  std::vector<StepState> steps;

  /// Goes back to the GPU if it is time to.
  void begin_photo(const Photo& photo);
  /// Drops all that is held for other photos than these.
  void end_photo(std::span<const Photo> upcoming);

  /// Calls `work` with `inputs.resources` filled in, until it succeeds. `state` is null for decoding, and `inputs` has
  /// no values while a step opens. Throws OutOfMemory, with what is needed and what is free, when no move is left.
  void run(StepState* state, Inputs& inputs, const std::function<void()>& work);

  [[nodiscard]] const std::string& device() const;
  [[nodiscard]] MemoryReport report() const;
  [[nodiscard]] std::optional<std::int64_t> budget(bool on_gpu) const;
  [[nodiscard]] std::int64_t spare_host_bytes() const;
  /// False if none was loaded.
  bool unload_models(const StepState* except, bool from_gpu);

 private:
  /// Why a step could not run.
  struct Shortage {
    bool on_gpu = false;
    bool foreseen = false;
    std::int64_t needed = 0;
  };

  /// The moves that one step has used up on one photo.
  struct Attempt {
    bool freed_caches = false;
    std::optional<std::chrono::steady_clock::time_point> waiting_since = {};
  };

  [[nodiscard]] Gpu* gpu_in_use() const { return on_gpu_ ? gpu_.get() : nullptr; }
  [[nodiscard]] std::int64_t held(bool on_gpu) const;
  [[nodiscard]] std::int64_t room(bool on_gpu, std::int64_t wanted = 0) const;
  [[nodiscard]] MemoryNeed need_of(const StepState& state, Inputs& inputs, int halvings) const;
  [[nodiscard]] std::string describe(const Shortage& shortage) const;

  /// Chooses the largest batch size that fits. False if even the smallest does not.
  bool fit(StepState& state, Inputs& inputs);
  bool relieve(StepState* state, Inputs& inputs, const Shortage& shortage, Attempt& attempt);
  bool shrink(StepState& state, Inputs& inputs);
  bool wait_for_gpu(const std::string& blame, const Shortage& shortage, Attempt& attempt);
  void leave_gpu(const std::string& reason);
  /// Tells of a move, unless it is one that was also made for the photo before.
  void note(MemoryMove::Kind kind, const std::string& message);

  SessionOptions options_;
  std::shared_ptr<Gpu> gpu_;  // null in a session for the CPU
  std::string gpu_name_;
  bool on_gpu_ = false;
  PhotoCache host_cache_;

  std::size_t photo_number_ = 0;
  std::string photo_name_;
  std::int64_t greatest_demand_ = 0;
  Backoff with_gpu_;
  std::int64_t gpu_room_to_return_ = 0;
  std::size_t returned_at_ = SIZE_MAX;
  std::map<std::string, std::size_t> photo_of_note_;
};

}  // namespace velours
