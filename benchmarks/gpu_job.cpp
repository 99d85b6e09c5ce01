// gpu_job FOLDER cuda|cpu ROUNDS: Velours' side of gpu_job.py. It prints results and seconds as JSON.
#include <nlohmann/json.hpp>

#include <chrono>
#include <iostream>

#include "device/gpu/array.hpp"
#include "device/gpu/masks.hpp"
#include "gpu/emulated_gpu.hpp"
#include "support/ppm.hpp"
#include "velours/velours.hpp"

namespace velours {
namespace {

using Json = nlohmann::ordered_json;

/// Each kind of work ends by reading from the GPU. The first round warms up.
std::vector<double> seconds(const std::function<void()>& work, int rounds) {
  work();
  std::vector<double> times(rounds);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return times;
}

void time_mask_stage(Gpu& gpu, const std::filesystem::path& folder, int rounds, Json& out) {
  const Json given = Json::parse(std::ifstream(folder / "masks.json"));
  const auto grids = gpu::upload(gpu, given["grids"].get<std::vector<float>>());
  std::vector<Box> boxes;
  for (const Json& box : given["boxes"]) boxes.push_back({box[0], box[1], box[2], box[3]});
  std::vector<std::string> strings(boxes.size());
  const auto paste = [&] {
    std::ranges::transform(gpu::paste_masks(gpu, grids.data(), {28, 28}, boxes, {3840, 2160}), strings.begin(),
                           to_coco_string);
  };
  out["mask_stage"] = seconds(paste, rounds);
  out["masks"] = strings;
}

PipelineSpec reference_job(const std::filesystem::path& folder, const std::string& precision) {
  PipelineSpec spec;
  spec.add("detect", "mask_detect").set("model", folder / "detector.pt").set("precision", precision);
  spec.add("crops", "crop").in("instances", "detect");
  for (const std::string name : {"sorter", "material"}) {
    spec.add(name, "classify").in("crops", "crops").set("model", folder / (name + ".pt")).set("precision", precision);
  }
  spec.add("merged", "merge_labels").in("instances", "detect").in("labels", Setting::list({"sorter", "material"}));
  spec.add("unique", "priority_nms").in("instances", "merged");
  spec.add("shares", "composition").in("instances", "unique").set("stills", "count_all");
  return spec;
}

/// Like the peer, it leaves each object's mask on the host as a COCO string.
Composition run_lot(Session& session, std::span<const Photo> photos, bool batched) {
  for (; !photos.empty(); photos = photos.subspan(1)) {
    const Results results = session.process(photos[0], batched ? photos.subspan(1) : photos.first(0));
    for (const Instance& object : results.get<Instances>("unique").items) std::ignore = to_coco_string(object.mask);
  }
  return session.finish().get<Composition>("shares");
}

Json measure(const std::filesystem::path& folder, bool emulated, int rounds) {
  Registry registry = standard_registry();
  if (emulated) registry.open_gpu = [](int) { return test::emulated_gpu(); };
  Json out;
  time_mask_stage(*registry.open_gpu(0), folder, rounds, out);

  const std::vector<Photo> photos = test::read_ppm_folder(folder);
  Session exact({reference_job(folder, "fp32"), registry}, {.device = "cuda"});
  for (const Share& share : run_lot(exact, photos, true).classes) out["areas"][share.name] = share.area;
  if (rounds == 0) return out;

  out["whole_job"]["fp32"] = seconds([&] { run_lot(exact, photos, true); }, rounds);
  out["whole_job"]["fp32, one photo at a time"] = seconds([&] { run_lot(exact, photos, false); }, rounds);
  Session half({reference_job(folder, "fp16"), registry}, {.device = "cuda"});
  out["whole_job"]["fp16"] = seconds([&] { run_lot(half, photos, true); }, rounds);
  return out;
}

}  // namespace
}  // namespace velours

int main(int count, char** words) try {
  if (count != 4) throw velours::Error("usage: gpu_job FOLDER cuda|cpu ROUNDS");
  std::cout << velours::measure(words[1], words[2] == std::string("cpu"), std::stoi(words[3])) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
