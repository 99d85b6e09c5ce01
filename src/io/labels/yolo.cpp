// YOLO's text files: one for each photo, with a class number and fractions of the photo on each line.
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <cmath>

#include "base/about.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "io/config/yaml.hpp"
#include "io/labels/formats.hpp"
#include "io/labels/yolo_parts.hpp"

namespace velours::labels {
namespace {

namespace fs = std::filesystem;

std::vector<double> numbers_in(std::string_view line) {
  std::vector<std::string> words = absl::StrSplit(std::string(line), absl::ByAnyChar(" \t;"), absl::SkipEmpty());
  if (words.size() == 1) words = absl::StrSplit(std::string(line), ',', absl::SkipEmpty());
  std::vector<double> numbers;
  for (std::string& word : words) {
    if (word.ends_with(',')) word.pop_back();
    std::ranges::replace(word, ',', '.');
    const std::optional<double> number = parse_number(word);
    if (!number) throw Error(in_quotes(word) + " is not a number");
    numbers.push_back(*number);
  }
  return numbers;
}

struct Task {
  std::map<double, std::string> classes;  ///< By number.
  bool has_key_points = false;            ///< They follow the box.
};

Annotation read_line(std::string_view line, const Task& task) {
  std::vector<double> numbers = numbers_in(line);
  if (numbers.size() < 5) throw Error("expected a class and at least 4 numbers");
  if (task.has_key_points) numbers.resize(5);
  if (!task.classes.contains(numbers[0]))
    throw Error(fmt::format("its class is {}, and only {} are named, from 0", numbers[0], task.classes.size()));
  Annotation annotation{.class_name = task.classes.at(numbers[0]), .in_fractions = true};
  // Predictions end with their score.
  if (numbers.size() % 2 == 0) {
    if (numbers.back() < 0 || numbers.back() > 1) throw Error("it has an x without a y");
    annotation.score = static_cast<float>(numbers.back());
  }
  Polygon points;
  for (std::size_t i = 1; i + 1 < numbers.size(); i += 2) points.push_back({numbers[i], numbers[i + 1]});
  // A turned box may reach past the photo.
  const auto is_far_out = [](Point point) { return std::abs(point.x - 0.5) > 1.5 || std::abs(point.y - 0.5) > 1.5; };
  if (std::ranges::any_of(points, is_far_out)) throw Error("its numbers look like pixels; YOLO's run from 0 to 1");
  if (points.size() > 2) {
    annotation.polygons = {points};
  } else {
    const Point centre = points[0];
    const Point half{points[1].x / 2, points[1].y / 2};
    annotation.box = {{centre.x - half.x, centre.y - half.y}, {centre.x + half.x, centre.y + half.y}};
  }
  return annotation;
}

void read_label_file(const fs::path& file, const Task& task, LabelledPhoto& photo, LabelSet& set) {
  set.files.push_back(file);
  const std::string text = about(file.string(), [&] { return read_yolo_text(file); });
  for (int number = 0; const std::string_view line : split(text, '\n')) {
    ++number;
    if (trimmed(line).empty() || trimmed(line).starts_with('#')) continue;
    about(fmt::format("{}:{}", file.string(), number), [&] { set.add(photo, read_line(trimmed(line), task)); });
  }
}

Task task_of(const Setting& data, LabelSet& set) {
  Task task{.classes = {}, .has_key_points = static_cast<bool>(data["kpt_shape"])};
  const Setting& names = data["names"];
  for (const Setting& name : names.items()) task.classes.emplace(task.classes.size(), name.text());
  for (const auto& [key, name, where] : names.entries()) {
    const std::optional<double> number = parse_number(key);
    if (!number) throw Error(fmt::format("its names must go by number, but one goes by {}", in_quotes(key)));
    task.classes[*number] = name.text();
  }
  if (task.classes.empty()) throw Error("it has no `names`, as a YOLO data.yaml would");
  for (auto& [number, name] : task.classes)
    name = about(fmt::format("class {}", number), [&] { return set.add_class(name); });
  return task;
}

Task task_of(const fs::path& classes_file, LabelSet& set) {
  set.files.push_back(classes_file);
  Task task;
  about(classes_file.string(), [&] {
    const std::string text = read_yolo_text(classes_file);
    for (const std::string_view line : split(text, '\n')) {
      if (!trimmed(line).empty()) task.classes.emplace(task.classes.size(), set.add_class(line));
    }
  });
  return task;
}

}  // namespace

void read_yolo_data(const fs::path& yaml_file, LabelSet& set) {
  set.files.push_back(yaml_file);
  std::vector<Diagnostic> mistakes;
  const Setting data =
      config::parse_yaml(as_text(read_file(yaml_file, config::max_yaml_bytes)), {yaml_file.filename(), 1}, mistakes);
  if (!mistakes.empty()) throw Error(mistakes.front().text());
  const Task task = task_of(data, set);

  YoloPhotos photos;
  const auto lacks_labels = [](const auto& photo) { return photo.second.empty(); };
  for (const char* key : {"train", "val", "valid", "validation", "test"}) {
    const Setting& named = data[key];
    for (const Setting& part : named.kind() == Setting::Kind::scalar ? std::span(&named, 1) : named.items()) {
      if (part.text().empty()) continue;
      YoloPhotos own = photos_of_part(part.text(), data["path"].text(), fs::absolute(yaml_file).parent_path());
      if (std::ranges::all_of(own, lacks_labels)) {
        set.remarks.push_back(fmt::format("Left out, as it {}: {}, the `{}` part of {}.",
                                          own.empty() ? "is not there" : "has no label files", part.text(), key,
                                          set.name()));
      } else {
        photos.merge(own);
      }
    }
  }
  if (photos.empty()) {
    throw Error("its `train`, `val` and `test` lead to no label file; that of images/a.jpg would be labels/a.txt");
  }
  for (const auto& [file, label_file] : photos) {
    LabelledPhoto& photo = set.add_photo(file, 0, 0);
    if (!label_file.empty()) read_label_file(label_file, task, photo, set);
  }
  if (const std::size_t empty = std::ranges::count_if(photos, lacks_labels); empty > 0)
    set.remarks.push_back(
        fmt::format("Taken to show no object, as they have no label file: {}.", counted(empty, "photo")));
}

void read_yolo_files(std::span<const fs::path> classes_files, std::span<const fs::path> label_files, LabelSet& set) {
  std::map<fs::path, Task> by_folder;
  for (const fs::path& file : classes_files) by_folder[file.parent_path()] = task_of(file, set);
  for (const fs::path& file : label_files) {
    fs::path folder = file.parent_path();
    while (!by_folder.contains(folder) && folder.has_relative_path()) folder = folder.parent_path();
    if (!by_folder.contains(folder) && by_folder.size() > 1)
      throw Error(file.string() + ": there are several classes.txt, and none beside it");
    const Task& task = by_folder.contains(folder) ? by_folder[folder] : by_folder.begin()->second;
    read_label_file(file, task, set.add_photo(fs::absolute(file).replace_extension(), 0, 0), set);
  }
}

}  // namespace velours::labels
