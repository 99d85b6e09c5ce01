#include "types/coco_file.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "base/about.hpp"
#include "base/files.hpp"
#include "base/host_memory.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "velours/coco_mask.hpp"
#include "velours/error.hpp"

namespace velours {
namespace {

using nlohmann::json;

constexpr std::size_t max_file_bytes = std::size_t{2} << 30U;

/// A JSON error's message without the library's "[json.exception…]".
std::string_view plain_words(const json::exception& error) {
  const std::string_view message = error.what();
  return message.substr(message.find("] ") + 2);
}

json parse(const std::filesystem::path& file) {
  try {
    return json::parse(as_text(read_file(file, max_file_bytes)));
  } catch (const json::exception& error) {
    throw Error(fmt::format("the file is not JSON: {:.200}", plain_words(error)));
  }
}

json parse_index(const std::filesystem::path& file) {
  try {
    return parse(file);
  } catch (const Error& error) {
    throw Error(fmt::format("its index {}: {}", file.filename().string(), error.what()));
  }
}

const json& field(const json& object, const char* key) {
  if (!object.contains(key) || object[key].is_null()) throw Error(fmt::format("it has no \"{}\"", key));
  return object[key];
}

bool has(const json& object, const char* key) { return object.contains(key) && !object[key].empty(); }

/// Some tools write numbers in quotes.
double number(const json& value) {
  if (value.is_number()) return value.get<double>();
  const auto parsed = value.is_string() ? parse_number(value.get_ref<const std::string&>()) : std::nullopt;
  if (parsed) return *parsed;
  throw Error("expected a number, but found " +
              (value.is_string() ? in_quotes(value.get_ref<const std::string&>()) : value.type_name()));
}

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

/// The same for 7, 7.0 and "7".
std::string identifier(const json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number_integer() ? value.dump() : fmt::format("{}", number(value));
}

/// Calls `read` on each item of a list, and says which item it was that failed.
void for_each_entry(const json& list, std::string_view what, const auto& read) {
  if (!list.is_array()) throw Error(fmt::format("its {} are not a list", what));
  for (std::size_t i = 0; i < list.size(); ++i) {
    try {
      read(list[i]);
    } catch (const json::exception& error) {
      throw Error(fmt::format("entry {} of its {}: {}", i + 1, what, plain_words(error)));
    } catch (const Error& error) {
      throw Error(fmt::format("entry {} of its {}: {}", i + 1, what, error.what()));
    }
  }
}

Mask read_rle(const json& rle, Size size) {
  const json& sides = field(rle, "size");
  if (number(sides.at(0)) != size.height || number(sides.at(1)) != size.width) {
    throw Error(fmt::format("its mask is {}×{}, but its image is {}×{}", number(sides[1]), number(sides[0]), size.width,
                            size.height));
  }
  const json& counts = field(rle, "counts");
  if (counts.is_string()) return from_coco_string(size, counts.get_ref<const std::string&>());
  std::vector<std::uint32_t> lengths;
  for (const json& count : counts) lengths.push_back(whole_number(count, 0, std::numeric_limits<int>::max()));
  return from_coco_counts(size, lengths);
}

bool is_list_of_points(const json& list) {
  return list.is_array() &&
         std::ranges::all_of(list, [](const json& item) { return item.is_array() && item.size() == 2; });
}

Polygon read_polygon(const json& list) {
  Polygon polygon;
  if (is_list_of_points(list)) {
    for (const json& point : list) polygon.push_back({number(point[0]), number(point[1])});
    return polygon;
  }
  if (!list.is_array() || list.size() % 2 != 0) throw Error("its polygon has an x without a y");
  for (std::size_t i = 0; i < list.size(); i += 2) polygon.push_back({number(list[i]), number(list[i + 1])});
  return polygon;
}

/// Within 0 to 1, and not just the outline of the top left pixel.
bool is_in_fractions(const Polygon& polygon) {
  return std::ranges::all_of(polygon, [](Point point) { return point.x <= 1 && point.y <= 1; }) &&
         std::ranges::any_of(polygon, [](Point point) { return point.x > 0 && point.x < 1; });
}

/// Forms that would cover no pixel are refused, as the object would vanish from the figures.
std::vector<Polygon> read_polygons(const json& lists) {
  // Some tools leave out the outer list around a lone polygon.
  const bool is_lone = !lists.at(0).is_array() || is_list_of_points(lists);
  std::vector<Polygon> polygons;
  for (const json& list : is_lone ? std::span(&lists, 1) : std::span(lists.get_ref<const json::array_t&>())) {
    polygons.push_back(read_polygon(list));
  }
  if (std::ranges::max(polygons, {}, &Polygon::size).size() < 3)
    throw Error("it has no polygon of three or more points");
  if (std::ranges::all_of(polygons, is_in_fractions)) throw Error("its polygon runs from 0 to 1; COCO's are in pixels");
  return polygons;
}

Box read_box(const json& box) {
  if (box.size() != 4) throw Error("its bbox is not [x, y, width, height]");
  const auto edge = [](double value) {
    return static_cast<float>(std::clamp<double>(value, -max_photo_side, max_photo_side));
  };
  const double x = number(box[0]);
  const double y = number(box[1]);
  // A box that was drawn from right to left has a negative width in some tools.
  const auto [left, right] = std::minmax({x, x + number(box[2])});
  const auto [top, bottom] = std::minmax({y, y + number(box[3])});
  return {edge(left), edge(top), edge(right), edge(bottom)};
}

bool has_outline(const json& annotation) {
  return has(annotation, "segmentation") && !std::ranges::all_of(annotation["segmentation"], &json::empty);
}

Instance read_annotation(const json& annotation, Size size) {
  Instance instance;
  if (has_outline(annotation)) {
    const json& shape = annotation["segmentation"];
    instance.mask = shape.is_object() ? read_rle(shape, size) : from_coco_polygons(size, read_polygons(shape));
    instance.box = has(annotation, "bbox") ? read_box(annotation["bbox"]) : Box::of(instance.mask.bounds());
  } else {
    const Box box = instance.box = read_box(field(annotation, "bbox"));
    if (is_in_fractions({{box.x0, box.y0}, {box.width(), box.height()}}))
      throw Error("its bbox runs from 0 to 1; COCO's are in pixels");
    const auto nearest_edge = [](float edge) { return static_cast<int>(std::lround(edge)); };
    instance.mask =
        Mask::from_rect(size, {nearest_edge(box.x0), nearest_edge(box.y0), nearest_edge(box.x1), nearest_edge(box.y1)});
  }
  const double score = has(annotation, "score") ? number(annotation["score"]) : 1;
  if (score < 0 || score > 1) throw Error(fmt::format("its score is {}, not from 0 to 1", score));
  instance.score = static_cast<float>(score);
  instance.crowd = has(annotation, "iscrowd") && flag(annotation["iscrowd"]);
  return instance;
}

/// A path's parts in lower case, from the file name up.
Names parts_backwards(std::string_view path) {
  Names parts;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty() && part != "." && part != "..") parts.push_back(lower_case(part));
  }
  std::ranges::reverse(parts);
  if (parts.empty()) parts.emplace_back();
  return parts;
}

std::size_t shared_parts(const Names& a, const Names& b) { return std::ranges::mismatch(a, b).in1 - a.begin(); }

/// An entry's folders may differ from the photo's because the photos were moved, or because it is about a namesake.
bool names_another_file(const std::filesystem::path& entry, const std::filesystem::path& photo,
                        const std::filesystem::path& coco_file) {
  std::error_code counts_as_absent;
  const auto is_namesake = [&](const std::filesystem::path& folder) {
    return std::filesystem::exists(folder / entry, counts_as_absent) &&
           !std::filesystem::equivalent(folder / entry, photo, counts_as_absent);
  };
  return is_namesake(coco_file.parent_path()) || is_namesake(photo.parent_path().parent_path());
}

}  // namespace

CocoFile::CocoFile(const std::filesystem::path& file, const std::filesystem::path& index) : file_(file) {
  const json document = parse(file);
  if (document.is_array() && index.empty()) {
    throw Error("it is a list of results, without file or class names; set `index` to the COCO file that has them");
  }
  const json separate_index = index.empty() ? json() : parse_index(index);
  const json& names = index.empty() ? document : separate_index;

  std::map<std::string, std::string> categories;
  std::set<std::string> known;
  for_each_entry(field(names, "categories"), "categories", [&](const json& category) {
    const std::string name(trimmed(identifier(field(category, "name"))));
    if (name.empty()) throw Error("its name is empty");
    if (!categories.emplace(identifier(field(category, "id")), name).second) throw Error("its id is used twice");
    if (known.insert(name).second) classes_.push_back(name);
    if (classes_.size() > max_classes) throw Error(fmt::format("it is past the limit of {} classes", max_classes));
  });

  std::map<std::string, Instances*> images;
  for_each_entry(field(names, "images"), "images", [&](const json& image) {
    auto path = field(image, "file_name").get<std::string>();
    std::ranges::replace(path, '\\', '/');
    const Size size{whole_number(field(image, "width"), 1, max_photo_side),
                    whole_number(field(image, "height"), 1, max_photo_side)};
    if (!is_within_photo_limits(size.width, size.height)) {
      throw Error(
          fmt::format("it is {}×{}, and the limit is {} megapixels", size.width, size.height, max_photo_megapixels));
    }
    Entry& entry = entries_
                       .emplace(parts_backwards(path).front(),
                                Entry{path, identifier(field(image, "id")), {size}, entries_.size()})
                       ->second;
    if (!images.emplace(entry.id, &entry.instances).second) throw Error("its id is used twice");
  });

  for_each_entry(document.is_array() ? document : field(document, "annotations"), "annotations", [&](const json& item) {
    const auto referred = [&](const auto& table, const char* key) {
      const std::string id = identifier(field(item, key));
      if (!table.contains(id)) throw Error(fmt::format("its {} {} is not in the file", key, in_quotes(id)));
      return table.at(id);
    };
    Instances& instances = *referred(images, "image_id");
    if (instances.items.size() == max_objects_in_photo) {
      throw Error(fmt::format("it is past the limit of {} objects in one photo", max_objects_in_photo));
    }
    Instance instance = read_annotation(item, instances.photo_size);
    instance.id = static_cast<int>(instances.items.size()) + 1;
    instance.class_name = referred(categories, "category_id");
    instances.items.push_back(std::move(instance));
    ++annotation_count_;
    if (!has_outline(item)) ++box_only_count_;
  });
}

Names CocoFile::photo_paths() const {
  Names paths(entries_.size());
  for (const auto& [name, entry] : entries_) paths[entry.index] = entry.path;
  return paths;
}

const CocoFile::Entry& CocoFile::find(const PhotoInfo& photo) const {
  // The name of a photo from a file depends on what else is in the lot; its path does not.
  const std::filesystem::path whole_path = photo.file.empty() ? std::filesystem::path(photo.name) : photo.file;
  const Names path = parts_backwards(whole_path.string());
  const std::string name = file_.filename();

  // More folders in common, then the exact letter case, decide among entries of one file name.
  std::multimap<std::pair<std::size_t, bool>, const Entry*, std::greater<>> fitting;
  for (auto [it, end] = entries_.equal_range(path.front()); it != end; ++it) {
    const Entry& entry = it->second;
    const Names parts = parts_backwards(entry.path);
    const std::size_t shared = shared_parts(parts, path);
    if (shared < parts.size() && names_another_file(entry.path, whole_path, file_)) continue;
    fitting.emplace(std::pair(shared, whole_path.string().ends_with(entry.path)), &entry);
  }
  if (fitting.empty()) {
    const bool has_lookalike = std::ranges::any_of(
        entries_, [&](const auto& entry) { return differ_in_accent_form(entry.first, path.front()); });
    if (!has_lookalike) throw Unlisted(name + " does not list this photo");
    throw Error(name + " encodes the accents of this photo's name in another way; convert both to Unicode NFC");
  }
  if (fitting.count(fitting.begin()->first) > 1) {
    throw Error(fmt::format("both {} and {} in {} could be this photo", in_quotes(fitting.begin()->second->path),
                            in_quotes(std::next(fitting.begin())->second->path), name));
  }
  return *fitting.begin()->second;
}

CocoFile read_label_file(const std::filesystem::path& file) {
  return about(file.string(), [&] {
    std::error_code is_told_by_the_reader;
    const auto bytes = std::filesystem::file_size(file, is_told_by_the_reader);
    if (!is_told_by_the_reader) expect_host_room(CocoFile::loading_factor * static_cast<std::int64_t>(bytes));
    return CocoFile(file, {});
  });
}

void expect_labelled_size(Size upright, Size labelled) {
  if (upright == labelled) return;
  const bool turned = upright == Size{labelled.height, labelled.width};
  throw Error(fmt::format("the photo is {}×{}, but it was labelled at {}×{}{}", upright.width, upright.height,
                          labelled.width, labelled.height, turned ? ", before its EXIF rotation" : ""));
}

}  // namespace velours
