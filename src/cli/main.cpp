#include <CLI/CLI.hpp>
#include <malloc.h>
#include <sys/resource.h>

#include "cli/commands.hpp"
#include "cli/demo_command.hpp"
#include "cli/review_commands.hpp"
#include "cli/terminal.hpp"
#include "velours/velours.hpp"

namespace velours::cli {
namespace {

bool is_device(std::string_view name) {
  if (!name.starts_with("cuda:")) return name == "auto" || name == "cpu" || name == "cuda";
  name.remove_prefix(name.find(':') + 1);
  return !name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string in_bytes(const std::string& size) {
  try {
    return std::to_string(parse_memory_size(size));
  } catch (const Error& error) {
    throw CLI::ValidationError(error.what());
  }
}

std::map<std::string, std::string> class_map_of(const std::vector<std::string>& pairs) {
  std::map<std::string, std::string> map;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos || equals != pair.rfind('=') ||
        !map.emplace(pair.substr(0, equals), pair.substr(equals + 1)).second)
      throw CLI::ValidationError("--map", "write --map CLASS=NEW, once for each class");
  }
  return map;
}

/// CLI11 would drop a comma, and read 1,5 as 15. The transform that is added last runs first.
const CLI::Validator without_comma(
    [](const std::string& number) {
      return number.find(',') == std::string::npos ? "" : "write decimals with a point";
    },
    "");

void add_changes(CLI::App* command, Arguments& arguments) {
  ObjectChange& change = arguments.change;
  CLI::Option* photo = command->add_option("PHOTO", change.photo, "Alone, it lists the photo's objects with their ids");
  CLI::Option_group* action = command->add_option_group("Changes");
  action->require_option(0, 1);
  const auto rename = [&](const std::pair<int, std::string>& words) {
    if (words.second.empty()) throw CLI::ValidationError("--rename", "name the new class");
    std::tie(change.object, change.class_name) = words;
  };
  action->add_option_function<std::pair<int, std::string>>("--rename", rename, "Give an object another class")
      ->type_name("ID CLASS")
      ->needs(photo);
  action->add_option("--remove", change.object, "Remove a false find")->type_name("ID")->needs(photo);
  CLI::Option* adding =
      action->add_option("--add", change.class_name, "Add a missed object")->type_name("CLASS")->needs(photo);
  action->add_option("--undo", arguments.undo, "Undo the correction of this number")
      ->type_name("NUMBER")
      ->excludes(photo);
  const auto outline = [&](const std::vector<double>& numbers) {
    if (numbers.size() % 2 != 0) throw CLI::ValidationError("--outline", "give an x and a y for each point");
    for (std::size_t i = 0; i < numbers.size(); i += 2) change.outline.push_back({numbers[i], numbers[i + 1]});
  };
  adding->needs(command
                    ->add_option_function<std::vector<double>>("--outline", outline,
                                                               "Its polygon in pixels, or two corners of its box")
                    ->type_name("X,Y,X,Y…")
                    ->delimiter(',')
                    ->needs(adding));
  command->add_option("--by", change.who, "Who makes the change (default: your user name)")->type_name("NAME");
}

Exit dispatch(int count, char** words) {
  CLI::App app("Runs typed photo pipelines.", "velours");
  app.set_version_flag("--version", std::string("velours ") + version());
  app.footer(
      "Exit status: 0 done; 1 could not run; 2 wrong usage or invalid pipeline; 3 done, but some photos failed.\nWith "
      "--exit-code: 0 pass; 4 fail; 5 neither, or not final.");
  app.require_subcommand(0, 1);

  Arguments arguments;
  Exit (*chosen)(const Arguments&) = nullptr;
  const auto add_command = [&](const char* name, Exit (*command)(const Arguments&), const char* help) {
    return app.add_subcommand(name, help)->callback([&chosen, command] { chosen = command; });
  };
  const auto add_pipeline = [&](CLI::App* command) {
    command->add_option("PIPELINE", arguments.pipeline, "The pipeline file")->required();
    command->add_option("--set", arguments.settings, "Override a parameter; may be repeated")
        ->type_name("STEP.PARAM=VALUE")
        ->allow_extra_args(false);
  };

  const auto add_device = [&](CLI::App* command) {
    command->add_option("--device", arguments.device, "Where the models run")
        ->type_name("auto|cpu|cuda[:N]")
        ->check([](const std::string& name) { return is_device(name) ? "" : "use auto, cpu, cuda or cuda:N"; });
    command
        ->add_option("--memory", arguments.memory_bytes,
                     "The memory budget on that device, such as 800MB or 2G (default: what is free)")
        ->type_name("SIZE")
        ->transform(in_bytes);
  };

  CLI::App* showing = add_command("demo", demo, "Run an example on synthetic photos");
  showing->add_option("DIR", arguments.folder, "A new folder for the example and its job (default velours-demo)");
  showing->add_flag("--restart", arguments.restart, "Forget the job's earlier results");
  add_device(showing);

  add_pipeline(add_command("check", check, "List every mistake in a pipeline, and run each model once"));

  CLI::App* planning = add_command("plan", plan, "Measure one photo, and say whether a job will fit in memory");
  add_pipeline(planning);
  planning->add_option("PHOTO", arguments.photos, "A typical photo, or a folder to take the first from")
      ->expected(0, 1)
      ->allow_extra_args(false);
  add_device(planning);

  CLI::App* tuning = add_command("tune", tune, "Write a faster pipeline that agrees with this one on your photos");
  add_pipeline(tuning);
  tuning->add_option("PHOTOS", arguments.photos, "Typical photos, as for run. They need no labels")->required();
  tuning->add_option("--out", arguments.tuned_file, "The pipeline file to write")->type_name("FILE")->required();
  tuning->add_option("--precision", arguments.tuning.precision, "Take this one, and say how far it agrees")
      ->type_name("bf16|int8")
      ->transform(CLI::IsMember({"bf16", "int8"}, CLI::ignore_case).description(""));
  const auto tolerate = [&](double points) { arguments.tuning.tolerance = points / 100; };
  tuning->add_option_function<double>("--tolerance", tolerate, "How far a share may move (default 0.2)")
      ->type_name("POINTS")
      ->transform(without_comma)
      ->check(CLI::Range(0.0, 100.0).description(""));

  const auto add_exit_code = [&](CLI::App* command) {
    return command->add_flag("--exit-code", arguments.exits_with_verdict,
                             "Leave with 0 only for a final pass, 4 for a fail, or else 5");
  };
  const auto add_job_folder = [&](CLI::App* command) {
    command->add_option("--out", arguments.folder, "The job's folder")->type_name("DIR")->required();
    command->add_flag("--restart", arguments.restart, "Forget the folder's earlier results");
    command->add_option("--metrics", arguments.metrics_file, "Keep counters for Prometheus in this file")
        ->type_name("FILE");
    const auto choose = [](const std::string& format) {
      if (format == "json") complain_in_json();
    };
    command->add_option_function<std::string>("--log", choose, "The form of the lines on stderr (default text)")
        ->type_name("text|json")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case).description(""));
  };
  const auto add_seconds = [&](CLI::App* command, const char* name, auto& seconds, double least, double most,
                               const char* help) {
    return command->add_option(name, seconds, help)
        ->type_name("SECONDS")
        ->transform(without_comma)
        ->check(CLI::Range(least, most).description(""));
  };

  CLI::App* running = add_command("run", run, "Run a pipeline on photos, or go on with an earlier run");
  add_pipeline(running);
  running
      ->add_option("PHOTOS", arguments.photos,
                   "Files, folders, videos, https:// or s3:// URLs, @LIST, or rtsp:// cameras to watch")
      ->required();
  add_job_folder(running);
  add_device(running);
  add_seconds(running, "--gpu-wait", arguments.gpu_wait_seconds, 0, 86'400,
              "How long to wait for a full GPU (default 30)");
  CLI::Option* watching = running->add_flag("--watch", arguments.watch, "Take photos as they land, until stopped");
  add_seconds(running, "--refresh", arguments.watching.refresh_seconds, 1, 604'800,
              "How often a watch summarises (default 60)")
      ->needs(watching);
  add_seconds(running, "--grace", arguments.watching.grace_seconds, 1, 604'800,
              "How long a watch waits for late or unfinished photos (default 600)")
      ->needs(watching);
  add_seconds(running, "--every", arguments.every_seconds, 0.001, 86'400,
              "The time between a video's or a stream's frames (default: by the belt's motion, and 1 for a stream)");
  const auto add_days = [&](const char* name, auto& days, double least, const char* help) {
    add_seconds(running, name, days, least, 36'500, help)->type_name("DAYS")->needs(watching);
  };
  add_days("--keep-days", arguments.watching.keep_days, 1,
           "Forget older photos that have left the folders (default: keep all)");
  add_days("--keep-frames", arguments.watching.keep_frames_days, 0, "Delete a stream's older frames (default 2)");
  add_exit_code(running)->excludes(watching);
  running->add_option("--start", arguments.start, "When the video begins, such as 2026-06-01T06:00:00")
      ->type_name("TIME")
      ->excludes(watching);

  CLI::App* merging = add_command("merge", merge, "Join jobs that several machines did, and summarise them");
  add_pipeline(merging);
  merging->add_option("DIR", arguments.jobs, "The folders of those jobs")->required();
  add_job_folder(merging);
  add_exit_code(merging);

  CLI::App* asking = add_command("status", status, "Show how far a job is, and what it found");
  asking->add_option("DIR", arguments.folder, "The job's folder")->required();
  asking->add_flag("--json", arguments.json, "Print JSON");
  asking->add_option("--lot", arguments.lot, "Give the verdict of this lot or day")
      ->type_name("NAME")
      ->check([](const std::string& name) { return name.empty() ? "name the lot" : ""; });
  add_exit_code(asking);

  CLI::App* serving = add_command("serve", serve, "Serve the line's page: now, the history, and reviews");
  serving->add_option("DIR", arguments.jobs, "The folders of watches or finished jobs")->required();
  serving->add_option("--port", arguments.serving.port, "Where to listen (default 8642; 0 takes any that is free)")
      ->type_name("N")
      ->check(CLI::Range(0, 65'535).description(""));
  serving
      ->add_option("--address", arguments.serving.address, "Any but the default, 127.0.0.1, needs VELOURS_SERVE_TOKEN")
      ->type_name("IP");
  serving
      ->add_option("--allow-host", arguments.serving.host_names,
                   "A name that browsers know it by; needs the token, and may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);

  CLI::App* evaluating = add_command("evaluate", evaluate, "Compare a job's results with labels");
  EvaluationOptions& evaluation = arguments.evaluation;
  evaluating->add_option("DIR", arguments.folder, "The job's folder")->required();
  evaluating->add_option("LABELS", arguments.labels, "A file or folder with labels for some or all of its photos")
      ->required();
  evaluating->add_option("--step", evaluation.step, "Whose instances to judge (default: the last step's)")
      ->type_name("STEP");
  evaluating->add_option("--min-score", evaluation.min_score, "Leave out lower scores, from all but AP")
      ->type_name("SCORE")
      ->transform(without_comma)
      ->check(CLI::Range(0.0, 1.0).description(""));
  evaluating->add_option("--ignore", evaluation.ignore, "A class that has no share; may be repeated")
      ->type_name("CLASS")
      ->allow_extra_args(false);
  evaluating->add_option("--rest", evaluation.rest, "The class of the pixels that no object covers")
      ->type_name("CLASS");
  const auto choose_crowds = [&](const std::string& word) {
    evaluation.crowds = word == "objects" ? Crowds::objects : Crowds::ignore;
  };
  evaluating->add_option_function<std::string>("--crowds", choose_crowds, "What annotations with iscrowd are")
      ->type_name("objects|ignore")
      ->transform(CLI::IsMember({"objects", "ignore"}, CLI::ignore_case).description(""));
  const auto map_classes = [&](const std::vector<std::string>& pairs) { evaluation.class_map = class_map_of(pairs); };
  evaluating
      ->add_option_function<std::vector<std::string>>("--map", map_classes,
                                                      "Rename a class of the labels or the job; may be repeated")
      ->type_name("CLASS=NEW")
      ->allow_extra_args(false);
  evaluating->add_option("--out", evaluation.folder, "Where the page and the JSON go (default: the job's folder)")
      ->type_name("DIR");

  const auto add_review = [&](const char* name, Exit (*command)(const Arguments&), const char* help) {
    CLI::App* added = add_command(name, command, help);
    added->add_option("DIR", arguments.folder, "The job's folder")->required();
    return added;
  };
  const auto add_labels_folder = [&](CLI::App* command) {
    command->add_option("--out", arguments.labels_folder, "A new folder for the photos and labels.json")
        ->type_name("FOLDER")
        ->required();
  };
  CLI::App* auditing = add_review("audit", audit, "Draw photos of a job at random, for a person to check");
  auditing->add_option("--photos", arguments.audit_photos, "How many (default: as many as might settle the verdict)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  add_labels_folder(auditing);
  add_changes(add_review("correct", correct, "Rename, remove or add an object of a job, or list the corrections"),
              arguments);
  CLI::App* picking = add_review("pick", pick, "Pick the photos of a job that are most worth labelling next");
  picking->add_option("--photos", arguments.photos_to_pick, "How many (default: 50)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  add_labels_folder(picking);
  add_labels_folder(
      add_review("training-set", training_set, "Write a job's corrected and audited photos for training"));

  CLI::App* converting = add_command("labels", labels, "Write labels of any kind as a COCO file");
  converting->add_option("SOURCE", arguments.labels, "COCO, YOLO's data.yaml, LabelMe, VIA, Pascal VOC or CVAT's XML")
      ->required();
  converting->add_option("PHOTOS", arguments.photos, "The folder with the photos")
      ->required()
      ->expected(1)
      ->allow_extra_args(false);
  converting->add_option("--out", arguments.coco_file, "The COCO file to write")->type_name("FILE")->required();

  CLI::App* examining =
      add_command("doctor", doctor, "Show versions and optional parts, and compare each GPU with the CPU");
  CLI::Option* models =
      examining->add_option("PIPELINE", arguments.pipeline, "A pipeline whose models are compared too");
  models->needs(examining->add_option("PHOTO", arguments.photos, "A photo with objects to compare them on")
                    ->expected(0, 1)
                    ->allow_extra_args(false));

  CLI::App* describing = add_command("steps", steps, "List the step types, or describe one");
  CLI::Option* type = describing->add_option("TYPE", arguments.step_type, "A step type");
  describing->add_flag("--markdown", arguments.markdown, "Print the whole reference")->excludes(type);

  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::wrong_usage;
  }
  if (chosen != nullptr) return chosen(arguments);
  std::cerr << app.help();
  return Exit::wrong_usage;
}

}  // namespace
}  // namespace velours::cli

int main(int count, char** words) {
  using namespace velours;
  // malloc reserves 64 MB of addresses for each thread, which `ulimit -v` counts.
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
  try {
    return static_cast<int>(cli::dispatch(count, words));
  } catch (const InvalidPipeline& invalid) {
    for (const Diagnostic& diagnostic : invalid.diagnostics()) cli::complain(diagnostic.text());
    return static_cast<int>(cli::Exit::wrong_usage);
  } catch (const std::exception& error) {
    cli::complain(error.what());
    return static_cast<int>(cli::Exit::could_not_run);
  }
}
