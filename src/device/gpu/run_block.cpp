#include "device/gpu/run_block.hpp"

namespace velours::gpu {

std::span<const Run> RunBlock::on_host() const {
  const std::scoped_lock lock(mutex_);
  if (gpu_) {
    on_host_ = download(*gpu_, on_gpu_);
    on_gpu_ = {};
    gpu_ = nullptr;
  }
  return on_host_;
}

Array<Run> RunBlock::find(const Gpu& gpu, const Mask& mask) {
  const auto* block = dynamic_cast<const RunBlock*>(mask::Remote::of(mask).store.get());
  if (block == nullptr) return {};
  const std::scoped_lock lock(block->mutex_);
  return block->gpu_.get() == &gpu ? block->on_gpu_ : Array<Run>();
}

MaskViews::MaskViews(Gpu& gpu, std::span<const Mask> masks) : views_(masks.size()) {
  std::vector<Run> missing;
  std::vector<std::size_t> whose;
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (const Array<Run> block = RunBlock::find(gpu, masks[i]); block.size() > 0) {
      const mask::Remote& place = mask::Remote::of(masks[i]);
      views_[i] = {blocks_.emplace_back(block).data() + place.first, static_cast<std::int64_t>(place.count)};
    } else {
      missing.insert(missing.end(), masks[i].runs().begin(), masks[i].runs().end());
      whose.push_back(i);
    }
  }
  const Run* next = blocks_.emplace_back(upload(gpu, missing)).data();
  for (const std::size_t i : whose) {
    views_[i] = {next, std::ssize(masks[i].runs())};
    next += views_[i].count;
  }
}

}  // namespace velours::gpu
