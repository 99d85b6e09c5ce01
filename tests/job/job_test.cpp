#include <nlohmann/json.hpp>
#include <sqlite3.h>

#include "support/files.hpp"
#include "support/mistakes.hpp"
#include "velours/velours.hpp"

using namespace velours;
using namespace velours::test;
namespace fs = std::filesystem;

namespace {

using Names = std::vector<std::string>;

const Input<Photo> photo_in{"photo", ""};
const Output<Instances> instances_out{"instances", ""};

/// Finds one object with as many rows as the photo's grey: metal if that is odd. It fails on 13, and runs out of memory
/// on 14.
struct Stripe : PhotoStep {
  explicit Stripe(Names* names) : seen(names) {}

  void run(const Inputs& inputs, Outputs& outputs) override {
    seen->push_back(inputs[photo_in].name());
    const int grey = *inputs[photo_in].pixels().row(0);
    if (grey == 13) throw Error("unlucky");
    if (grey == 14) throw std::bad_alloc();
    const Rect rect{0, 0, 4, grey};
    const Instance found{1, grey % 2 == 1 ? "metal" : "paper", 1, Box::of(rect), Mask::from_rect({4, 4}, rect)};
    outputs.set(instances_out, {{4, 4}, {found}});
  }

  Names* seen;
};

struct Plant {
  Scratch scratch;
  fs::path out = scratch / "out";
  std::vector<fs::path> arguments{scratch / "photos"};
  Names seen;
  PipelineSpec spec = parse_pipeline(R"(
    steps:
      found: {type: stripe, model: model.pt}
      unique: {type: priority_nms, in: {instances: found}}
      crops: {type: crop, in: {instances: unique}}
      sorted: {type: sort_by_class, in: {crops: crops}}
      shares: {type: composition, in: {instances: unique}, limits: {metal: {max: 100%}}}
      instances: {type: save_coco, in: {instances: unique}}
      report: {type: report, in: {composition: shares, instances: unique}})",
                                     scratch / "pipeline.yaml");

  Plant() {
    scratch.write("model.pt", "weights");
    for (const int grey : {1, 2, 3}) put(std::to_string(grey) + ".bmp", grey);
  }

  void put(const std::string& name, int grey) const { scratch.write("photos/" + name, bitmap_file(grey)); }

  JobStatus run(const JobOptions& options = {}) {
    Registry registry = standard_registry();
    registry.add(Step{{"stripe", "", {photo_in}, {instances_out}, {{"model", Shape::file(), ""}}},
                      Scope::photo,
                      [this](Check& check) {
                        check.declare(instances_out, {Names{"metal", "paper"}, "found"});
                        return BodyFactory([this] { return std::make_unique<Stripe>(&seen); });
                      }});
    seen.clear();
    return Job({spec, registry}, find_photos(arguments), out, options).run();
  }

  /// What the steps wrote, by name.
  [[nodiscard]] std::map<std::string, std::string> outputs() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(out)) {
      const std::string name = entry.path().lexically_relative(out);
      if (entry.is_regular_file() && name.find("job.") == std::string::npos && !name.ends_with("-output"))
        files[name] = contents(entry.path());
    }
    return files;
  }

  /// What one undisturbed run would write.
  std::map<std::string, std::string> undisturbed() {
    const fs::path own = std::exchange(out, scratch / "undisturbed");
    run({.restart = true});
    auto files = outputs();
    out = own;
    return files;
  }

  void alter_record(const char* sql) const {
    sqlite3* database = nullptr;
    REQUIRE(sqlite3_open((out / "job.sqlite").c_str(), &database) == SQLITE_OK);
    CHECK(sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
    sqlite3_close(database);
  }
};

const Composition& shares(const JobStatus& status) { return status.summaries.get<Composition>("shares"); }

}  // namespace

TEST_CASE_FIXTURE(Plant, "a job summarises its photos and records itself") {
  std::vector<std::size_t> worked;
  const JobStatus status = run({.on_progress = [&](const Progress& progress) { worked.push_back(progress.worked); }});
  CHECK(worked == std::vector<std::size_t>{0, 1, 2, 3});
  CHECK(shares(status).share("metal").area == 16);
  CHECK(shares(read_job_status(out, standard_registry())).verdict == Verdict::pass);
  CHECK(status.files ==
        Names{"instances.json", "job.json", "report.html", "shares.csv", "shares.json", "shares.photos.csv"});
  const auto json = nlohmann::json::parse(contents(out / "job.json"));
  CHECK(json["state"] == "finished");
  CHECK(json["photos"]["done"] == 3);
  CHECK(json["steps"]["found"]["peak_memory_bytes"] > 0);
}

TEST_CASE_FIXTURE(Plant, "the same job again does only what is new, changed or failed") {
  put("4.bmp", 13);
  scratch.write("photos/5.bmp", "");
  const JobStatus first = run();
  REQUIRE(first.lot.failed.size() == 2);
  CHECK(first.lot.failed[0].reason == "found: unlucky");
  CHECK(first.lot.failed[1].reason == "the file is empty");
  CHECK(shares(first).lot.failed.size() == 2);
  CHECK(shares(first).verdict == Verdict::inconclusive);

  const auto date = fs::last_write_time(scratch / "photos/2.bmp");
  put("1.bmp", 1);  // written again, the same
  put("2.bmp", 3);  // changed, with its size and date kept
  fs::last_write_time(scratch / "photos/2.bmp", date);
  put("4.bmp", 4);
  put("other/1.bmp", 2);
  fs::remove(scratch / "photos/5.bmp");
  const JobStatus second = run();
  CHECK(seen == Names{"2.bmp", "4.bmp", "other/1.bmp"});
  CHECK(second.lot.done == 5);
  CHECK(shares(second).verdict == Verdict::pass);
  CHECK(outputs() == undisturbed());
}

TEST_CASE_FIXTURE(Plant, "every output can be made again from the record and the photos") {
  run();
  const auto before = outputs();
  CHECK(before.size() == 8);
  for (const auto& [name, bytes] : before) fs::remove(out / name);
  run();
  CHECK(seen.empty());
  CHECK(outputs() == before);
}

TEST_CASE_FIXTURE(Plant, "a photo that is away or unreadable for a run counts for nothing, and is not done twice") {
  run();
  fs::remove(scratch / "photos/1.bmp");
  scratch.write("photos/3.bmp", "");
  const JobStatus without = run();
  CHECK((shares(without).share("metal").area == 0 && without.unlisted == 1));
  CHECK(!fs::exists(out / "sorted/metal"));
  put("1.bmp", 1);
  put("3.bmp", 3);
  CHECK(shares(run()).share("metal").area == 16);
  CHECK(seen.empty());
}

TEST_CASE_FIXTURE(Plant, "a stopped job keeps its photos, and ends as an undisturbed one") {
  SUBCASE("cancelled") {
    CHECK(run({.cancelled = [&] { return seen.size() == 2; }}).state == JobState::stopped);
  }
  SUBCASE("out of memory") {
    put("3.bmp", 14);
    CHECK_THROWS_WITH_AS(run(), doctest::Contains("the finished photos are kept"), OutOfMemory);
    const auto moves = nlohmann::json::parse(contents(out / "job.json"))["memory_moves"];
    CHECK((moves.at(0)["move"] == "free_caches" && moves[0]["file"] == "3.bmp" &&
           moves.at(1)["move"] == "stop_prefetch"));
    put("3.bmp", 3);
  }
  const JobStatus stopped = read_job_status(out, standard_registry());
  CHECK((stopped.state == JobState::stopped && stopped.lot.done == 2 && stopped.total == 3));
  CHECK(nlohmann::json::parse(contents(out / "job.json"))["state"] == "stopped");
  CHECK(!fs::exists(out / "shares.json"));
  run();
  CHECK(seen == Names{"3.bmp"});
  CHECK(outputs() == undisturbed());
}

TEST_CASE_FIXTURE(Plant, "a summary that reads looks can be added to a finished job") {
  const PipelineSpec whole = spec;
  std::erase_if(spec.steps, [](const StepSpec& step) { return step.name == "shares" || step.name == "report"; });
  run();
  spec = whole;
  run();
  CHECK(seen.empty());
  CHECK(outputs() == undisturbed());
}

TEST_CASE_FIXTURE(Plant, "changed summaries only summarise again, and leave no stale file") {
  run();
  override_setting(spec, "shares.limits.metal.max=0");
  override_setting(spec, "unique.iou=0.50");  // the default, spelt out
  spec.steps.back().name = "page";
  CHECK(shares(run()).verdict == Verdict::fail);
  CHECK(seen.empty());
  CHECK(outputs() == undisturbed());
}

TEST_CASE_FIXTURE(Plant, "a changed model or per-photo step is refused without a restart") {
  run();
  const auto before = outputs();
  std::string expected;
  SUBCASE("a parameter") {
    override_setting(spec, "unique.iou=0.4");
    expected = "unique.iou changed";
  }
  SUBCASE("a wire") {
    override_setting(spec, "crops.in.instances=found");
    expected = "crops.in changed";
  }
  SUBCASE("the model's contents") {
    scratch.write("model.pt", "Weights");
    expected = "found.model changed";
  }
  CHECK_THROWS_WITH(run(), doctest::Contains(expected.c_str()));
  CHECK(outputs() == before);

  const fs::path notes = scratch.write("out/sorted/metal/notes.txt", "mine");
  run({.restart = true});
  CHECK(seen.size() == 3);
  CHECK(contents(notes) == "mine");
}

TEST_CASE_FIXTURE(Plant, "a job's own crops are never its input") {
  SUBCASE("inside the photo folder") { out = scratch / "photos/out"; }
  SUBCASE("in the photo folder itself") { out = scratch / "photos"; }
  SUBCASE("in a sub-folder that holds photos") {
    fs::create_directory(out = scratch / "photos/morning");
    fs::rename(scratch / "photos/1.bmp", out / "1.bmp");
  }
  run();
  CHECK(run().total == 3);
  CHECK(run({.restart = true}).total == 3);

  // As a shell's photos/** would name them.
  arguments.insert(arguments.end(), {out / "sorted", fs::directory_iterator(out / "sorted/metal")->path()});
  CHECK(run().total == 3);
  arguments = {out / "sorted"};
  CHECK_THROWS_WITH(run({.restart = true}), doctest::Contains("this job's own output"));
}

TEST_CASE_FIXTURE(Plant, "photos of one file name in two folders stay apart") {
  put("morning/a.bmp", 1);
  put("evening/a.bmp", 3);
  arguments = {scratch / "photos/morning", scratch / "photos/evening"};
  CHECK(shares(run()).share("metal").area == 16);
  CHECK(seen == Names{"evening/a.bmp", "morning/a.bmp"});
  CHECK(std::distance(fs::directory_iterator(out / "sorted/metal"), {}) == 2);

  put("evening/a.bmp", 2);
  CHECK(shares(run()).share("metal").area == 4);
  CHECK(seen == Names{"evening/a.bmp"});
  CHECK(outputs() == undisturbed());
}

TEST_CASE_FIXTURE(Plant, "a user's file in the folder is never written over") {
  for (const char* name : {"instances.json", "report.html", "job.json"}) {
    const fs::path mine = scratch.write(fs::path("out") / name, "mine");
    CHECK_THROWS_WITH(run({.restart = true}), doctest::Contains("will not write over it"));
    CHECK((contents(mine) == "mine" && seen.empty()));
    fs::remove_all(out);
  }
  run();
  fs::remove(out / "job.sqlite");
  CHECK(run().lot.done == 3);
}

TEST_CASE_FIXTURE(Plant, "a second run on the folder is turned away, while the status can be read") {
  int looks = 0;
  run({.on_progress = [&](const Progress& progress) {
    const JobStatus status = read_job_status(out, standard_registry());
    CHECK((status.state == JobState::running && status.lot.done == progress.worked));
    CHECK_THROWS_WITH(run({.restart = true}), doctest::Contains("another run is working in this folder"));
    ++looks;
  }});
  CHECK(looks == 4);
}

TEST_CASE_FIXTURE(Plant, "a record that cannot be trusted is refused") {
  run();
  SUBCASE("newer") {
    alter_record("PRAGMA user_version = 99");
    CHECK_THROWS_WITH(run(), doctest::Contains("upgrade Velours"));
  }
  SUBCASE("someone else's, even with a restart") {
    alter_record("PRAGMA application_id = 0");
    CHECK_THROWS_WITH(run({.restart = true}), doctest::Contains("not a Velours record"));
  }
  SUBCASE("with a damaged value") {
    alter_record("UPDATE results SET value = substr(value, 1, 20)");
    CHECK_THROWS_WITH(run(), doctest::Contains("is damaged"));
    CHECK(run({.restart = true}).lot.done == 3);
  }
  SUBCASE("not a database") {
    scratch.write("out/job.sqlite", std::string(5000, 'x'));
    CHECK_THROWS_WITH(run(), doctest::Contains("--restart"));
    CHECK(run({.restart = true}).lot.done == 3);
  }
}
