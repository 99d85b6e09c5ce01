#include "report/page.hpp"

#include "core/text.hpp"
#include "page_style.hpp"
#include "report/sections.hpp"

namespace velours::report {
namespace {

std::string subtitle_of(const Contents& contents) {
  const std::string photos = counted(contents.composition.lot.done, "photo");
  return contents.slices == nullptr || contents.slices->days.empty() ? photos : contents.slices->days + " · " + photos;
}

}  // namespace

std::string render_page(const Contents& contents) {
  const Composition& composition = contents.composition;
  const Palette palette(composition);
  Html body = verdict_section(contents);
  body += shares_section(composition, palette);
  body += timeline_section(composition, contents.slices);
  body += photos_section(contents, palette);
  body += heaviest_section(contents);
  body += tree_section(contents, palette);
  body += caveats_section(composition);
  return whole_page(contents.title, subtitle_of(contents), body);
}

std::string whole_page(std::string_view title, std::string_view subtitle, const Html& body) {
  return html(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>
{1}</style>
</head>
<body>
<h1>{0}</h1>
<p class="quiet">{2}</p>
{3}<footer>Made by Velours {4}.</footer>
</body>
</html>
)",
              title, Html{page_style}, subtitle, body, VELOURS_VERSION)
      .markup;
}

}  // namespace velours::report
