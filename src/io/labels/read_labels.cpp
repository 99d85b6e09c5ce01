#include "io/labels/read_labels.hpp"

#include <pugixml.hpp>

#include "base/about.hpp"
#include "base/files.hpp"
#include "base/host_memory.hpp"
#include "base/text.hpp"
#include "io/labels/formats.hpp"
#include "io/sources/names.hpp"
#include "types/label_files/coco_file.hpp"
#include "types/label_files/json_fields.hpp"

namespace velours::labels {
namespace {

namespace fs = std::filesystem;

constexpr const char* kinds_that_are_read =
    "Velours reads COCO, LabelMe's and VIA's JSON, Pascal VOC's and CVAT's XML, and YOLO by its data.yaml or by a "
    "folder with a classes.txt";

bool has_extension(const fs::path& file, const Names& extensions) {
  return contains(extensions, lower_case(file.extension().native()));
}

enum class Kind { other, coco, via, cvat, labelme, voc, yolo };

constexpr std::array kind_names{"", "COCO", "VIA", "CVAT", "LabelMe", "Pascal VOC", "YOLO"};

/// A JSON or XML file. Its content tells its kind.
class Document {
 public:
  explicit Document(fs::path file) : file_(std::move(file)) {
    std::error_code is_told_by_the_reader;
    const auto size = fs::file_size(file_, is_told_by_the_reader);
    if (!is_told_by_the_reader && size <= max_label_file_bytes)
      expect_host_room(LabelSet::loading_factor * static_cast<std::int64_t>(size));
    const std::string bytes = read_file(file_, max_label_file_bytes);
    if (!has_extension(file_, {".json", ".xml"}) && bytes.find('\0') != std::string::npos) return;
    const std::string_view text = as_text(bytes);
    if (trimmed(text).starts_with('<') || has_extension(file_, {".xml"})) {
      parse_xml(text);
    } else if (trimmed(text).starts_with('{') || has_extension(file_, {".json"})) {
      json_ = parse_json(text);
    }
  }

  [[nodiscard]] Kind kind() const {
    const pugi::xml_node root = xml_.document_element();
    // The LabelMe of MIT, another tool, has the same root as VOC.
    if (std::string_view(root.name()) == "annotation") return root.child("imagesize").empty() ? Kind::voc : Kind::other;
    if (std::string_view(root.name()) == "annotations") return Kind::cvat;
    if (json_.contains("shapes") && json_.contains("imagePath")) return Kind::labelme;
    if (json_.contains("images") || json_.contains("annotations")) return Kind::coco;
    return is_via(json_) ? Kind::via : Kind::other;
  }

  void add_to(LabelSet& set) const {
    set.files.push_back(file_);
    switch (kind()) {
      case Kind::coco:
        return read_coco(json_, set);
      case Kind::via:
        return read_via(json_, set);
      case Kind::cvat:
        return read_cvat(xml_.document_element(), set);
      case Kind::labelme:
        return read_labelme(json_, file_, set);
      case Kind::voc:
        return read_voc(xml_.document_element(), file_, set);
      case Kind::yolo:
      case Kind::other:
        const bool is_results = json_.is_array() && !json_.empty() && json_.front().contains("image_id");
        throw Error(fmt::format(
            "{}; {}",
            is_results ? "it is a list of results, without file or class names" : "it holds no labels of a known kind",
            kinds_that_are_read));
    }
  }

 private:
  void parse_xml(std::string_view text) {
    const pugi::xml_parse_result parsed =
        xml_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
    if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
    if (parsed) return;
    throw Error(fmt::format("the file is not XML: line {}: {}",
                            std::ranges::count(text.substr(0, parsed.offset), '\n') + 1,
                            lower_case(parsed.description())));
  }

  fs::path file_;
  json json_;
  pugi::xml_document xml_;
};

void read_one_file(const fs::path& file, LabelSet& set) {
  about(file.string(),
        [&] { has_extension(file, {".yaml", ".yml"}) ? read_yolo_data(file, set) : Document(file).add_to(set); });
}

/// Those that may hold labels, at any depth, in order.
std::vector<fs::path> files_in(const fs::path& folder) try {
  constexpr std::size_t max_files = 1'000'000;
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (sources::is_hidden(entry->path().filename().native()) ||
        (entry->is_directory() && fs::exists(entry->path() / "job.sqlite"))) {
      entry.disable_recursion_pending();
    } else if (has_extension(*entry, {".json", ".xml", ".txt", ".yaml"}) && !entry->is_directory()) {
      if (files.size() == max_files)
        throw Error(folder.string() + ": it holds more label files than the limit of 1,000,000");
      files.push_back(*entry);
    }
  }
  std::ranges::sort(files);
  return files;
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot list {}: {}", error.path1().string(), error.code().message()));
}

using FilesByKind = std::map<Kind, std::vector<fs::path>>;

void expect_one_kind(const fs::path& folder, const FilesByKind& found) {
  if (found.size() < 2) return;
  const auto example = [](const auto& files) {
    return fmt::format("{} ({})", kind_names.at(static_cast<std::size_t>(files.first)), files.second.front().string());
  };
  throw Error(fmt::format("{}: it holds labels of both {} and {}; name one file, or a folder with one kind",
                          folder.string(), example(*found.begin()), example(*found.rbegin())));
}

const fs::path& only_one(const fs::path& folder, const std::vector<fs::path>& sets) {
  if (sets.size() == 1) return sets.front();
  throw Error(fmt::format("{}: it holds several sets of labels, such as {} and {}; name one", folder.string(),
                          sets[0].string(), sets[1].string()));
}

/// Files of one photo each go before those of a whole set, which may have been made from them.
void read_folder(const fs::path& folder, LabelSet& set) {
  FilesByKind of_one_photo;
  FilesByKind of_a_set;
  std::vector<fs::path> yolo_data;
  std::vector<fs::path> yolo_classes;
  std::vector<fs::path> texts;
  for (const fs::path& file : files_in(folder)) {
    const std::string name = lower_case(file.filename().native());
    if (name == "data.yaml") yolo_data.push_back(file);
    if (has_extension(file, {".txt"}) && !contains(Names{"readme.txt", "train.txt", "val.txt", "test.txt"}, name))
      (name == "classes.txt" ? yolo_classes : texts).push_back(file);
    if (!has_extension(file, {".json", ".xml"})) continue;
    about(file.string(), [&] {
      const Document document(file);
      const Kind kind = document.kind();
      const bool is_of_one_photo = kind == Kind::labelme || kind == Kind::voc;
      if (kind != Kind::other) (is_of_one_photo ? of_one_photo : of_a_set)[kind].push_back(file);
      if (is_of_one_photo) document.add_to(set);
    });
  }
  const bool has_yolo = !texts.empty() && !(yolo_data.empty() && yolo_classes.empty());
  if (has_yolo) of_one_photo[Kind::yolo] = {texts.front()};
  expect_one_kind(folder, of_one_photo.empty() ? of_a_set : of_one_photo);
  if (has_yolo)
    return yolo_data.empty() ? read_yolo_files(yolo_classes, texts, set)
                             : read_one_file(only_one(folder, yolo_data), set);
  if (!of_one_photo.empty()) return;
  if (of_a_set.empty())
    throw Error(fmt::format("{}: it holds no labels of a known kind; {}", folder.string(), kinds_that_are_read));
  set = read_labels(only_one(folder, of_a_set.begin()->second));
}

}  // namespace

LabelSet read_labels(const fs::path& source) {
  LabelSet set(source.has_filename() ? source : source.parent_path());
  std::error_code is_told_by_the_reader;
  if (fs::is_directory(source, is_told_by_the_reader)) {
    read_folder(source, set);
  } else {
    read_one_file(source, set);
  }
  return set;
}

}  // namespace velours::labels
