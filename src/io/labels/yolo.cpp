// YOLO's text files: one for each photo, with a class number and fractions of the photo on each line.
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <cmath>

#include "base/about.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "io/config/yaml.hpp"
#include "io/labels/formats.hpp"
#include "velours/find_photos.hpp"

namespace velours::labels {
namespace {

namespace fs = std::filesystem;

std::string text_of(const fs::path& file) {
  constexpr std::size_t max_bytes = std::size_t{256} << 20U;
  return with_unix_line_ends(as_text(read_file(file, max_bytes)));
}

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
  const std::string text = about(file.string(), [&] { return text_of(file); });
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

/// A data set is often unpacked elsewhere than it was written, and Roboflow's paths start with a `..` too many. So the
/// longest end of the path that exists counts. Empty if none does.
fs::path locate(std::string written, std::initializer_list<fs::path> folders) {
  std::ranges::replace(written, '\\', '/');
  for (std::string_view rest = written; !rest.empty();) {
    for (const fs::path& folder : folders) {
      std::error_code counts_as_absent;
      if (fs::exists(folder / rest, counts_as_absent)) return (folder / rest).lexically_normal();
    }
    const std::size_t slash = rest.find('/');
    rest.remove_prefix(slash == std::string_view::npos ? rest.size() : slash + 1);
  }
  return {};
}

/// Finds each photo's label file in any letter case, as Windows would.
class LabelFinder {
 public:
  /// It is where the photo would be with `labels` for its last `images` folder, or else beside it. Empty without one.
  fs::path file_for(const fs::path& photo) {
    const std::string name = photo.stem().string() + ".txt";
    const fs::path own = child(labels_folder(photo.parent_path()), name);
    return own.empty() ? child(photo.parent_path(), name) : own;
  }

 private:
  fs::path labels_folder(const fs::path& folder) {
    if (!folder.has_filename()) return {};
    if (lower_case(folder.filename().native()) == "images") return child(folder.parent_path(), "labels");
    return child(labels_folder(folder.parent_path()), folder.filename());
  }

  fs::path child(const fs::path& folder, const std::string& name) {
    std::error_code counts_as_absent;
    if (folder.empty()) return {};
    if (fs::exists(folder / name, counts_as_absent)) return folder / name;
    const auto [listing, is_new] = listings_.try_emplace(folder);
    for (fs::directory_iterator entry(folder, counts_as_absent), end; is_new && entry != end;
         entry.increment(counts_as_absent))
      listing->second[lower_case(entry->path().filename().native())] = entry->path();
    const auto found = listing->second.find(lower_case(name));
    return found == listing->second.end() ? fs::path() : found->second;
  }

  std::map<fs::path, std::map<std::string, fs::path>> listings_;
};

/// `part` is a folder, or a file that lists photos.
void add_photos_of(const fs::path& part, const fs::path& root, std::set<fs::path>& photos) {
  if (fs::is_directory(part)) {
    for (const PhotoFile& photo : find_photos({&part, 1})) photos.insert(part / photo.name);
    return;
  }
  const std::string text = about(part.string(), [&] { return text_of(part); });
  for (const std::string_view line : split(text, '\n')) {
    if (trimmed(line).empty()) continue;
    const fs::path photo = locate(std::string(trimmed(line)), {part.parent_path(), root});
    if (photo.empty())
      throw Error(fmt::format("{} lists {}, which is not there", part.string(), in_quotes(trimmed(line))));
    photos.insert(photo);
  }
}

std::set<fs::path> photos_named_by(const Setting& data, const fs::path& own_folder, LabelSet& set) {
  const fs::path named_root = locate(data["path"].text(), {own_folder});
  const fs::path root = named_root.empty() ? own_folder : named_root;
  std::set<fs::path> photos;
  for (const char* key : {"train", "val", "valid", "validation", "test"}) {
    const Setting& parts = data[key];
    for (const Setting& part : parts.kind() == Setting::Kind::scalar ? std::span(&parts, 1) : parts.items()) {
      if (part.text().empty()) continue;
      if (const fs::path found = locate(part.text(), {root, own_folder}); !found.empty()) {
        add_photos_of(found, root, photos);
      } else {
        set.remarks.push_back(
            fmt::format("Left out, as it is not there: {}, the `{}` part of {}.", part.text(), key, set.name()));
      }
    }
  }
  if (photos.empty()) throw Error("there are no photos where its `train`, `val` and `test` point");
  return photos;
}

}  // namespace

void read_yolo_data(const fs::path& yaml_file, LabelSet& set) {
  set.files.push_back(yaml_file);
  std::vector<Diagnostic> mistakes;
  const Setting data =
      config::parse_yaml(as_text(read_file(yaml_file, config::max_yaml_bytes)), {yaml_file.filename(), 1}, mistakes);
  if (!mistakes.empty()) throw Error(mistakes.front().text());
  const Task task = task_of(data, set);
  LabelFinder finder;
  std::size_t backgrounds = 0;
  for (const fs::path& file : photos_named_by(data, fs::absolute(yaml_file).parent_path(), set)) {
    LabelledPhoto& photo = set.add_photo(file, 0, 0);
    const fs::path label_file = finder.file_for(file);
    if (label_file.empty()) {
      ++backgrounds;
    } else {
      read_label_file(label_file, task, photo, set);
    }
  }
  if (backgrounds == set.photos().size())
    throw Error("none of its photos has a label file; that of images/a.jpg would be labels/a.txt");
  if (backgrounds > 0)
    set.remarks.push_back(
        fmt::format("Taken to show no object, as they have no label file: {}.", counted(backgrounds, "photo")));
}

void read_yolo_files(const fs::path& classes_file, std::span<const fs::path> label_files, LabelSet& set) {
  set.files.push_back(classes_file);
  Task task;
  about(classes_file.string(), [&] {
    const std::string text = text_of(classes_file);
    for (const std::string_view line : split(text, '\n')) {
      if (!trimmed(line).empty()) task.classes.emplace(task.classes.size(), set.add_class(line));
    }
  });
  for (const fs::path& file : label_files)
    read_label_file(file, task, set.add_photo(fs::absolute(file).replace_extension(), 0, 0), set);
}

}  // namespace velours::labels
