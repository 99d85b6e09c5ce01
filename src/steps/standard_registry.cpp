#include "device/cuda/open.hpp"
#include "device/gpu/trials.hpp"
#include "io/checksum.hpp"
#include "io/remote/cache.hpp"
#include "steps/steps.hpp"
#include "types/data_types.hpp"
#include "velours/registry.hpp"

#ifdef VELOURS_REPORTING_STEPS
#include "quality/time/timetable.hpp"
#endif

namespace velours {

Registry standard_registry() {
  using namespace steps;
  Registry registry;
  registry.open_gpu = [](int index) {
    std::shared_ptr<Gpu> opened = cuda::open_gpu(index);
    opened->trials = std::make_shared<gpu::Trials>(*opened);
    return opened;
  };
  for (DataType& type : standard_data_types()) registry.add(std::move(type));
  for (Trait& trait : standard_traits()) registry.add(std::move(trait));
  for (const auto make : {bit_depth, mask_detect, box_detect, load_coco, whole_photo, tile, glue, crop, classify,
                          merge_labels, steps::priority_nms, track, composition, save_coco}) {
    registry.add(make());
  }
#ifdef VELOURS_REPORTING_STEPS
  registry.checksum_of_model = remembered_checksum;
  registry.new_locator = timing::new_locator;
  registry.fetch_file = remote::fetch_to_cache;
  for (const auto make : {sort_by_class, tree, time_split, report, alarms, send_mail, send_webhook, send_mqtt})
    registry.add(make());
#endif
  return registry;
}

}  // namespace velours
