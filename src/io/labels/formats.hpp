// The reader of each labelling tool's files. They throw Error without the name of the file that they were given.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "types/label_files/label_set.hpp"

namespace pugi {
class xml_node;  // NOLINT(readability-identifier-naming): pugixml's name
}

namespace velours::labels {

void read_labelme(const nlohmann::json& document, const std::filesystem::path& file, LabelSet& set);

bool is_via(const nlohmann::json& document);
void read_via(const nlohmann::json& document, LabelSet& set);

void read_voc(const pugi::xml_node& root, const std::filesystem::path& file, LabelSet& set);
void read_cvat(const pugi::xml_node& root, LabelSet& set);

/// The photos that a data.yaml names, and their labels.
void read_yolo_data(const std::filesystem::path& yaml_file, LabelSet& set);
/// As LabelImg and Label Studio write it: label files that are named after their photos, each with its nearest
/// classes.txt.
void read_yolo_files(std::span<const std::filesystem::path> classes_files,
                     std::span<const std::filesystem::path> label_files, LabelSet& set);

/// One photo's shapes. Those of one class and group are parts of one object.
class GroupedShapes {
 public:
  /// `group` is empty for a shape on its own.
  void add(Annotation shape, const std::string& group) {
    if (!group.empty()) {
      const auto [known, is_new] = places_.try_emplace({shape.class_name, group}, objects_.size());
      if (!is_new) return objects_[known->second].join(std::move(shape));
    }
    objects_.push_back(std::move(shape));
  }

  void move_into(LabelSet& set, LabelledPhoto& photo) && {
    for (Annotation& object : objects_) set.add(photo, std::move(object));
  }

 private:
  std::vector<Annotation> objects_;
  std::map<std::pair<std::string, std::string>, std::size_t> places_;
};

}  // namespace velours::labels
