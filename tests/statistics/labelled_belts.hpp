// The objects of real belts, frame by frame.
#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "support/files.hpp"

namespace velours::test {

inline const bool no_data = std::getenv("VELOURS_DATA") == nullptr;

enum Material { rigid_plastic, cardboard, metal, soft_plastic, paper };

struct Frame {
  int video = 0;
  int camera = 0;
  double position = 0;
  std::vector<std::pair<int, double>> objects;  ///< The material, and the part of the picture that it covers.
};
using Frames = std::vector<Frame>;

/// Each video is a camera. Names are like 09_frame_002000.PNG.
inline Frames read_zerowaste() {
  const auto labels = nlohmann::json::parse(contents(*real_data("zerowaste-shapes/labels.json")));
  std::map<int, Frame> by_id;
  for (const auto& image : labels["images"]) {
    const auto name = image["file_name"].get<std::string>();
    by_id[image["id"]] = {std::stoi(name), std::stoi(name), std::stod(name.substr(9)), {}};
  }
  for (const auto& object : labels["annotations"]) {
    by_id[object["image_id"]].objects.emplace_back(object["category_id"].get<int>() - 1,
                                                   object["area"].get<double>() / (1920 * 1080));
  }
  Frames frames;
  for (const auto& [id, frame] : by_id) frames.push_back(frame);
  std::ranges::stable_sort(frames, {}, [](const Frame& frame) { return std::pair(frame.camera, frame.position); });
  return frames;
}

/// One camera, with minutes or days between its runs. Names are like labtrash1_Color_1637516538688-….txt.
inline Frames read_lab_belt() {
  constexpr std::array materials{cardboard, metal, rigid_plastic, soft_plastic};
  Frames frames;
  for (const char* folder : {"belt-moving/train/labels", "belt-moving/valid/labels"}) {
    for (const auto& file : std::filesystem::directory_iterator(*real_data(folder))) {
      const std::string name = file.path().filename();
      Frame frame{std::stoi(name.substr(8)), 0, std::stod(name.substr(16, 13)) / 1000, {}};
      std::ifstream boxes(file.path());
      std::size_t index = 0;
      for (double x = 0, y = 0, width = 0, height = 0; boxes >> index >> x >> y >> width >> height;) {
        frame.objects.emplace_back(materials.at(index), width * height);
      }
      frames.push_back(frame);
    }
  }
  std::ranges::sort(frames, {}, &Frame::position);
  return frames;
}

}  // namespace velours::test
