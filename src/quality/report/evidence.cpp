// The sections with pictures. Each has its part of the page's 10 MB.
#include "base/text.hpp"
#include "quality/report/sections.hpp"
#include "quality/statistics/series.hpp"

namespace velours::report {
namespace {

constexpr std::size_t room_for_photos = 4'000'000;
constexpr std::size_t room_for_heaviest = 1'000'000;
constexpr std::size_t room_for_tree = 2'500'000;

/// Takes from `room` the bytes that a template makes of an item. False, and nothing taken, if they do not fit.
bool take_room(std::size_t& room, const std::string& template_name, const char* item_name, const Fields& item) {
  const std::size_t bytes = render(template_name, {{item_name, item}}).size();
  if (bytes > room) return false;
  room -= bytes;
  return true;
}

bool is_flagged(const Composition& composition, const std::string& photo) {
  if (composition.flagged.empty() || !composition.series) return false;
  const auto& samples = composition.series->samples;
  const auto sample = std::ranges::find(samples, photo, &Sample::name);
  return sample != samples.end() && sample->flag != Sample::unflagged;
}

/// The part of the lot's area that one object takes.
double share_of(const Thumbnail& crop, const Composition& composition) {
  auto own = static_cast<double>(crop.area);
  auto all = static_cast<double>(composition.area);
  if (const Series* series = composition.series.get()) {
    all = 0;
    for (const Sample& photo : series->samples) {
      if (photo.name == crop.photo) own = series->pixel_weight(photo) * static_cast<double>(crop.area);
      if (!photo.counts() || photo.departed) continue;
      for (const Amount& amount : photo.amounts) all += series->pixel_weight(photo) * static_cast<double>(amount.area);
    }
  }
  return own / std::max(all, own);
}

Fields photos_of(const Contents& contents, const Palette& palette) {
  Fields shown = Fields::array();
  std::size_t room = room_for_photos;
  for (const Picture& picture : contents.pictures) {
    Fields figure = fields_of(picture, palette);
    figure["is_flagged"] = is_flagged(contents.composition, picture.name);
    figure["caption"] = contents.captions.of(picture.name, picture.time);
    if (!take_room(room, "photo_figure.html", "picture", figure)) break;
    shown.push_back(std::move(figure));
  }
  return shown;
}

Fields belt_of(const Contents& contents, const Palette& palette) {
  if (!contents.belt) return nullptr;
  const auto& [picture, first, last, classes] = *contents.belt;
  const auto unwanted =
      std::ranges::count_if(classes, [&](const std::string& name) { return contains(contents.unwanted, name); });
  Fields belt{{"picture", fields_of(picture, palette)},
              {"from", contents.captions.of(first.name, first.time)},
              {"to", contents.captions.of(last.name, last.time)},
              {"camera", contents.composition.cameras.size() > 1 ? Fields(last.camera) : Fields()},
              {"unwanted", unwanted}};
  belt["picture"]["name"] = "The belt, unrolled";
  return belt;
}

/// Null unless the worst photo has a time, and anything unwanted.
Fields worst_time_of(const Contents& contents) {
  if (contents.pictures.empty() || !contents.pictures.front().time) return nullptr;
  const Picture& worst = contents.pictures.front();
  const auto is_unwanted = [&](const Outline& outline) { return contains(contents.unwanted, outline.class_name); };
  return std::ranges::any_of(worst.outlines, is_unwanted) ? Fields(contents.captions.of(worst.name, worst.time))
                                                          : Fields();
}

Fields heaviest_of(const Contents& contents) {
  Fields shown = Fields::array();
  std::size_t room = room_for_heaviest;
  for (const Thumbnail& crop : contents.heaviest) {
    Fields figure = fields_of(crop);
    figure["caption"] = contents.captions.of(crop.photo, crop.time);
    figure["share"] = percent(share_of(crop, contents.composition));
    figure["is_flagged"] = is_flagged(contents.composition, crop.photo);
    if (take_room(room, "crop_figure.html", "thumbnail", figure)) shown.push_back(std::move(figure));
  }
  return shown;
}

Fields branches_of(const std::vector<CropTree::Branch>& all, const Palette& palette, std::size_t& room) {
  Fields shown = Fields::array();
  for (const CropTree::Branch& branch : all) {
    Fields own{{"name", branch.name},
               {"colour", branch.look_alikes.empty() ? Fields() : Fields(palette[branch.name])},
               {"count", counted(branch.count, "object")},
               {"share", percent(branch.area_share)},
               {"look_alikes", Fields::array()},
               {"branches", Fields::array()}};
    if (!take_room(room, "branch.html", "branch", own)) break;
    own["branches"] = branches_of(branch.branches, palette, room);
    for (const auto& thumbnails : branch.look_alikes) {
      Fields images = Fields::array();
      for (const Thumbnail& thumbnail : thumbnails) {
        Fields image = fields_of(thumbnail);
        if (take_room(room, "thumbnail.html", "thumbnail", image)) images.push_back(std::move(image));
      }
      if (!images.empty()) own["look_alikes"].push_back(std::move(images));
    }
    shown.push_back(std::move(own));
  }
  return shown;
}

}  // namespace

Fields evidence_section(const Contents& contents, const Palette& palette) {
  Fields section{{"has_unwanted", !contents.unwanted.empty()}, {"belt", belt_of(contents, palette)},
                 {"worst_time", worst_time_of(contents)},      {"photos", photos_of(contents, palette)},
                 {"heaviest", heaviest_of(contents)},          {"tree", nullptr}};
  if (contents.tree != nullptr) {
    std::size_t room = room_for_tree;
    section["tree"] = branches_of(contents.tree->branches, palette, room);
  }
  return section;
}

}  // namespace velours::report
