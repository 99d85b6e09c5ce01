#include "mail/wording.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/names.hpp"
#include "core/text.hpp"

namespace velours::mail {
namespace {

Names periods_with(const ReportPage& page, Verdict verdict) {
  return page.slices ? page.slices->names_with(verdict) : Names();
}

bool has_lots(const ReportPage& page) { return page.slices && page.slices->are_lots; }

bool lots_pass(const ReportPage& page) {
  bool has_any = false;
  for (const TimeSlice& slice : page.slices->items) {
    if (slice.kind != TimeSlice::Kind::period) continue;
    if (slice.composition.verdict != Verdict::pass) return false;
    has_any = true;
  }
  return has_any;
}

std::string line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return absl::ascii_iscntrl(letter); }, ' ');
  return text + "\n";
}

std::string verdict_word(Verdict verdict) {
  return verdict == Verdict::none ? "NO VERDICT" : absl::AsciiStrToUpper(std::string(to_string(verdict)));
}

std::string share_lines(const Composition& lot) {
  constexpr std::size_t most = 20;
  const std::vector<Share> classes = largest_first(lot.classes);
  std::string text = "Shares of the area:\n";
  for (const Share& share : std::span(classes).first(std::min(most, classes.size()))) {
    text += line(fmt::format("  {}: {} ({})", share.name, percent(share.area_share, lot.limit(share.name)),
                             counted(share.count, lot.counted_thing())));
  }
  return text;
}

}  // namespace

std::string subject_of(const ReportPage& page) {
  const Composition& lot = page.composition;
  Names doubts;
  const auto doubt = [&](std::size_t count, std::string_view noun, std::string_view state) {
    if (count > 0) doubts.push_back(fmt::format("{} {}", counted(count, noun), state));
  };
  if (!lot.flagged.empty()) doubts.emplace_back("check the camera");
  doubt(lot.flagged_photos(), "photo", "flagged");
  doubt(lot.lot.failed.size(), "photo", "not measured");
  // A short stop is no news.
  if (lot.counted_photos() < lot.lot.done / 2)
    doubt(lot.lot.done - lot.counted_photos(), "photo", "of a standing belt");
  if (lot.verdict != Verdict::fail)
    doubt(periods_with(page, Verdict::fail).size(), has_lots(page) ? "lot" : "period", "out of limits");
  if (lot.verdict == Verdict::pass && has_lots(page) && !lots_pass(page)) {
    doubt(periods_with(page, Verdict::inconclusive).size(), "lot", "undecided");
    if (doubts.empty()) doubts.emplace_back("no lot judged");
  }
  return fmt::format("{}{}: {}", verdict_word(lot.verdict),
                     doubts.empty() ? "" : fmt::format(" ({})", fmt::join(doubts, ", ")), page.title);
}

std::string body_of(const ReportPage& page) {
  const Composition& lot = page.composition;
  std::string text =
      line(page.title) +
      line(fmt::format("{}, from {}{}.", verdict_word(lot.verdict), counted(lot.counted_photos(), "photo"),
                       page.slices && !page.slices->days.empty() ? " of " + page.slices->days : "")) +
      "\n";
  for (const Limit& limit : lot.limits) {
    const Share& share = lot.share(limit.name);
    text += line(fmt::format("{}, {}: {}. Measured {} ({}).", limit.name, to_string(limit), to_string(limit.verdict),
                             percent(limit.figure_of(share), &limit), to_string(limit.interval_of(share), &limit)));
  }
  Names remarks = lot.remarks();
  if (const Names failing = periods_with(page, Verdict::fail); !failing.empty())
    remarks.push_back("Out of limits: " + listed(failing) + ".");
  if (const Names open = periods_with(page, Verdict::inconclusive); has_lots(page) && !open.empty()) {
    remarks.push_back("Inconclusive: " + listed(open) + ".");
  }
  if (page.slices) remarks.insert(remarks.end(), page.slices->remarks.begin(), page.slices->remarks.end());
  if (!lot.limits.empty()) text += "\n";
  for (const std::string& remark : remarks) text += line(remark);
  return fmt::format("{}{}{}\n{}\nThe full report is attached.\n", text, remarks.empty() ? "" : "\n", share_lines(lot),
                     Composition::about_intervals);
}

bool passes(const ReportPage& page) {
  const auto casts_doubt = [](const FlaggedStretch& stretch) {
    return std::ranges::any_of(stretch.departures, &Departure::is_of_picture);
  };
  return page.composition.verdict == Verdict::pass && std::ranges::none_of(page.composition.flagged, casts_doubt) &&
         periods_with(page, Verdict::fail).empty() && (!has_lots(page) || lots_pass(page));
}

}  // namespace velours::mail
