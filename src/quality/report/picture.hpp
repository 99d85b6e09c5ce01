#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

#include "velours/instances.hpp"
#include "velours/report.hpp"

namespace velours::report {

struct Outline {
  std::string class_name;
  float score = 0;
  std::string path;  ///< SVG path data, in the picture's pixels.
  Point label;       ///< Where its name goes.
};

/// A photo at the page's size, with its objects' outlines kept apart so that they stay sharp.
struct Picture {
  std::string name;
  Size size;
  std::string jpeg;
  std::size_t objects = 0;
  std::vector<Outline> outlines = {};  ///< Of the largest, as far as they fit in a page.
  std::optional<Time> time = {};
};

/// SVG path data, in the pixels of the mask's photo times `scale`.
std::string svg_path(const Mask& mask, double scale);

Picture draw_picture(const Photo& photo, const Instances& instances);
/// At the image's own size, and without a name.
Picture draw_picture(const Image& image, const Instances& instances);

Thumbnail draw_thumbnail(const Photo& photo, const Instance& instance, int longest_side);

/// The largest classes get the distinct colours. If any are unwanted, those alone get warning colours.
class Palette {
 public:
  Palette(const Composition& composition, std::span<const std::string> unwanted);
  explicit Palette(std::vector<std::string> classes) : classes_(std::move(classes)) {}

  /// White for a class that does not count.
  [[nodiscard]] std::string_view operator[](const std::string& class_name) const;

 private:
  std::vector<std::string> classes_;
  std::vector<std::string> unwanted_;
  std::string rest_;
};

/// For the templates picture.svg and thumbnail.html.
nlohmann::json fields_of(const Picture& picture, const Palette& palette);
nlohmann::json fields_of(const Thumbnail& thumbnail);

std::string as_svg(const Picture& picture, const Palette& palette);

}  // namespace velours::report
