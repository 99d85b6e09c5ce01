#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "serve/server.hpp"
#include "velours/evaluation.hpp"
#include "velours/job.hpp"
#include "velours/tuning.hpp"

namespace velours::cli {

enum class Exit { done = 0, could_not_run = 1, wrong_usage = 2, photos_failed = 3, verdict_fails = 4, no_verdict = 5 };

struct Arguments {
  std::string pipeline;
  std::vector<std::string> settings;
  std::vector<std::string> photos;
  std::string folder;
  std::string device = "auto";
  std::optional<std::int64_t> memory_bytes;
  double gpu_wait_seconds = 30;
  bool restart = false;
  std::optional<double> every_seconds;
  std::string start;
  bool watch = false;
  WatchOptions watching;
  std::string metrics_file;
  std::vector<std::string> jobs;
  std::string step_type;
  bool markdown = false;
  std::string labels;
  std::string coco_file;
  EvaluationOptions evaluation;
  std::string tuned_file;
  TuningOptions tuning;
  std::optional<std::size_t> audit_photos;
  std::size_t photos_to_pick = 50;
  std::string labels_folder;
  ObjectChange change;
  std::optional<std::int64_t> undo;
  bool json = false;
  bool exits_with_verdict = false;
  std::string lot;
  serve::Options serving;
};

Exit check(const Arguments& arguments);
Exit plan(const Arguments& arguments);
Exit tune(const Arguments& arguments);
Exit run(const Arguments& arguments);
Exit merge(const Arguments& arguments);
Exit status(const Arguments& arguments);
Exit serve(const Arguments& arguments);
Exit evaluate(const Arguments& arguments);
Exit labels(const Arguments& arguments);
Exit doctor(const Arguments& arguments);
Exit steps(const Arguments& arguments);

}  // namespace velours::cli
