#include "types/label_files/coco_file.hpp"

#include <cmath>

#include "base/about.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "types/label_files/json_fields.hpp"
#include "velours/coco_mask.hpp"

namespace velours::labels {
namespace {

int whole_number(const json& value, int least, int most) {
  const double found = number(value);
  if (found != std::floor(found) || found < least || found > most) {
    throw Error(fmt::format("expected a whole number from {} to {}, but found {}", least, most, found));
  }
  return static_cast<int>(found);
}

bool flag(const json& value) {
  if (value.is_boolean()) return value.get<bool>();
  const std::string word = value.is_string() ? lower_case(value.get_ref<const std::string&>()) : "";
  return word == "true" || (word != "false" && whole_number(value, 0, 1) == 1);
}

Mask read_rle(const json& rle) {
  const json& sides = field(rle, "size");
  const Size size{whole_number(sides.at(1), 1, max_photo_side), whole_number(sides.at(0), 1, max_photo_side)};
  const json& counts = field(rle, "counts");
  if (counts.is_string()) return from_coco_string(size, counts.get_ref<const std::string&>());
  std::vector<std::uint32_t> lengths;
  for (const json& count : counts) lengths.push_back(whole_number(count, 0, std::numeric_limits<int>::max()));
  return from_coco_counts(size, lengths);
}

/// Within 0 to 1, and not just the outline of the top left pixel.
bool is_in_fractions(const Polygon& polygon) {
  return std::ranges::all_of(polygon, [](Point point) { return point.x <= 1 && point.y <= 1; }) &&
         std::ranges::any_of(polygon, [](Point point) { return point.x > 0 && point.x < 1; });
}

std::vector<Polygon> read_polygons(const json& lists) {
  // Some tools leave out the outer list around a lone polygon.
  const bool is_lone = !lists.at(0).is_array() || is_list_of_points(lists);
  std::vector<Polygon> polygons;
  for (const json& list : is_lone ? std::span(&lists, 1) : std::span(lists.get_ref<const json::array_t&>())) {
    polygons.push_back(read_polygon(list));
  }
  if (std::ranges::all_of(polygons, is_in_fractions)) throw Error("its polygon runs from 0 to 1; COCO's are in pixels");
  return polygons;
}

/// A box that was drawn from right to left has a negative width in some tools.
Corners read_box(const json& box) {
  if (box.size() != 4) throw Error("its bbox is not [x, y, width, height]");
  const Point start{number(box.at(0)), number(box.at(1))};
  return {start, {start.x + number(box[2]), start.y + number(box[3])}};
}

/// Converters write a rectangle as a polygon of two corners, or repeat the bbox there.
Corners rectangle_in(const std::vector<Polygon>& polygons, const std::optional<Corners>& box) {
  if (polygons.size() != 1 || polygons[0].size() != 2) throw Error("it has no polygon of three or more points");
  const Point first = polygons[0][0];
  const Point second = polygons[0][1];
  const bool repeats_box = box && box->first == first && box->second == Point{first.x + second.x, first.y + second.y};
  return repeats_box ? *box : Corners{first, second};
}

/// Forms that would cover no pixel are refused, as the object would vanish from the figures.
Annotation read_annotation(const json& item) {
  Annotation annotation;
  const bool has_shape = has(item, "segmentation") && !std::ranges::all_of(item["segmentation"], &json::empty);
  if (!has_shape || has(item, "bbox")) annotation.box = read_box(field(item, "bbox"));
  if (has_shape && item["segmentation"].is_object()) {
    annotation.painted = read_rle(item["segmentation"]);
  } else if (has_shape) {
    annotation.polygons = read_polygons(item["segmentation"]);
    if (std::ranges::max(annotation.polygons, {}, &Polygon::size).size() < 3)
      annotation.box = rectangle_in(std::exchange(annotation.polygons, {}), annotation.box);
  }
  if (annotation.is_box_only() && annotation.box) {
    const auto [a, b] = *annotation.box;
    if (is_in_fractions({{std::min(a.x, b.x), std::min(a.y, b.y)}, {std::abs(b.x - a.x), std::abs(b.y - a.y)}}))
      throw Error("its bbox runs from 0 to 1; COCO's are in pixels");
    // CVAT gives a turned box as it was before the turn. Its outlines are already turned.
    annotation.set_rectangle({a, b}, has(item, "attributes") ? number_or_0(item["attributes"], "rotation") : 0);
  }
  const double score = has(item, "score") ? number(item["score"]) : 1;
  if (score < 0 || score > 1) throw Error(fmt::format("its score is {}, not from 0 to 1", score));
  annotation.score = static_cast<float>(score);
  annotation.is_from_cvat = item.contains("attributes");
  annotation.crowd = has(item, "iscrowd") && flag(item["iscrowd"]);
  return annotation;
}

/// Without leading zeros, as Ultralytics makes a number of a stem that is one.
std::string stem_key(std::string stem) {
  if (stem.size() > 1 && stem.find_first_not_of("0123456789") == std::string::npos)
    stem.erase(0, std::min(stem.find_first_not_of('0'), stem.size() - 1));
  return stem;
}

class CocoReader {
 public:
  CocoReader(const json& names, LabelSet& set) : set_(set) {
    for_each_value(field(names, "categories"), "categories", [&](const json& category) {
      const std::string name = set.add_class(identifier(field(category, "name")));
      if (!categories_.emplace(identifier(field(category, "id")), name).second) throw Error("its id is used twice");
    });
    for_each_value(field(names, "images"), "images", [&](const json& image) {
      LabelledPhoto& photo = set.add_photo(field(image, "file_name").get<std::string>(), number_or_0(image, "width"),
                                           number_or_0(image, "height"));
      photo.id = identifier(field(image, "id"));
      if (!by_id_.emplace(photo.id, &photo).second) throw Error("its id is used twice");
      by_stem_.emplace(stem_key(std::filesystem::path(photo.path).stem()), &photo);
    });
  }

  void read(const json& annotations) {
    const bool goes_by_stems = uses_stems(annotations);
    for_each_value(annotations, "annotations", [&](const json& item) {
      const std::string id = identifier(field(item, "image_id"));
      if (goes_by_stems && by_stem_.count(stem_key(id)) > 1)
        throw Error(fmt::format("its image_id {} is the stem of several images' names", in_quotes(id)));
      LabelledPhoto& photo = goes_by_stems ? *by_stem_.find(stem_key(id))->second : *referred(by_id_, item, "image_id");
      Annotation annotation = read_annotation(item);
      annotation.class_name = referred(categories_, item, "category_id");
      set_.add(photo, std::move(annotation));
    });
  }

 private:
  template <class Value>
  static const Value& referred(const std::map<std::string, Value>& table, const json& item, const char* key) {
    const std::string id = identifier(field(item, key));
    if (!table.contains(id)) throw Error(fmt::format("its {} {} is not in the file", key, in_quotes(id)));
    return table.at(id);
  }

  /// Ultralytics' results have the stem of the photo's name for an image_id. As a stem may be a number, it is all of
  /// them or none: all are stems, and one at least is no id, or comes with a file name that its id does not have.
  [[nodiscard]] bool uses_stems(const json& annotations) const {
    bool some_are_no_ids = false;
    for (const json& item : annotations) {
      if (!has(item, "image_id") || !(item["image_id"].is_string() || item["image_id"].is_number())) return false;
      const std::string id = identifier(item["image_id"]);
      if (!by_stem_.contains(stem_key(id))) return false;
      some_are_no_ids |=
          !by_id_.contains(id) || (has(item, "file_name") &&
                                   item["file_name"] != std::filesystem::path(by_id_.at(id)->path).filename().string());
    }
    return some_are_no_ids;
  }

  LabelSet& set_;
  std::map<std::string, std::string> categories_;
  std::map<std::string, LabelledPhoto*> by_id_;
  std::multimap<std::string, LabelledPhoto*> by_stem_;
};

json parse_coco(const std::filesystem::path& file) {
  const std::string bytes = read_file(file, max_label_file_bytes);
  const std::string_view text = trimmed(as_text(bytes));
  constexpr const char* remedy = "; `velours labels` makes one of other kinds of labels";
  if (!text.starts_with('{') && !text.starts_with('['))
    throw Error(std::string("the file is not JSON, and so no COCO file") + remedy);
  json document = parse_json(as_text(bytes));
  if (document.is_object() && !document.contains("annotations") && !document.contains("images"))
    throw Error(std::string("it has no \"images\", and so is no COCO file") + remedy);
  return document;
}

}  // namespace

void read_coco(const json& document, LabelSet& set) { CocoReader(document, set).read(field(document, "annotations")); }

LabelSet read_coco_file(const std::filesystem::path& file, const std::filesystem::path& index) {
  const json document = parse_coco(file);
  if (document.is_array() && index.empty()) {
    throw Error("it is a list of results, without file or class names; set `index` to the COCO file that has them");
  }
  const json names =
      index.empty() ? json() : about("its index " + index.filename().string(), [&] { return parse_coco(index); });
  LabelSet set(file);
  CocoReader(index.empty() ? document : names, set)
      .read(document.is_array() ? document : field(document, "annotations"));
  return set;
}

}  // namespace velours::labels
