#include "cuda/open.hpp"
#include "data/data_types.hpp"
#include "remote/cache.hpp"
#include "steps/steps.hpp"
#include "velours/registry.hpp"

#ifdef VELOURS_REPORTING_STEPS
#include "time/timetable.hpp"
#endif

namespace velours {

Registry standard_registry() {
  using namespace steps;
  Registry registry;
  registry.open_gpu = cuda::open_gpu;
  for (DataType& type : standard_data_types()) registry.add(std::move(type));
  for (const auto make : {mask_detect, box_detect, load_coco, whole_photo, tile, glue, crop, classify, merge_labels,
                          steps::priority_nms, composition, save_coco}) {
    Step step = make();
    step.surely_disjoint = true;
    registry.add(std::move(step));
  }
#ifdef VELOURS_REPORTING_STEPS
  registry.new_locator = timing::new_locator;
  registry.fetch_file = remote::fetch_to_cache;
  for (const auto step : {sort_by_class, tree, time_split, report, send_mail}) registry.add(step());
#endif
  return registry;
}

}  // namespace velours
