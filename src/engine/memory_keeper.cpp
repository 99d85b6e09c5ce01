#include "engine/memory_keeper.hpp"

#include <fmt/format.h>

#include <charconv>
#include <thread>

#include "base/host_memory.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace velours {
namespace {

using Kind = MemoryMove::Kind;
using Clock = std::chrono::steady_clock;

/// The GPU's index, or none for the CPU.
std::optional<int> gpu_named(const std::string& device) {
  if (device == "cpu") return std::nullopt;
  if (device == "auto" || device == "cuda") return 0;
  constexpr std::string_view prefix = "cuda:";
  int index = -1;
  const char* end = device.data() + device.size();
  if (device.starts_with(prefix) && std::from_chars(device.data() + prefix.size(), end, index).ptr == end &&
      index >= 0) {
    return index;
  }
  throw Error(unknown("device", device, Names{"auto", "cpu", "cuda", "cuda:N"}));
}

std::string blame_of(const MemoryKeeper::StepState* state) { return state != nullptr ? state->step->name + ": " : ""; }

/// Going back takes some room to spare, or a session at the edge would go to and fro.
std::int64_t with_slack(std::int64_t bytes) { return bytes + bytes / 4; }

}  // namespace

MemoryKeeper::MemoryKeeper(const Pipeline& pipeline, const SessionOptions& options) : options_(options) {
  const std::optional<int> index = gpu_named(options.device);
  if (options.memory.budget_bytes.value_or(1) <= 0) throw Error("a memory budget must be more than 0");
  if (!index) return;
  try {
    gpu_ = pipeline.registry().open_gpu(*index);
    gpu_name_ = fmt::format("cuda:{}", *index);
    on_gpu_ = true;
  } catch (const GpuError& error) {
    if (options.device != "auto") throw GpuError(fmt::format("cannot use {}: {}", options.device, error.what()));
    if (dynamic_cast<const NoGpu*>(&error) == nullptr && pipeline.model_count() > 0) {
      note(Kind::to_cpu, fmt::format("cannot use the GPU: {}; working on the CPU", error.what()));
    } else if (options.log) {
      options.log(LogLevel::debug, fmt::format("working on the CPU: {}", error.what()));
    }
  }
}

MemoryKeeper::~MemoryKeeper() {
  end_photo({});
  steps.clear();  // their models still use the GPU
}

const std::string& MemoryKeeper::device() const {
  static const std::string cpu = "cpu";
  return on_gpu_ ? gpu_name_ : cpu;
}

void MemoryKeeper::begin_photo(const Photo& photo) {
  ++photo_number_;
  photo_name_ = photo.name();
  if (!gpu_ || on_gpu_ || !with_gpu_.allows(photo_number_)) return;
  try {
    if (room(true) < gpu_room_to_return_) return;
  } catch (const GpuError&) {
    return with_gpu_.fail(photo_number_);
  }
  on_gpu_ = true;
  returned_at_ = photo_number_;
  note(Kind::to_gpu, fmt::format("going back to {}", gpu_name_));
}

void MemoryKeeper::end_photo(std::span<const Photo> upcoming) {
  host_cache_.keep_only(upcoming);
  if (gpu_) gpu_->cache.keep_only(upcoming);
}

void MemoryKeeper::run(StepState* state, Inputs& inputs, const std::function<void()>& work) {
  Attempt attempt;
  for (;;) {
    Shortage shortage;
    try {
      inputs.resources.gpu = gpu_in_use();
      inputs.resources.cache = &host_cache_;
      if (state == nullptr || fit(*state, inputs)) {
        work();
        if (state != nullptr && on_gpu_ && state->latest.need.bytes > 0)
          state->latest.gpu_bytes = gpu_->memory().reserved;
        return;
      }
      shortage = {on_gpu_, true, state->latest.need.bytes};
    } catch (const OutOfGpuMemory&) {
      shortage = {on_gpu_, false, state != nullptr ? state->latest.need.bytes : 0};
    } catch (const TooLargeForRoom& error) {
      shortage = {false, true, error.needed};
    } catch (const OutOfMemory&) {
      shortage = {false, false, state != nullptr && !on_gpu_ ? state->latest.need.bytes : 0};
    } catch (const std::bad_alloc&) {
      shortage = {false, false, state != nullptr && !on_gpu_ ? state->latest.need.bytes : 0};
    } catch (const GpuError& error) {
      if (!on_gpu_ || options_.device != "auto") throw;
      leave_gpu(blame_of(state) + error.what());
      if (dynamic_cast<const WrongGpuResults*>(&error) != nullptr) gpu_room_to_return_ = INT64_MAX;
      continue;
    }
    if (relieve(state, inputs, shortage, attempt)) continue;
    if (shortage.on_gpu) throw OutOfGpuMemory(describe(shortage));
    throw OutOfMemory(describe(shortage));
  }
}

bool MemoryKeeper::fit(StepState& state, Inputs& inputs) {
  // On the CPU, work on upcoming photos gains too little to be worth a move, or even emptying a cache.
  if (!on_gpu_ && !inputs.resources.upcoming.empty()) {
    const std::int64_t wanted = 2 * need_of(state, inputs, 0).bytes;
    if (wanted > 0 && (options_.memory.frugal || state.halvings > 0 || room(false) < wanted))
      inputs.resources.upcoming = {};
  }
  if (options_.memory.frugal) {
    state.halvings = Resources::most_halvings;
    if (!on_gpu_) keep_heap_lean();
    unload_models(&state, on_gpu_);
    state.latest.need = need_of(state, inputs, state.halvings);
    std::ignore = room(on_gpu_, INT64_MAX);
    greatest_demand_ = std::max(greatest_demand_, held(on_gpu_) + state.latest.need.bytes);
    return true;
  }

  const int before = state.halvings;
  const MemoryNeed need = state.latest.need = need_of(state, inputs, before);
  if (need.bytes == 0) return true;
  const std::int64_t ample = on_gpu_ ? with_slack(need.bytes) : 2 * need.bytes;
  const std::int64_t free = room(on_gpu_, ample);
  if (!on_gpu_ && free < ample) keep_heap_lean();
  while (state.halvings > 0 && state.with_larger_batches.allows(photo_number_) &&
         with_slack(need_of(state, inputs, state.halvings - 1).bytes) <= free) {
    --state.halvings;
  }
  while (state.halvings < Resources::most_halvings && need_of(state, inputs, state.halvings).bytes > free) {
    ++state.halvings;
  }
  state.latest.need = need_of(state, inputs, state.halvings);
  if (state.halvings > before) state.with_larger_batches.fail(photo_number_);
  if (state.latest.need.batch_sizes != need.batch_sizes) {
    note(state.halvings > before ? Kind::smaller_pieces : Kind::larger_pieces,
         fmt::format("{}: {}, with {} free", state.step->name, state.latest.need.batch_sizes, bytes_text(free)));
  }
  return state.latest.need.bytes <= free;
}

bool MemoryKeeper::relieve(StepState* state, Inputs& inputs, const Shortage& shortage, Attempt& attempt) {
  const std::string blame = blame_of(state);
  if (!std::exchange(attempt.freed_caches, true) && (shortage.on_gpu || !shortage.foreseen)) {
    end_photo({});
    inputs.resources.upcoming = {};
    if (on_gpu_) gpu_->free_caches();
    std::ignore = host_room({}, INT64_MAX);
    note(Kind::free_caches,
         fmt::format("{}memory is short on {}; freeing caches", blame, shortage.on_gpu ? gpu_name_ : "the CPU"));
    return true;
  }
  if (state != nullptr && !shortage.foreseen && shrink(*state, inputs)) return true;
  // The models in the host's memory are all idle while a GPU works.
  if (unload_models(on_gpu_ == shortage.on_gpu ? state : nullptr, shortage.on_gpu)) {
    note(Kind::unload_models, blame + "unloading idle models, which load again when they are needed");
    return true;
  }
  if (!shortage.on_gpu) return false;
  if (wait_for_gpu(blame, shortage, attempt)) return true;
  if (options_.device != "auto") return false;
  leave_gpu(blame + describe(shortage));
  gpu_room_to_return_ = with_slack(shortage.needed);
  attempt = {};
  return true;
}

bool MemoryKeeper::shrink(StepState& state, Inputs& inputs) {
  state.with_larger_batches.fail(photo_number_);
  while (state.halvings < Resources::most_halvings) {
    const MemoryNeed need = need_of(state, inputs, ++state.halvings);
    if (need.batch_sizes == state.latest.need.batch_sizes) continue;
    note(Kind::smaller_pieces, fmt::format("{}: {}, after an allocation failed", state.step->name, need.batch_sizes));
    return true;
  }
  return false;
}

bool MemoryKeeper::unload_models(const StepState* except, bool from_gpu) {
  bool any = false;
  for (const StepState& state : steps) {
    if (&state == except) continue;
    any |= from_gpu ? state.body->leave_gpu() : state.step->unload && state.step->unload();
  }
  if (any && from_gpu) gpu_->free_caches();
  return any;
}

bool MemoryKeeper::wait_for_gpu(const std::string& blame, const Shortage& shortage, Attempt& attempt) {
  // Nobody else can raise a budget, and a GPU that is still full on our return has had its wait.
  if ((shortage.foreseen && budget(true) && held(true) > 0) || returned_at_ == photo_number_) return false;
  const auto limit = options_.memory.gpu_wait;
  if (!attempt.waiting_since && limit.count() > 0) {
    attempt.waiting_since = Clock::now();
    note(Kind::wait_for_gpu, fmt::format("{}waiting up to {:g} s for memory on {}", blame,
                                         std::chrono::duration<double>(limit).count(), gpu_name_));
  }
  if (!attempt.waiting_since || Clock::now() - *attempt.waiting_since >= limit) return false;
  if (options_.cancelled && options_.cancelled()) return false;
  std::this_thread::sleep_for(std::min(limit / 4, std::chrono::milliseconds(250)));
  return true;
}

void MemoryKeeper::leave_gpu(const std::string& reason) {
  end_photo({});
  for (StepState& state : steps) {
    state.body->leave_gpu();
    state.halvings = 0;
    state.with_larger_batches = {};
  }
  gpu_->free_caches();
  on_gpu_ = false;
  gpu_room_to_return_ = 0;
  with_gpu_.fail(photo_number_);
  note(Kind::to_cpu, reason + "; going on on the CPU");
}

std::optional<std::int64_t> MemoryKeeper::budget(bool on_gpu) const {
  return on_gpu == static_cast<bool>(gpu_) ? options_.memory.budget_bytes : std::nullopt;
}

std::int64_t MemoryKeeper::held(bool on_gpu) const { return on_gpu ? gpu_->memory().allocated : resident_bytes(); }

std::int64_t MemoryKeeper::room(bool on_gpu, std::int64_t wanted) const {
  if (!on_gpu) return host_room(budget(false), wanted);
  const Gpu::Memory memory = gpu_->memory();
  return budget(true).value_or(memory.reserved + memory.free) - memory.allocated;
}

MemoryNeed MemoryKeeper::need_of(const StepState& state, Inputs& inputs, int halvings) const {
  inputs.resources.halvings = halvings;
  return state.body->need(inputs);
}

std::string MemoryKeeper::describe(const Shortage& shortage) const {
  const std::string where = shortage.on_gpu ? "on " + gpu_name_ : "on the CPU";
  const std::int64_t free = shortage.on_gpu ? gpu_->memory().free : free_host_bytes();
  if (const auto limit = budget(shortage.on_gpu);
      limit && shortage.foreseen && *limit - held(shortage.on_gpu) < shortage.needed) {
    return fmt::format("it needs {} more {}, and {} of the budget of {} is free", bytes_text(shortage.needed), where,
                       bytes_text(room(shortage.on_gpu)), bytes_text(*limit));
  }
  if (shortage.on_gpu && free == 0) return fmt::format("too little memory is free {} even to start CUDA", where);
  if (shortage.needed > free)
    return fmt::format("it needs {} more {}, and {} is free", bytes_text(shortage.needed), where, bytes_text(free));
  return fmt::format("it needs more memory {} than the {} that is free", where, bytes_text(free));
}

void MemoryKeeper::note(Kind kind, const std::string& message) {
  // Batch sizes and devices change only when they must, so each change is logged.
  if (kind != Kind::smaller_pieces && kind != Kind::larger_pieces && kind != Kind::to_cpu && kind != Kind::to_gpu) {
    const auto [latest, is_new] = photo_of_note_.try_emplace(message, photo_number_);
    if (!is_new && std::exchange(latest->second, photo_number_) + 1 >= photo_number_) return;
  }
  if (options_.memory.on_move) options_.memory.on_move({kind, photo_name_, message});
  if (options_.log) options_.log(LogLevel::warning, photo_name_.empty() ? message : photo_name_ + ": " + message);
}

MemoryReport MemoryKeeper::report() const {
  MemoryReport report{held(on_gpu_) + room(on_gpu_), greatest_demand_};
  for (const StepState& state : steps) report.steps[state.step->name] = state.latest;
  return report;
}

std::int64_t MemoryKeeper::spare_host_bytes() const {
  // Until a photo has shown what the steps need, most of the room is held back for them.
  if (photo_number_ == 0) return room(false) / 8;
  std::int64_t greatest_need = 0;
  for (const StepState& state : steps) greatest_need = std::max(greatest_need, on_gpu_ ? 0 : state.latest.need.bytes);
  return room(false) - with_slack(greatest_need);
}

}  // namespace velours
