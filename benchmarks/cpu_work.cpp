// cpu_work WORK FILE: the parts of the suite that are too short to time through Python. It prints JSON.
#include <nlohmann/json.hpp>
#include <velours.h>

#include <chrono>
#include <fstream>
#include <iostream>

#include "velours/velours.hpp"

namespace velours {
namespace {

using Json = nlohmann::json;

constexpr Size photo_size{3840, 2160};

/// The mean of 50 calls, after one that gives the result.
Json timed(const auto& work) {
  constexpr int calls = 50;
  const Json result = work();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) work();
  return {{"seconds", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls},
          {"result", result}};
}

Json paste(const Json& given) {
  constexpr Size grid{28, 28};
  const auto grids = given["grids"].get<std::vector<float>>();
  const auto boxes = given["boxes"].get<std::vector<std::array<float, 4>>>();
  return timed([&] {
    std::vector<std::string> strings;
    for (const auto [x0, y0, x1, y1] : boxes) {
      const auto own = std::span(grids).subspan(strings.size() * grid.area(), grid.area());
      strings.push_back(to_coco_string(paste_mask(own, grid, {x0, y0, x1, y1}, photo_size)));
    }
    return strings;
  });
}

Json compare(const Json& coco, bool nms) {
  std::vector<Mask> masks;
  std::vector<NmsCandidate> candidates;
  for (const Json& one : coco["annotations"]) {
    masks.push_back(from_coco_string(photo_size, one["segmentation"]["counts"].get<std::string>()));
    candidates.push_back({masks.back(), 0, one["score"]});
  }
  const std::vector<Mask> columns = masks;  // or only half the pairs would be compared, where the peers compare all
  if (!nms) return timed([&] { return iou_matrix(masks, columns); });
  return timed([&] {
    std::vector<std::size_t> kept;
    for (const NmsSurvivor& survivor : priority_nms(candidates, 0.5, 0)) kept.push_back(survivor.index);
    return kept;
  });
}

/// Each of these two gives the length of the COCO strings of the step "unique".
Json through_cpp(const std::string& file, const std::vector<std::uint8_t>& pixels) {
  Session session({read_pipeline(file), standard_registry()});
  return timed([&] {
    const Results results = session.process(
        borrow_photo({pixels.data(), photo_size, std::ptrdiff_t{3} * photo_size.width}, {"shapes.jpg"}));
    std::size_t length = 0;
    for (const Instance& one : results.get<Instances>("unique").items) length += to_coco_string(one.mask).size();
    return length;
  });
}

void must(velours_status status) {
  if (status != VELOURS_OK) throw Error(velours_last_error());
}

Json through_c(const std::string& file, const std::vector<std::uint8_t>& pixels) {
  velours_spec* spec = nullptr;
  velours_pipeline* pipeline = nullptr;
  velours_session* session = nullptr;
  must(velours_spec_from_file(file.c_str(), &spec));
  must(velours_pipeline_new(spec, nullptr, &pipeline));
  must(velours_session_new(pipeline, nullptr, &session));
  const velours_frame frame{pixels.data(), photo_size.width, photo_size.height, std::int64_t{3} * photo_size.width,
                            VELOURS_RGB};
  Json answer = timed([&] {
    velours_photo* photo = nullptr;
    velours_results* results = nullptr;
    velours_value* value = nullptr;
    const velours_instances* instances = nullptr;
    must(velours_photo_from_pixels(&frame, "shapes.jpg", nullptr, &photo));
    must(velours_session_process(session, photo, &results));
    must(velours_results_get(results, "unique", &value));
    must(velours_value_instances(value, &instances));
    std::size_t length = 0;
    for (const velours_instance& one : std::span(instances->items, instances->count)) {
      const char* counts = nullptr;
      must(velours_mask_coco_string(one.mask, &counts));
      length += std::string_view(counts).size();
    }
    for (void* handle : std::array<void*, 3>{value, results, photo}) velours_free(handle);
    return length;
  });
  for (void* handle : std::array<void*, 3>{session, pipeline, spec}) velours_free(handle);
  return answer;
}

Json run(const std::string& work, const std::string& file) {
  if (work == "paste") return paste(Json::parse(std::ifstream(file)));
  if (work == "iou" || work == "nms") return compare(Json::parse(std::ifstream(file)), work == "nms");
  const std::vector<std::uint8_t> pixels(3 * photo_size.area());
  return work == "c" ? through_c(file, pixels) : through_cpp(file, pixels);
}

}  // namespace
}  // namespace velours

int main(int count, char** words) try {
  if (count != 3) throw velours::Error("usage: cpu_work paste|iou|nms|c|cpp FILE");
  std::cout << velours::run(words[1], words[2]) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
