#include "cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <cmath>
#include <csignal>

#include "cli/print_evaluation.hpp"
#include "cli/print_job.hpp"
#include "cli/print_plan.hpp"
#include "cli/print_steps.hpp"
#include "cli/print_tuning.hpp"
#include "cli/progress_bar.hpp"
#include "cli/terminal.hpp"
#include "velours/velours.hpp"

namespace velours::cli {
namespace {

std::atomic<bool> interrupted = false;

/// Ctrl-C or SIGTERM ends the job after the photo in hand; a second Ctrl-C ends it at once.
void stop_gently_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  action.sa_flags = SA_RESTART;  // timeout(1) sends SIGTERM twice: to its child, then to the process group
  sigaction(SIGTERM, &action, nullptr);
}

MemoryOptions memory_options(const Arguments& arguments) {
  MemoryOptions options{.gpu_wait = std::chrono::milliseconds(std::llround(1000 * arguments.gpu_wait_seconds))};
  options.budget_bytes = arguments.memory_bytes;
  return options;
}

std::vector<std::filesystem::path> as_paths(const std::vector<std::string>& words) {
  return {words.begin(), words.end()};
}

std::vector<PhotoFile> photos_of(const Arguments& arguments, std::optional<Time> start = std::nullopt) {
  std::vector<PhotoFile> photos = find_photos(as_paths(arguments.photos), {arguments.every_seconds, start});
  if (photos.empty()) throw Error(fmt::format("{}: there are no photos here", fmt::join(arguments.photos, ", ")));
  return photos;
}

/// `--memory` is the host's only where no GPU will be used.
std::optional<std::int64_t> host_budget(const Arguments& arguments, const Registry& registry) {
  const std::optional<std::int64_t> budget = memory_options(arguments).budget_bytes;
  if (!budget || arguments.device == "cpu") return budget;
  try {
    registry.open_gpu(0);
    return std::nullopt;
  } catch (const GpuError&) {
    return budget;
  }
}

PipelineSpec load_spec(const Arguments& arguments) {
  // LibTorch's CUDA half is then not loaded, which saves over 200 MB.
  if (arguments.device == "cpu") setenv("CUDA_VISIBLE_DEVICES", "", /*replace=*/1);
  PipelineSpec spec = read_pipeline(arguments.pipeline);
  for (const std::string& setting : arguments.settings) override_setting(spec, setting);
  return spec;
}

Pipeline load_pipeline(const Arguments& arguments, bool within_budget = true) {
  const PipelineSpec spec = load_spec(arguments);
  const Registry registry = standard_registry();
  Pipeline pipeline(spec, registry, within_budget ? host_budget(arguments, registry) : std::nullopt);
  if (arguments.watch) return pipeline;  // whose log has them
  for (const std::string& warning : pipeline.warnings()) complain(warning, LogLevel::warning);
  return pipeline;
}

std::string photo_counts(const JobStatus& job) {
  std::string counts = fmt::format("{} of {} photo{} done", job.lot.done, job.total, job.total == 1 ? "" : "s");
  if (!job.lot.failed.empty()) counts += fmt::format(", {} failed", job.lot.failed.size());
  return counts;
}

JobOptions job_options(const Arguments& arguments) {
  stop_gently_on_signals();
  return {.device = arguments.device,
          .restart = arguments.restart,
          .cancelled = [] { return interrupted.load(); },
          .memory = memory_options(arguments),
          .metrics_file = arguments.metrics_file};
}

Exit watch(const Arguments& arguments, const Pipeline& pipeline) {
  JobOptions options = job_options(arguments);
  options.log = [](LogLevel level, const std::string& message) {
    if (level != LogLevel::debug) complain(message, level);
  };
  WatchOptions watching = arguments.watching;
  watching.every_seconds = arguments.every_seconds.value_or(watching.every_seconds);
  const JobStatus job = watch_folders(pipeline, as_paths(arguments.photos), arguments.folder, options, watching);
  complain("stopped with " + photo_counts(job), LogLevel::info);
  return Exit::done;
}

Exit exit_for_verdict(const Arguments& arguments) {
  const std::optional<Verdict> verdict = final_verdict(arguments.folder, arguments.lot);
  return verdict == Verdict::pass ? Exit::done : verdict == Verdict::fail ? Exit::verdict_fails : Exit::no_verdict;
}

/// Runs a job with a progress bar, and says how it went.
Exit see_through(const Arguments& arguments, const std::function<JobStatus(const JobOptions&)>& run) {
  std::size_t done_earlier = 0;
  const JobStatus job = [&] {
    ProgressBar bar;
    JobOptions options = job_options(arguments);
    options.on_progress = [&](const Progress& progress) {
      if (arguments.jobs.empty()) done_earlier = progress.total - progress.to_do;
      bar.show(progress);
    };
    options.memory.on_move = [&](const MemoryMove& move) {
      bar.clear();
      complain(move.photo.empty() ? move.message : move.photo + ": " + move.message, LogLevel::warning);
    };
    return run(options);
  }();

  for (const auto& [name, reason] : job.lot.failed) complain(fmt::format("{}: {}", name, reason), LogLevel::warning);
  print_warnings(job, arguments.folder);
  if (job.state != JobState::finished) {
    complain(
        fmt::format("{}: stopped with {}; the same command goes on from there", arguments.folder, photo_counts(job)));
    return Exit::could_not_run;
  }
  fmt::print("{}{}\n", photo_counts(job), done_earlier > 0 ? fmt::format(" ({} in earlier runs)", done_earlier) : "");
  print_results(job, arguments.folder);
  if (!job.summaries.undelivered.empty()) {
    complain(arguments.folder + ": the results are whole, and the same command delivers what is left");
    return Exit::could_not_run;
  }
  if (arguments.exits_with_verdict) return exit_for_verdict(arguments);
  return job.lot.failed.empty() ? Exit::done : Exit::photos_failed;
}

}  // namespace

Exit check(const Arguments& arguments) {
  const Pipeline pipeline = load_pipeline(arguments);
  std::vector<std::string> names;
  for (const CheckedStep& step : pipeline.steps()) names.push_back(step.name);
  fmt::print("{}: ok ({})\n", printable(arguments.pipeline), fmt::join(names, ", "));
  return Exit::done;
}

Exit plan(const Arguments& arguments) {
  const Pipeline pipeline = load_pipeline(arguments, /*within_budget=*/false);  // to measure what it would take
  const PhotoFile first = arguments.photos.empty() ? PhotoFile() : photos_of(arguments).front();
  const std::filesystem::path photo = first.remote ? first.remote->url : first.path.string();
  const Plan found = plan_job(pipeline, photo, {.device = arguments.device, .memory = memory_options(arguments)});
  print_plan(found, photo.empty());
  return found.fits ? Exit::done : Exit::could_not_run;
}

Exit tune(const Arguments& arguments) {
  Arguments on_cpu = arguments;
  on_cpu.device = "cpu";
  const PipelineSpec spec = load_spec(on_cpu);
  stop_gently_on_signals();
  ProgressBar bar;
  TuningOptions options = arguments.tuning;
  options.on_progress = [&](const Progress& progress) { bar.show(progress); };
  options.cancelled = [] { return interrupted.load(); };
  options.log = [&](LogLevel level, const std::string& message) {
    bar.clear();
    complain(message, level);
  };
  const auto tuning = tune_pipeline(spec, standard_registry(), photos_of(arguments), arguments.tuned_file, options);
  bar.clear();
  if (!tuning) throw Error("stopped; nothing was written");
  print_tuning(*tuning);
  return Exit::done;
}

Exit run(const Arguments& arguments) {
  const Pipeline pipeline = load_pipeline(arguments);
  if (arguments.watch) return watch(arguments, pipeline);
  const auto start = arguments.start.empty() ? std::nullopt : std::optional(read_time(arguments.start, pipeline));
  std::vector<PhotoFile> photos = photos_of(arguments, start);
  return see_through(arguments, [&](const JobOptions& options) {
    return Job(pipeline, std::move(photos), arguments.folder, options).run();
  });
}

Exit merge(const Arguments& arguments) {
  Arguments on_cpu = arguments;
  on_cpu.device = "cpu";
  const Pipeline pipeline = load_pipeline(on_cpu);
  return see_through(arguments, [&](const JobOptions& options) {
    return merge_jobs(pipeline, as_paths(arguments.jobs), arguments.folder, options);
  });
}

Exit status(const Arguments& arguments) {
  const std::string json = status_json(arguments.folder, arguments.lot);
  if (arguments.json) {
    fmt::print("{}", json);
  } else if (arguments.lot.empty()) {
    const JobStatus job = read_job_status(arguments.folder, standard_registry());
    fmt::print("{}: {}, on {}\n", to_string(job.state), photo_counts(job), job.device);
    for (const auto& [name, reason] : job.lot.failed)
      fmt::print("  {}: {}\n", printable(name), printable(reason.substr(0, reason.find('\n'))));
    print_warnings(job, arguments.folder);
    if (!job.usage.empty()) print_usage(job.usage);
    if (job.state == JobState::finished) print_results(job, arguments.folder);
  }
  if (!arguments.json) print_line(json, /*names_lot=*/!arguments.lot.empty());
  return arguments.exits_with_verdict ? exit_for_verdict(arguments) : Exit::done;
}

Exit serve(const Arguments& arguments) {
  setenv("CUDA_VISIBLE_DEVICES", "", /*replace=*/1);  // a review may load a job's models, and the GPU is the watch's
  stop_gently_on_signals();
  serve::Options options = arguments.serving;
  options.jobs = as_paths(arguments.jobs);
  options.cancelled = [] { return interrupted.load(); };
  options.log = [](LogLevel level, const std::string& message) { complain(message, level); };
  options.on_ready = [](const std::string& url) {
    fmt::print("The line's page is at {}\n", url);
    std::fflush(stdout);
  };
  serve::run(options);
  return Exit::done;
}

Exit evaluate(const Arguments& arguments) {
  const Evaluation evaluation = evaluate_job(arguments.folder, arguments.labels, arguments.evaluation);
  print_evaluation(evaluation);
  return evaluation.lot.failed.empty() ? Exit::done : Exit::photos_failed;
}

Exit labels(const Arguments& arguments) {
  const auto [photos, objects, boxes_only, remarks] =
      convert_labels(arguments.labels, arguments.photos.front(), arguments.coco_file);
  fmt::print("{}: {} object{} in {} photo{}{}\n", printable(arguments.coco_file), objects, objects == 1 ? "" : "s",
             photos, photos == 1 ? "" : "s", boxes_only > 0 ? fmt::format(", {} with only a box", boxes_only) : "");
  for (const std::string& remark : remarks) print_wrapped(printable(remark), 0);
  return Exit::done;
}

Exit doctor(const Arguments& arguments) {
  std::vector<Finding> findings = examine_installation();
  findings.push_back({"serve", serve::describe()});
  for (const Finding& finding : findings) fmt::print("{:<13}{}\n", finding.subject, printable(finding.state));
  if (std::ranges::any_of(findings, &Finding::is_fault)) return Exit::could_not_run;
  if (arguments.pipeline.empty()) return Exit::done;

  const Pipeline pipeline = load_pipeline(arguments);
  const Photo photo = open_photo(arguments.photos.front());
  for (const Finding& finding : findings) {
    if (!finding.subject.starts_with("cuda:")) continue;
    Session(pipeline, {.device = finding.subject}).process(photo);
    fmt::print("{:<13}the models agree with the CPU on {}\n", finding.subject, printable(photo.name()));
  }
  return Exit::done;
}

Exit steps(const Arguments& arguments) {
  const Registry registry = standard_registry();
  if (arguments.markdown) {
    print_reference(registry);
  } else if (arguments.step_type.empty()) {
    print_steps(registry);
  } else {
    try {
      print_step(registry.step(arguments.step_type), registry);
    } catch (const Error& unknown_type) {
      complain(unknown_type.what());
      return Exit::wrong_usage;
    }
  }
  return Exit::done;
}

}  // namespace velours::cli
