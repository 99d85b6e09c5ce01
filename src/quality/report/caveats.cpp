#include "base/text.hpp"
#include "quality/report/sections.hpp"

namespace velours::report {

Fields caveats_section(const Composition& composition) {
  const auto percent_if_known = [](std::optional<double> part) { return part ? Fields(percent(part)) : Fields(); };
  const auto camera = [&](const Camera& one) -> Fields {
    return {{"name", one.name},
            {"photos", one.photos},
            {"seen", percent(one.seen)},
            {"belt_seen", percent_if_known(one.belt_seen)}};
  };
  const auto flagged = [](const FlaggedStretch& one) -> Fields {
    return {{"first", one.first}, {"last", one.last}, {"photos", one.photos}, {"reasons", one.reasons()}};
  };
  const auto still = [](const StillStretch& one) -> Fields {
    return {{"first", one.first}, {"last", one.last}, {"repeats", one.repeats}};
  };
  const auto failed = [](const FailedPhoto& one) -> Fields {
    // What follows a reason's first line is for programmers.
    constexpr std::size_t longest = 500;
    return {{"name", one.name}, {"reason", split(one.reason, '\n').front().substr(0, longest)}};
  };
  const Camera* least_seeing = composition.least_seeing_camera();
  const Fields counts{{"counted", composition.counted_photos()},
                      {"repeated", composition.repeated_photos()},
                      {"overlapping", composition.overlapping_photos},
                      {"belt_seen", percent_if_known(composition.belt_seen())},
                      {"copies", composition.copies},
                      {"departed", composition.departed_photos},
                      {"flagged", composition.flagged_photos()},
                      {"empty", composition.empty_photos},
                      {"capped", composition.capped_photos.size()},
                      {"failed", composition.lot.failed.size()},
                      {"time_seen", least_seeing != nullptr ? Fields(percent(least_seeing->seen)) : Fields()}};
  constexpr std::size_t most = 100;
  return {{"counts", counts},
          {"cameras", first_of(composition.cameras, most, camera)},
          {"flagged", first_of(composition.flagged, most, flagged)},
          {"stills", first_of(composition.stills, most, still)},
          {"capped", first_of(composition.capped_photos, most, std::identity())},
          {"failed", first_of(composition.lot.failed, most, failed)}};
}

}  // namespace velours::report
