#include "quality/report/page.hpp"

#include "quality/report/sections.hpp"

namespace velours::report {

std::string render_page(const Contents& contents) {
  const Composition& composition = contents.composition;
  const Palette palette(composition, contents.unwanted);
  const bool has_days = contents.slices != nullptr && !contents.slices->days.empty();
  return render("report.html", {{"title", contents.title},
                                {"days", has_days ? Fields(contents.slices->days) : Fields()},
                                {"photo_count", composition.lot.done},
                                {"verdict", verdict_section(contents)},
                                {"shares", shares_section(composition, palette)},
                                {"timeline", timeline_section(contents)},
                                {"evidence", evidence_section(contents, palette)},
                                {"caveats", caveats_section(composition)},
                                {"method", method_section(composition)}});
}

}  // namespace velours::report
