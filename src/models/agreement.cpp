#include "models/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/boxes.hpp"

namespace velours::model {
namespace {

struct Bounds {
  float score;
  float iou;
  /// The part of the objects that may differ, as where NMS picks the other of two boxes with nearly one score.
  double strays;
};

constexpr Bounds bounds_for(bool is_exact) { return is_exact ? Bounds{0.01F, 0.9F, 0.1} : Bounds{0.2F, 0.5F, 0.5}; }

bool are_twins(const Detection& a, const Detection& b, Bounds bounds) {
  if (a.label != b.label || std::abs(a.score - b.score) > bounds.score || box_iou(a.box, b.box) < bounds.iou)
    return false;
  // A pixel or two would decide the IoU of a tiny mask.
  constexpr std::int64_t tiny = 64;
  if (std::max(a.mask.area(), b.mask.area()) < tiny) return true;
  return iou(a.mask, b.mask) >= bounds.iou;
}

}  // namespace

Agreement compare(const Detections& on_gpu, const Detections& on_cpu, float min_score, bool is_exact) {
  const Bounds bounds = bounds_for(is_exact);
  int matched = 0;
  int strays = 0;
  for (const auto& [own, other] : {std::tie(on_gpu, on_cpu), std::tie(on_cpu, on_gpu)}) {
    // Rounding may take an object that only just made it below the other side's cut.
    const float cut = other.capped && !other.objects.empty() ? other.objects.back().score : min_score;
    for (const Detection& object : own.objects) {
      const auto is_twin = [&](const Detection& one) { return are_twins(object, one, bounds); };
      if (std::ranges::any_of(other.objects, is_twin)) {
        ++matched;
      } else if (!(object.score <= cut + bounds.score)) {
        ++strays;
      }
    }
  }
  if (strays <= bounds.strays * (matched + strays)) return {matched > 0};
  return {true, fmt::format("objects on the GPU: {}, on the CPU: {}, on both: {}", on_gpu.objects.size(),
                            on_cpu.objects.size(), matched / 2)};
}

Agreement compare(const std::vector<Prediction>& on_gpu, const std::vector<Prediction>& on_cpu, bool is_exact) {
  for (std::size_t crop = 0; crop < on_cpu.size(); ++crop) {
    for (std::size_t label = 0; label < on_cpu[crop].probabilities.size(); ++label) {
      const float found = on_gpu.at(crop).probabilities.at(label);
      const float expected = on_cpu[crop].probabilities[label];
      if (std::abs(found - expected) > bounds_for(is_exact).score)
        return {true, fmt::format("a probability of {:.3f} for {:.3f}", found, expected)};
    }
  }
  return {!on_cpu.empty()};
}

}  // namespace velours::model
