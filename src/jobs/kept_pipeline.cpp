#include "jobs/kept_pipeline.hpp"

#include "io/config/write_pipeline.hpp"
#include "quality/outputs/sender.hpp"

namespace velours::job {
namespace {

Setting with_absolute_files(const Setting& written, const Setting& checked) {
  if (checked.kind() == Setting::Kind::file) return std::filesystem::absolute(checked.text());
  if (written.kind() == Setting::Kind::map) {
    std::vector<Setting::Entry> entries = written.entries();
    for (Setting::Entry& entry : entries) entry.value = with_absolute_files(entry.value, checked[entry.key]);
    return Setting::map(std::move(entries));
  }
  // A lone scalar counts as a list of one.
  if (written.kind() != Setting::Kind::list)
    return checked.items().size() == 1 ? with_absolute_files(written, checked.items().front()) : written;
  std::vector<Setting> items = written.items();
  for (std::size_t i = 0; i < std::min(items.size(), checked.items().size()); ++i)
    items[i] = with_absolute_files(items[i], checked.items()[i]);
  return Setting::list(std::move(items));
}

}  // namespace

std::string yaml_to_keep(const Pipeline& pipeline) {
  PipelineSpec kept;
  std::vector<StepPlan> plans;
  for (const StepSpec& step : pipeline.spec().steps) {
    const CheckedStep& checked = *std::ranges::find(pipeline.steps(), step.name, &CheckedStep::name);
    if (checked.own_traits.value<std::shared_ptr<const outputs::Sender>>(outputs::Sender::trait_name)) continue;
    kept.steps.emplace_back(step).params = with_absolute_files(step.params, checked.params);
    plans.push_back({step.name, {}, {}});
  }
  return config::pipeline_yaml(kept, plans, {});
}

}  // namespace velours::job
