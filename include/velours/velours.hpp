// Velours runs typed photo pipelines.
//
//   velours::Pipeline pipeline(velours::read_pipeline("belt.yaml"), velours::standard_registry());
//   velours::Session session(pipeline);
//   for (const auto& file : files) session.process(velours::open_photo(file));
//   const velours::Results lot = session.finish();
//   const auto& composition = lot.get<velours::Composition>("shares");
//
// Threads may share a Pipeline and any result. A Session or a Job belongs to one thread at a time.
// The library never prints, exits or installs a signal handler; it reports by throwing velours::Error.
#pragma once

#include "velours/coco_mask.hpp"
#include "velours/composition.hpp"
#include "velours/doctor.hpp"
#include "velours/evaluation.hpp"
#include "velours/frame_signature.hpp"
#include "velours/instances.hpp"
#include "velours/job.hpp"
#include "velours/label_files.hpp"
#include "velours/line.hpp"
#include "velours/plan.hpp"
#include "velours/report.hpp"
#include "velours/review.hpp"
#include "velours/session.hpp"
#include "velours/tuning.hpp"
#include "velours/worker.hpp"

namespace velours {

/// Such as "0.1.0".
VELOURS_API const char* version();

}  // namespace velours
