// Feeds bytes to each parser. It may refuse them with one of our errors; whatever else it does is a finding.
// With libFuzzer, VELOURS_PARSER names the parser. Without, `fuzz_parsers FOLDER` replays the files in FOLDER/PARSER.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <source_location>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "device/torch/torch_call.hpp"
#include "io/labels/read_labels.hpp"
#include "io/photo/decode.hpp"
#include "io/photo/exif.hpp"
#include "io/remote/url.hpp"
#include "io/sources/list_file.hpp"
#include "models/archive/archive.hpp"
#include "models/interface/card.hpp"
#include "models/onnx/survey.hpp"
#include "quality/mail/message.hpp"
#include "quality/time/lots_file.hpp"
#include "quality/time/name_pattern.hpp"
#include "types/label_files/coco_file.hpp"
#include "velours/coco_mask.hpp"
#include "velours/pipeline.hpp"

namespace velours {
namespace {

/// An input may name any URL, and none is to be asked for.
Registry offline_registry() {
  Registry registry = standard_registry();
  registry.fetch_file = nullptr;
  return registry;
}

namespace fs = std::filesystem;

constexpr std::string_view plain_labels = R"({"images": [], "annotations": [],
  "categories": [{"id": 1, "name": "metal"}, {"id": 2, "name": "paper"}, {"id": 3, "name": "plastic"}]})";

constexpr std::string_view plain_pipeline = R"(steps:
  labels: {type: load_coco, file: labels.json}
  crops: {type: crop, in: {instances: labels}}
  unique: {type: priority_nms, in: {instances: labels}}
  shares: {type: composition, in: {instances: unique}, limits: {metal: {max: 1%}}})";

void expect(bool holds, const std::source_location& where = std::source_location::current()) {
  if (holds) return;
  std::cerr << where.file_name() << ':' << where.line() << ": this does not hold\n";
  std::abort();
}

fs::path written(const fs::path& file, std::string_view bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

/// The working folder, for the parsers that take files.
class Workplace {
 public:
  Workplace() {
    expect(mkdtemp(folder_.data()) != nullptr);
    fs::current_path(folder_);
    written("labels.json", plain_labels);
    written("classes.txt", "metal\npaper\n");
    fs::create_directories("yolo/images");
    fs::create_directories("yolo/labels");
    written("yolo/images/a.jpg", "");
  }
  Workplace(const Workplace&) = delete;
  Workplace& operator=(const Workplace&) = delete;
  ~Workplace() {
    std::error_code ignored;
    fs::current_path(before_, ignored);
    fs::remove_all(folder_, ignored);
  }

 private:
  fs::path before_ = fs::current_path();
  std::string folder_ = fs::temp_directory_path() / "velours-fuzz-XXXXXX";
};

const Registry& registry() {
  static const Registry standard = offline_registry();
  return standard;
}

/// Takes a number off the front of `bytes`, with zeros for what is missing.
template <class Number>
Number take(std::string_view& bytes) {
  Number number{};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&number), sizeof number));
  return number;
}

Size take_size(std::string_view& bytes) { return {take<std::uint8_t>(bytes), take<std::uint8_t>(bytes)}; }

void expect_round_trips(const Mask& mask) {
  try {
    expect(unpack_mask(pack_mask(mask)) == mask);
    if (mask.size().area() > 1 << 16) return;
    expect(from_coco_string(mask.size(), to_coco_string(mask)) == mask);
    expect(from_coco_polygons(mask.size(), to_coco_polygons(mask)) == mask);
  } catch (const Error&) {
    expect(false);
  }
}

/// Paths that leave the working folder would make a run depend on the machine.
void check_if_self_contained(const PipelineSpec& spec) {
  for (const StepSpec& step : spec.steps) {
    const std::string params = step.params.describe();
    if (params.find_first_of("/\\") != std::string::npos || params.find("..") != std::string::npos) return;
  }
  const Pipeline checked(spec, registry());
}

void pipeline(std::string_view bytes) { check_if_self_contained(parse_pipeline(bytes)); }

void overrides(std::string_view bytes) {
  static const PipelineSpec plain = parse_pipeline(plain_pipeline);
  PipelineSpec spec = plain;
  for (const std::string_view assignment : split(bytes, '\n')) override_setting(spec, assignment);
  check_if_self_contained(spec);
}

void expect_sound_labels(const labels::LabelSet& set) {
  const labels::LabelledPhoto& photo = set.find({.name = "lot/a.jpg"});
  const auto [width, height] = photo.size().value_or(Size{60, 40});
  const bool is_small = std::int64_t{width} * height <= 1 << 20;
  const Instances instances = photo.instances(is_small ? Size{height, width} : Size{width, height}, [] { return 7; });
  for (const Instance& instance : instances.items) {
    expect(instance.mask.size() == instances.photo_size);
    expect(instance.box.width() >= 0 && instance.box.height() >= 0);
    expect(std::ranges::count(set.classes(), instance.class_name) == 1);
  }
}

void coco_file(std::string_view bytes) { expect_sound_labels(labels::read_coco_file(written("input", bytes), {})); }

void label_file(std::string_view bytes) { expect_sound_labels(labels::read_labels(written("other.labels", bytes))); }

void read_yolo(std::string_view data, std::string_view lines) {
  written("yolo/labels/a.txt", lines);
  const labels::LabelSet set = labels::read_labels(written("yolo/data.yaml", data));
  const Size size{60, 40};
  const Instances instances = set.photos().front().instances(size, {});
  for (const Instance& instance : instances.items) expect(instance.mask.size() == size);
}

void yolo_data(std::string_view bytes) {
  if (bytes.find_first_of("/\\") != std::string_view::npos || bytes.find("..") != std::string_view::npos)
    throw Error("it may leave the working folder");
  read_yolo(bytes, "1 0.5 0.5 0.2 0.2");
}

void yolo_lines(std::string_view bytes) { read_yolo("{train: images, names: [metal, paper]}", bytes); }

void coco_string(std::string_view bytes) {
  const Size size = take_size(bytes);
  expect_round_trips(from_coco_string(size, bytes));
}

void coco_counts(std::string_view bytes) {
  const Size size = take_size(bytes);
  std::vector<std::uint32_t> counts;
  std::int64_t left = size.area();
  while (!bytes.empty()) left -= counts.emplace_back(take<std::uint8_t>(bytes));
  if (left > 0) counts.push_back(static_cast<std::uint32_t>(left));  // the right total is too rare by chance
  expect_round_trips(from_coco_counts(size, counts));
}

void coco_polygons(std::string_view bytes) {
  const Size size = take_size(bytes);
  std::vector<Polygon> polygons(1);
  while (!bytes.empty()) {
    polygons.back().push_back({take<float>(bytes), take<float>(bytes)});
    if (take<std::uint8_t>(bytes) == 0) polygons.emplace_back();
  }
  expect_round_trips(from_coco_polygons(size, polygons));
}

/// The input lacks the checksum, which no mutation would get right.
void packed_mask(std::string_view bytes) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  expect_round_trips(unpack_mask(std::string(bytes).append(reinterpret_cast<const char*>(&hash), sizeof hash)));
}

void stored_value(std::string_view bytes) {
  const auto& types = registry().data_types();
  const DataType& type = std::next(types.begin(), take<std::uint8_t>(bytes) % std::ssize(types))->second;
  if (!type.load) throw Error("the type is not stored");  // so that no good case passes unread
  const std::string saved = type.save(type.load(bytes));
  expect(type.save(type.load(saved)) == saved);
}

void model_archive(std::string_view bytes) {
  torch_call([&] { model::sound_format_of(written("input", bytes)); });
}

void onnx_file(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  for (const auto& [name, size] : model::external_weights_of(stream))
    expect(!name.starts_with('/') && name.find("../") == std::string::npos);
}

void model_card(std::string_view bytes) {
  const model::ModelCard foreign = model::parse_ultralytics_card(bytes);
  const model::ModelCard card = foreign.classes.empty() ? model::parse_card({std::string(bytes)}) : foreign;
  if (const auto& detector = card.detector) {
    expect(std::min(detector->size.width, detector->size.height) >= 1 && detector->limits.max_objects >= 1);
  }
  expect(card.size.value_or(1) >= 1 && card.size.value_or(1) <= model::max_crop_size);
  for (const float mean : card.mean.value_or(Rgb{})) expect(std::isfinite(mean));
  for (const float deviation : card.deviation.value_or(Rgb{1, 1, 1})) expect(std::isnormal(deviation));
}

void photo_file(std::string_view bytes) {
  const photo::Header header = photo::read_header(bytes);
  expect(header.peak_bytes >= header.size.area() * Image::channels);
  if (header.size.area() <= 1 << 18) expect(photo::decode(bytes).size() == header.size);  // large ones are only slow
}

void exif(std::string_view bytes) { static_cast<void>(photo::read_exif(bytes)); }

void lots_file(std::string_view bytes) {
  absl::TimeZone zone;
  expect(absl::LoadTimeZone("Europe/Paris", &zone));
  absl::Time latest = absl::InfinitePast();
  // A first line that names it stands for the parameter.
  const timing::LotsFormat format{.encoding = bytes.starts_with("1252\n") ? "windows-1252" : ""};
  for (const timing::Period& lot : timing::read_lots(bytes, zone, format)) {
    expect(std::exchange(latest, lot.end) <= lot.start && lot.start < lot.end);
  }
}

/// The first line is a pattern, and the rest a name.
void name_pattern(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  if (!timing::NamePattern(std::string(bytes.substr(0, end))).find_in(bytes.substr(end)))
    throw Error("it does not match");
}

/// As every text of a mail. None may add a header.
void mailbox(std::string_view bytes) {
  const std::optional<mail::Mailbox> read = mail::Mailbox::read(bytes);
  if (!read) throw Error("it is no address");
  const std::string text(bytes);
  const std::string mime = mail::to_mime({*read, {*read}, text, text, text, text}, mail::Purpose::draft);
  const auto lines = split(std::string_view(mime).substr(0, mime.find("\r\n\r\n")), '\n');
  expect(std::ranges::count_if(lines, [](std::string_view line) { return !line.starts_with(' '); }) == 6);
}

void photo_list(std::string_view bytes) { expect(!sources::read_list(bytes, "list.txt").empty()); }

/// What is stored of a URL holds no login, and leads to the same server.
void url(std::string_view bytes) {
  const auto parsed = remote::Url::parse(bytes);
  expect(parsed.host.find('@') == std::string::npos);
  expect(remote::Url::from_identity(parsed.identity()).host == parsed.host);
}

using Parser = void (*)(std::string_view);

const std::map<std::string, Parser> parsers{
    {"pipeline", pipeline},
    {"overrides", overrides},
    {"coco_file", coco_file},
    {"label_file", label_file},
    {"yolo_data", yolo_data},
    {"yolo_lines", yolo_lines},
    {"coco_string", coco_string},
    {"coco_counts", coco_counts},
    {"coco_polygons", coco_polygons},
    {"packed_mask", packed_mask},
    {"stored_value", stored_value},
    {"model_archive", model_archive},
    {"onnx_file", onnx_file},
    {"model_card", model_card},
    {"photo_file", photo_file},
    {"exif", exif},
    {"lots_file", lots_file},
    {"name_pattern", name_pattern},
    {"mailbox", mailbox},
    {"photo_list", photo_list},
    {"url", url},
};

bool accepts(Parser parser, std::string_view bytes) {
  try {
    parser(bytes);
    return true;
  } catch (const OutOfMemory&) {
    throw;  // it would stop a whole job, where a refusal fails one file
  } catch (const Error& refusal) {
    expect(std::strlen(refusal.what()) > 0);
    return false;
  }
}

}  // namespace
}  // namespace velours

// LibTorch's zip reader leaks its directory when its constructor throws. For OpenMP, see support/main.cpp.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): LeakSanitizer's name
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:libtorch_cpu.so\nleak:__kmp_allocate";
}

#ifdef VELOURS_LIBFUZZER

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const velours::Workplace workplace;
  static const char* name = std::getenv("VELOURS_PARSER");
  velours::accepts(velours::parsers.at(name != nullptr ? name : ""), {data, size});
  return 0;
}

#else

int main(int count, char** words) try {
  using namespace velours;
  expect(count == 2);
  const fs::path cases = fs::absolute(words[1]);
  const Workplace workplace;
  for (const auto& [name, parser] : parsers) {
    for (const fs::path& file : fs::directory_iterator(cases / name)) {
      std::cout << file.string() << '\n' << std::flush;
      const bool is_good = file.filename().string().starts_with("good");
      expect(accepts(parser, read_file(file, 1 << 20)) == is_good);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

#endif
