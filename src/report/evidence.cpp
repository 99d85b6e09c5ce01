// The sections with pictures. Each has its part of the page's 10 MB.
#include "core/text.hpp"
#include "data/series.hpp"
#include "report/sections.hpp"

namespace velours::report {
namespace {

constexpr std::size_t room_for_photos = 4'500'000;
constexpr std::size_t room_for_heaviest = 1'000'000;
constexpr std::size_t room_for_tree = 2'500'000;

Html flag_on(const Composition& composition, const std::string& photo) {
  if (composition.flagged.empty() || !composition.series) return {};
  const auto& samples = composition.series->samples;
  const auto sample = std::ranges::find(samples, photo, &Sample::name);
  return {sample != samples.end() && sample->flag != Sample::unflagged
              ? R"( <span class="tag inconclusive">flagged</span>)"
              : ""};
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

Html branches(const std::vector<CropTree::Branch>& all, const Palette& palette, std::string_view thing,
              std::size_t& room) {
  Html markup;
  for (const CropTree::Branch& branch : all) {
    const Html heading = html(R"({}{} <span class="quiet">{} · {} of the area</span>)",
                              branch.look_alikes.empty() ? Html() : swatch(palette[branch.name]), branch.name,
                              counted(branch.count, thing), percent(branch.area_share));
    if (!markup.append_within(html("<details open><summary>{}</summary>\n", heading), room)) break;
    markup += branches(branch.branches, palette, thing, room);
    Html sets;
    for (const auto& thumbnails : branch.look_alikes) {
      Html images;
      for (const Thumbnail& thumbnail : thumbnails) images.append_within(as_image(thumbnail), room);
      if (!images.markup.empty()) sets += html("<div>{}</div>\n", images);
    }
    markup += html("{}</details>\n", sets.markup.empty() ? Html() : html("<div class=\"alike\">{}</div>", sets));
  }
  return markup;
}

}  // namespace

Html photos_section(const Contents& contents, const Palette& palette) {
  Html figures;
  std::size_t room = room_for_photos;
  std::size_t shown = 0;
  for (const Picture& picture : contents.pictures) {
    const Html figure = html("<figure>{}<figcaption>{} · {}{}</figcaption></figure>\n", as_svg(picture, palette),
                             picture.name, picture.objects == 0 ? "no objects" : counted(picture.objects, "object"),
                             flag_on(contents.composition, picture.name));
    if (!figures.append_within(figure, room)) break;
    ++shown;
  }
  if (shown == 0) return {};
  const std::size_t all = contents.composition.lot.done;
  const std::string_view what = contents.has_unwanted ? "unwanted material" : "material";
  return html("<h2>{}</h2>\n{}<div class=\"figures\">\n{}</div>\n",
              contents.has_unwanted ? "The worst photos" : "Photos",
              note(shown < all ? fmt::format("The {} of {} that show the most {}.", shown, all, what)
                               : fmt::format("Those with the most {} come first.", what)),
              figures);
}

Html heaviest_section(const Contents& contents) {
  if (contents.heaviest.empty()) return {};
  Html figures;
  std::size_t room = room_for_heaviest;
  for (const Thumbnail& crop : contents.heaviest) {
    figures.append_within(
        html("<figure>{}<figcaption><strong>{}</strong> {}{}<small>{}</small></figcaption></figure>\n", as_image(crop),
             crop.class_name, percent(share_of(crop, contents.composition)), flag_on(contents.composition, crop.photo),
             crop.photo),
        room);
  }
  return html(
      "<h2>The objects that weigh most</h2>\n{}<div class=\"crops\">\n{}</div>\n",
      note("Each with its part of the whole lot's area. One that is wrongly named here moves the figures most."),
      figures);
}

Html tree_section(const Contents& contents, const Palette& palette) {
  const CropTree* tree = contents.tree;
  if (tree == nullptr || tree->branches.empty()) return {};
  std::size_t room = room_for_tree;
  return html("<h2>What was found</h2>\n{}{}", note("A sample of each class. Objects that look alike share a frame."),
              branches(tree->branches, palette, contents.composition.counted_thing(), room));
}

}  // namespace velours::report
