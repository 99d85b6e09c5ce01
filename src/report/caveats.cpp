#include "core/text.hpp"
#include "report/sections.hpp"

namespace velours::report {
namespace {

Html list(std::string_view heading, std::string_view explanation, const auto& items, const auto& render) {
  if (items.empty()) return {};
  const auto item = [&](const auto& one) { return html("<li>{}</li>\n", render(one)); };
  return html("<h3>{}</h3>\n{}<ul>\n{}</ul>\n", heading, note(explanation),
              first_of(items, 100, item, "<li>and {} more</li>\n"));
}

Html fact(std::string_view label, const auto& value) { return html("<div><dt>{}</dt><dd>{}</dd></div>", label, value); }

}  // namespace

Html caveats_section(const Composition& composition) {
  Html facts = fact("Counted", composition.counted_photos());
  facts += fact("Repeated", composition.repeated_photos());
  if (composition.copies > 0) facts += fact("Copies", composition.copies);
  if (composition.departed_photos > 0) facts += fact("No longer there", composition.departed_photos);
  facts += fact("Flagged", composition.flagged_photos());
  facts += fact("Empty", composition.empty_photos);
  facts += fact("Capped", composition.capped_photos.size());
  facts += fact("Failed", composition.lot.failed.size());
  if (const Camera* camera = composition.least_seeing_camera()) facts += fact("Time seen", percent(camera->seen));

  Html lists;
  if (composition.cameras.size() > 1) {
    lists += list("Cameras", "Each is judged by itself. The time seen is that of the one that saw least.",
                  composition.cameras, [](const Camera& camera) {
                    return html("{}: {}, and {} of the time seen", camera.name, counted(camera.photos, "photo"),
                                percent(camera.seen));
                  });
  }
  lists += list("Flagged",
                "These differ from the usual photos, as behind a dirty lens or in failing light. They are counted.",
                composition.flagged, [](const FlaggedStretch& stretch) {
                  return html("{} to {}, {}: {}", stretch.first, stretch.last, counted(stretch.photos, "photo"),
                              stretch.reasons());
                });
  lists += list("Still stretches", "The belt seems to have stood. Each stretch counts as one photo.",
                composition.stills, [](const StillStretch& still) {
                  return html("{} to {}: {} left out", still.first, still.last, counted(still.repeats, "photo"));
                });
  lists += list("Capped", "The detector found more objects than it may return, so some are missing.",
                composition.capped_photos, [](const std::string& name) { return name; });
  lists += list("Failed", "These are missing from the figures.", composition.lot.failed, [](const FailedPhoto& failed) {
    // What follows a reason's first line is for programmers.
    constexpr std::size_t longest = 500;
    return html("{}: {}", failed.name, split(failed.reason, '\n').front().substr(0, longest));
  });
  return html("<h2>The photos behind the figures</h2>\n<dl>{}</dl>\n{}", facts, lists);
}

}  // namespace velours::report
