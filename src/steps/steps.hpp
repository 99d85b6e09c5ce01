#pragma once

#include "velours/step.hpp"

namespace velours::steps {

Step bit_depth();
Step mask_detect();
Step box_detect();
Step load_coco();
Step whole_photo();
Step tile();
Step glue();
Step crop();
Step classify();
Step merge_labels();
Step priority_nms();
Step track();
Step sort_by_class();
Step composition();
Step save_coco();
Step tree();
Step time_split();
Step report();
Step alarms();
Step send_mail();
Step send_webhook();
Step send_mqtt();

}  // namespace velours::steps
