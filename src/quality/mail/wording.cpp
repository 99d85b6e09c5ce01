#include "quality/mail/wording.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/names.hpp"
#include "base/text.hpp"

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

/// Slices and gaps whose time went mostly unseen. An hour in which the photos only begin or end is no news.
Names unseen_periods(const ReportPage& page) {
  Names names;
  if (!page.slices) return names;
  for (const TimeSlice& slice : page.slices->items) {
    if (slice.start && !slice.is_cut_by_the_job && slice.composition.has(Doubt::unseen))
      names.push_back(slice.kind == TimeSlice::Kind::gap ? "from " + slice.start->local : slice.name);
  }
  return names;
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
                             counted(share.count, "object")));
  }
  return text;
}

}  // namespace

std::string subject_of(const ReportPage& page, bool is_correction) {
  const Composition& lot = page.composition;
  Names doubts;
  const auto doubt = [&](std::size_t count, std::string_view noun, std::string_view state) {
    if (count > 0) doubts.push_back(fmt::format("{} {}", counted(count, noun), state));
  };
  if (is_correction) doubts.emplace_back("correction");
  if (!lot.flagged.empty()) doubts.emplace_back("check the camera");
  doubt(lot.flagged_photos(), "photo", "flagged");
  if (lot.has(Doubt::unseen))
    doubts.push_back(
        fmt::format("only {:.0f}% of the time seen", std::floor(100 * lot.least_seeing_camera()->seen + 1e-9)));
  if (lot.has(Doubt::assumed)) doubts.emplace_back("hardly anything found");
  if (lot.has(Doubt::capped)) doubt(lot.capped_photos.size(), "photo", "capped");
  if (lot.has(Doubt::departed)) doubt(lot.departed_photos, "finished photo", "left the folder");
  if (lot.has(Doubt::order)) doubts.emplace_back("order of the photos unknown");
  if (lot.has(Doubt::rates)) doubts.emplace_back("cameras at different rates");
  if (lot.has(Doubt::overlap)) doubts.emplace_back("only some photos overlap");
  if (lot.has(Doubt::accuracy)) doubts.emplace_back("model's errors in doubt");
  if (lot.wrong_clock_photos > 0) doubts.emplace_back("wrong clock");
  doubt(lot.lot.failed.size(), "photo", "not measured");
  // A short stop is no news.
  if (lot.repeated_photos() > lot.counted_photos()) doubt(lot.repeated_photos(), "photo", "of a standing belt");
  if (lot.verdict != Verdict::fail)
    doubt(periods_with(page, Verdict::fail).size(), has_lots(page) ? "lot" : "period", "out of limits");
  if (lot.verdict == Verdict::pass && has_lots(page) && !lots_pass(page)) {
    doubt(periods_with(page, Verdict::inconclusive).size(), "lot", "undecided");
    if (doubts.empty()) doubts.emplace_back("no lot judged");
  } else if (lot.verdict == Verdict::pass) {
    doubt(unseen_periods(page).size(), "period", "mostly unseen");
  }
  const std::string check = lot.verdict == Verdict::none ? "" : fmt::format(" [{}]", in_words(lot.model_errors.check));
  return fmt::format("{}{}: {}{}", verdict_word(lot.verdict),
                     doubts.empty() ? "" : fmt::format(" ({})", fmt::join(doubts, ", ")), page.title, check);
}

std::string body_of(const ReportPage& page, const std::string& earlier_verdict) {
  const Composition& lot = page.composition;
  std::string text =
      line(page.title) +
      line(fmt::format("{}, from {}{}.", verdict_word(lot.verdict), counted(lot.counted_photos(), "photo"),
                       page.slices && !page.slices->days.empty() ? " of " + page.slices->days : "")) +
      "\n";
  if (!earlier_verdict.empty()) {
    text += line(fmt::format("This corrects the earlier verdict, which was {}. Photos came late, people reviewed the "
                             "lot, or its times were changed.",
                             earlier_verdict)) +
            "\n";
  }
  for (const Limit& limit : lot.limits) {
    const Share& share = lot.share(limit.name);
    text += line(fmt::format("{}, {}: {}. Measured {} ({}).", limit.name, to_string(limit), to_string(limit.verdict),
                             percent(limit.figure_of(share), &limit), to_string(limit.interval_of(share), &limit)));
  }
  Names remarks = lot.remarks();
  if (const auto failures = page.slices ? page.slices->remark_on_failures() : std::nullopt)
    remarks.push_back(*failures);
  if (const Names open = periods_with(page, Verdict::inconclusive); has_lots(page) && !open.empty()) {
    remarks.push_back("Inconclusive: " + listed(open) + ".");
  }
  if (const Names unseen = unseen_periods(page); !unseen.empty())
    remarks.push_back("Mostly unseen: " + listed(unseen) + ".");
  if (page.slices) remarks.insert(remarks.end(), page.slices->remarks.begin(), page.slices->remarks.end());
  if (!lot.limits.empty()) text += "\n";
  for (const std::string& remark : remarks) text += line(remark);
  return fmt::format("{}{}{}\n{}\nThe full report is attached.\n", text, remarks.empty() ? "" : "\n", share_lines(lot),
                     lot.about_intervals());
}

bool passes(const ReportPage& page) {
  const auto casts_doubt = [](const FlaggedStretch& stretch) {
    return std::ranges::any_of(stretch.departures, &Departure::is_of_picture);
  };
  return page.composition.verdict == Verdict::pass && std::ranges::none_of(page.composition.flagged, casts_doubt) &&
         periods_with(page, Verdict::fail).empty() && unseen_periods(page).empty() &&
         (!has_lots(page) || lots_pass(page));
}

}  // namespace velours::mail
