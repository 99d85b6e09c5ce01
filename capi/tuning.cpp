#include "base/json.hpp"
#include "handles.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

std::string tuning_json(const Tuning& tuning) {
  Json steps = Json::object();
  for (const Tuning::Step& step : tuning.steps) {
    steps[step.name] = {{"precision", step.precision},
                        {"int8_layers", step.int8_layers},
                        {"proposals", step.proposals},
                        {"seconds_before", step.seconds_before},
                        {"seconds_after", step.seconds_after}};
  }
  const auto& [objects, mask_iou, labels, probability_shift, share_shift, eases_a_limit] = tuning.agreement;
  return json_text({{"files", std::vector<std::string>(tuning.files.begin(), tuning.files.end())},
                    {"steps", steps},
                    {"calibration_photos", tuning.calibration_photos},
                    {"judged_photos", tuning.judged_photos},
                    {"judged_objects", tuning.judged_objects},
                    {"agreement",
                     {{"objects", objects},
                      {"mask_iou", mask_iou},
                      {"labels", labels},
                      {"probability_shift", probability_shift},
                      {"share_shift", share_shift},
                      {"eases_a_limit", eases_a_limit}}},
                    {"agrees", tuning.agrees},
                    {"seconds_before", tuning.seconds_before},
                    {"seconds_after", tuning.seconds_after}});
}

}  // namespace

velours_status velours_tune(const velours_spec* spec, const velours_registry* registry,
                            const char* const* files_or_folders, size_t count, const char* out_file,
                            const char* precision, double tolerance, const velours_options* options,
                            velours_bytes** json) {
  return guarded([&] {
    give(json, [&] {
      const JobOptions job = options == nullptr ? JobOptions() : need(options, "options").job;
      const PipelineSpec& given = need(spec, "spec").spec;
      const std::string file = text(out_file, "out_file");
      const auto photos = find_photos(paths(files_or_folders, count, "files_or_folders"),
                                      options == nullptr ? VideoOptions() : options->video);
      const auto tuning = tune_pipeline(given, registry_or_standard(registry), photos, file,
                                        {text_or_empty(precision), tolerance, job.on_progress, job.cancelled, job.log});
      if (!tuning) throw Cancelled("the tuning was cancelled, and nothing was written");
      return tuning_json(*tuning);
    });
  });
}
