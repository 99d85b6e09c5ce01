// The model's errors, audits and corrections in words.
#include "quality/statistics/error_words.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>
#include <set>

#include "base/names.hpp"
#include "base/text.hpp"

namespace velours {
namespace {

/// Why the measured accuracy leaves limits open.
void add_weak_classes(const Composition& lot, Names& sentences) {
  std::set<std::string> limited;
  for (const Limit& limit : lot.limits) {
    if (limit.verdict != Verdict::inconclusive) continue;
    const Share& share = lot.share(limit.name);
    limited.insert(share.members.begin(), share.members.end());
    if (share.members.empty()) limited.insert(share.name);
  }
  limited.erase(lot.rest);
  Names unlabelled;
  for (const std::string& name : limited) {
    const auto& classes = lot.model_errors.classes;
    const auto own =
        std::ranges::find(classes, lower_case(name), [](const ClassAccuracy& one) { return lower_case(one.name); });
    if (own == classes.end() || !own->by_area.recall) {
      unlabelled.push_back(name);
    } else if (own->by_area.recall->value < 0.5) {
      sentences.push_back(fmt::format("The model hardly sees {}: it found {} of its labelled area.", name,
                                      percent(own->by_area.recall->value)));
    }
  }
  if (!unlabelled.empty())
    sentences.push_back(fmt::format("The labelled photos hold no {}, so nothing shows that the model sees it.",
                                    listed(unlabelled, "or")));
}

}  // namespace

std::string_view to_string(ModelCheck check) {
  return std::array{"unchecked", "measured", "audited"}.at(static_cast<std::size_t>(check));
}

std::string_view in_words(ModelCheck check) {
  return std::array{"model never checked", "accuracy measured earlier", "audited on this lot"}.at(
      static_cast<std::size_t>(check));
}

std::string to_string(const Correction& correction) {
  if (correction.from.empty()) return fmt::format("added object {} as {}", correction.object, correction.to);
  if (correction.to.empty()) return fmt::format("removed object {}, which was {}", correction.object, correction.from);
  return fmt::format("renamed object {} from {} to {}", correction.object, correction.from, correction.to);
}

std::string utc_text(Time time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

std::string Composition::about_intervals() const {
  constexpr std::string_view sampling = "The 95% intervals cover the chance of which material was photographed";
  const std::string photos = counted(model_errors.labelled_photos, "photo");
  switch (model_errors.check) {
    case ModelCheck::audited:
      return fmt::format(
          "{}, and the model's errors as an audit of {} of this lot found them. The shares are corrected for those.",
          sampling, photos);
    case ModelCheck::measured:
      return fmt::format(
          "{}, and the model's errors as {} has them from {}. The shares are corrected for those, which takes this lot "
          "to be like them.",
          sampling, model_errors.source, photos);
    case ModelCheck::unchecked:
      break;
  }
  return fmt::format("{}. They do not cover the model's errors, which were never measured.", sampling);
}

std::vector<std::string> remarks_on_errors(const Composition& lot) {
  const ModelErrors& errors = lot.model_errors;
  Names sentences;
  if (errors.check == ModelCheck::measured && errors.labelled_photos > 0) add_weak_classes(lot, sentences);
  if (!errors.caveat.empty()) sentences.push_back(errors.caveat);
  const auto add_count = [&](std::size_t count, std::string_view noun, std::string_view what) {
    if (count > 0) sentences.push_back(fmt::format("{}: {}.", what, counted(count, noun)));
  };
  add_count(errors.skipped_photos, "photo",
            "Drawn but missing from the audit, so the intervals allow for anything in them");
  add_count(errors.waiting_photos, "photo", "Drawn for an audit that is not yet named under `audit`");
  add_count(errors.relabelled_photos, "photo",
            "In the audit's file but no part of a draw, and so taken as corrections");
  add_count(lot.corrections.size(), "object", "Corrected by people");
  return sentences;
}

}  // namespace velours
