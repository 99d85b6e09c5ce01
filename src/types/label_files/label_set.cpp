#include "types/label_files/label_set.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <fstream>
#include <tuple>
#include <utility>

#include "base/about.hpp"
#include "base/frame_name.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace velours::labels {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_path = 4096;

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

bool are_copies(const fs::path& a, const fs::path& b) {
  std::error_code counts_as_different;
  if (fs::equivalent(a, b, counts_as_different)) return true;
  if (fs::file_size(a, counts_as_different) != fs::file_size(b, counts_as_different) || counts_as_different)
    return false;
  std::ifstream one(a, std::ios::binary);
  std::ifstream other(b, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return one && other && std::equal(Bytes(one), Bytes(), Bytes(other), Bytes());
}

/// A listed path's folders may differ from the photo's because the photos were moved, or because it is of a namesake.
bool names_another_file(const fs::path& listed, const fs::path& photo, const fs::path& source) {
  const auto is_namesake = [&](const fs::path& folder) {
    std::error_code counts_as_absent;
    return fs::is_regular_file(folder / listed, counts_as_absent) && !are_copies(folder / listed, photo);
  };
  return is_namesake(source.parent_path()) || is_namesake(photo.parent_path().parent_path());
}

/// The file that a URL stands for. Label Studio serves local files as /data/local-files/?d=PATH.
std::string file_in_url(std::string_view url) {
  if (const std::size_t query = url.find("?d="); query != std::string_view::npos) url.remove_prefix(query + 3);
  url = url.substr(0, url.find('?'));
  std::string file;
  for (std::size_t i = 0; i < url.size(); ++i) {
    const std::string_view digits = url.substr(i + 1, 2);
    std::uint8_t byte = 0;
    const bool is_escape =
        url[i] == '%' && std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.begin() + 2;
    file += is_escape ? static_cast<char>(byte) : url[i];
    if (is_escape) i += 2;
  }
  std::ranges::replace(file, '\\', '/');
  return file;
}

/// Label Studio stores a.jpg as 8f3c21d0-a.jpg or 8f3c21d0__a.jpg. Empty for any other name.
std::string without_upload_prefix(std::string_view path) {
  constexpr std::size_t digits = 8;
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const bool is_date = name.starts_with("20") && name.find_first_not_of("0123456789") == digits;
  if (is_date || name.find_first_not_of("0123456789abcdef") != digits) return {};
  for (const std::string_view joint : {"-", "__"}) {
    if (name.substr(digits).starts_with(joint)) return std::string(name.substr(digits + joint.size()));
  }
  return {};
}

std::optional<Size> checked_size(double width, double height) {
  if (width == 0 || height == 0) return std::nullopt;
  for (const double side : {width, height}) {
    if (side != std::floor(side) || side < 1 || side > max_photo_side)
      throw Error(fmt::format("expected a whole number from 1 to {}, but found {}", max_photo_side, side));
  }
  const Size size{static_cast<int>(width), static_cast<int>(height)};
  if (!is_within_photo_limits(size.width, size.height))
    throw Error(fmt::format("it is {}×{}, and the limit is {} megapixels", width, height, max_photo_megapixels));
  return size;
}

}  // namespace

Instances LabelledPhoto::instances(Size upright, const std::function<int()>& orientation) const {
  Instances drawn{size_.value_or(upright), instances_};
  for (std::size_t i = drawn.items.size(); i < annotations_.size(); ++i)
    drawn.items.push_back(annotations_[i].in_photo(upright));
  for (int number = 0; Instance& instance : drawn.items) instance.id = ++number;
  const Size size = drawn.photo_size;
  if (size == upright) return drawn;
  const bool is_transposed = upright == Size{size.height, size.width};
  if (const int turn = is_transposed ? orientation() : 1; turn >= 5 && turn <= 8)
    return turned_upright(std::move(drawn), turn);
  throw Error(fmt::format("the photo is {}×{}, but it was labelled at {}×{}{}", upright.width, upright.height,
                          size.width, size.height,
                          is_transposed ? ", and no EXIF orientation says which way it was turned" : ""));
}

Instances LabelledPhoto::instances(const Photo& photo) const {
  return instances(photo.size(), [&] { return photo.orientation(); });
}

std::string LabelSet::add_class(std::string_view name) {
  name = trimmed(name);
  if (name.empty()) throw Error("a class has an empty name");
  if (known_classes_.contains(name)) return std::string(name);
  if (classes_.size() == max_classes) throw Error(fmt::format("it is past the limit of {} classes", max_classes));
  known_classes_.emplace(name);
  return classes_.emplace_back(name);
}

std::string LabelSet::add_typed_class(std::string_view name) {
  return add_class(typed_classes_.try_emplace(lower_case(trimmed(name)), name).first->second);
}

LabelledPhoto& LabelSet::add_photo(std::string path, double width, double height) {
  LabelledPhoto& photo = photos_.emplace_back(photos_.size(), checked_size(width, height));
  std::ranges::replace(path, '\\', '/');
  photo.path = path;
  photo.id = std::to_string(photos_.size());
  add_spellings(photo, std::move(path), 0);
  return photo;
}

void LabelSet::add_other_name(const LabelledPhoto& photo, const std::string& path) { add_spellings(photo, path, 3); }

void LabelSet::add_spellings(const LabelledPhoto& photo, std::string path, int doubt) {
  if (path.size() > longest_path)
    throw Error(fmt::format("its photo's path is past the limit of {} bytes", longest_path));
  std::ranges::replace(path, '\\', '/');
  const std::string file = file_in_url(path);
  for (const std::string& spelt : {path, file == path ? "" : file, without_upload_prefix(file)}) {
    if (!spelt.empty()) spellings_.emplace(parts_backwards(spelt).front(), Spelling{spelt, doubt, &photo});
    ++doubt;
  }
}

void LabelSet::add(LabelledPhoto& photo, Annotation annotation) {
  if (photo.annotations_.size() == max_objects_in_photo)
    throw Error(fmt::format("it is past the limit of {} objects in one photo", max_objects_in_photo));
  annotation.class_name = add_class(annotation.class_name);
  photo.box_only_.push_back(annotation.is_box_only());
  if (photo.size_) {
    photo.instances_.push_back(annotation.in_photo(*photo.size_));
    annotation = {.class_name = std::move(annotation.class_name),
                  .crowd = annotation.crowd,
                  .is_from_cvat = annotation.is_from_cvat};
  }
  photo.annotations_.push_back(std::move(annotation));
}

Names LabelSet::all_remarks() const {
  Names all = remarks;
  if (shapes_without_area > 0)
    all.push_back(
        fmt::format("Left out, as points and lines have no area: {}.", counted(shapes_without_area, "shape")));
  return all;
}

const LabelledPhoto* LabelSet::find_if_listed(const PhotoInfo& photo) const {
  try {
    return &find(photo);
  } catch (const Unlisted&) {
    return nullptr;
  }
}

std::vector<LabelSet::Pair> LabelSet::pair_with(std::span<const PhotoFile> photos) const {
  std::vector<Pair> pairs;
  std::vector<const PhotoFile*> owners(photos_.size());
  for (const PhotoFile& photo : photos) {
    const LabelledPhoto* listed = about(photo.name, [&] { return find_if_listed({photo.name, photo.path}); });
    if (listed == nullptr) continue;
    if (const PhotoFile* earlier = std::exchange(owners[listed->index], &photo)) {
      throw Error(fmt::format("{} in {} could be both {} and {}; give it its folder there", in_quotes(listed->path),
                              name(), earlier->name, photo.name));
    }
    pairs.push_back({&photo, listed});
  }
  return pairs;
}

const LabelledPhoto& LabelSet::find(const PhotoInfo& photo) const {
  // The name of a photo from a file depends on what else is in the lot; its path does not.
  const fs::path file = photo.file.empty() ? fs::path(photo.name) : photo.file;

  // Less doubt, then more folders in common, then the exact letter case, decide among photos of one file name.
  std::multimap<std::tuple<int, std::size_t, bool>, const LabelledPhoto*, std::greater<>> fitting;
  const auto gather = [&](const std::string& whole, int more_doubt) {
    const Names path = parts_backwards(whole);
    for (auto [it, end] = spellings_.equal_range(path.front()); it != end; ++it) {
      const auto& [spelt, doubt, listed] = it->second;
      const Names parts = parts_backwards(spelt);
      const std::size_t shared = shared_parts(parts, path);
      const auto is_of_namesake = [&](const std::string& one) {
        return names_another_file(one, file, source_) ||
               names_another_file(one + file.extension().native(), file, source_);
      };
      if ((shared < parts.size() && is_of_namesake(spelt)) || (doubt > 0 && is_of_namesake(listed->path))) continue;
      fitting.emplace(std::tuple(-2 * doubt - more_doubt, shared, whole.ends_with(spelt)), listed);
    }
  };
  gather(file, 0);
  // A frame's name ends in its time, which is no extension.
  if (file.has_extension() && !FrameName::of(file.native())) gather(fs::path(file).replace_extension(), 1);

  if (fitting.empty()) {
    const bool has_lookalike =
        std::ranges::any_of(spellings_, [name = lower_case(file.filename().native())](const auto& one) {
          return differ_in_accent_form(one.first, name);
        });
    if (!has_lookalike) throw Unlisted(name() + " does not list this photo");
    throw Error(name() + " encodes the accents of this photo's name in another way; convert both to Unicode NFC");
  }
  if (fitting.count(fitting.begin()->first) > 1) {
    throw Error(fmt::format("both {} and {} in {} could be this photo", in_quotes(fitting.begin()->second->path),
                            in_quotes(std::next(fitting.begin())->second->path), name()));
  }
  return *fitting.begin()->second;
}

}  // namespace velours::labels
