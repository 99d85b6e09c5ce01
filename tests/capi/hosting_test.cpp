#include <cmath>
#include <future>
#include <span>

#include "capi/support.hpp"
#include "support/files.hpp"

using namespace velours::test;

namespace {

using Texts = std::vector<std::string>;

Owned<velours_value> get(const velours_results* results, const char* name) {
  return make<velours_value>(velours_results_get, results, name);
}

}  // namespace

TEST_CASE_FIXTURE(Host, "results are lent without copies, and outlive all that made them") {
  auto session = make<velours_session>(velours_session_new, pipeline().get(), nullptr);
  registry.reset();
  auto results = make<velours_results>(process, session.get(), uint8_t{2});
  const auto found = get(results.get(), "found.instances");
  const auto crops = get(results.get(), "crops");
  const auto shares = get(make<velours_results>(velours_session_finish, session.get()).get(), "shares");
  session.reset();
  results.reset();
  CHECK((live_counts == 0 && live_states == 0));

  const velours_instance& object = borrow<velours_instances>(velours_value_instances, found.get()).items[0];
  CHECK((std::string(object.class_name) == "metal" && object.score == 0.5F && object.box.y1 == 2));
  const auto& mask = borrow<velours_mask_view>(velours_mask_read, object.mask);
  CHECK((mask.area == 8 && mask.run_count == 2 && mask.runs[1].y == 1 && mask.runs[1].x1 == 4));
  const velours_mask* foreground = borrow<velours_crops>(velours_value_crops, crops.get()).items[0].foreground;
  CHECK(borrow<velours_mask_view>(velours_mask_read, foreground).runs == mask.runs);

  const auto& composition = borrow<velours_composition>(velours_value_composition, shares.get());
  const velours_share& metal = composition.classes[0];
  CHECK((composition.verdict == VELOURS_VERDICT_FAIL && composition.classes[1].verdict == VELOURS_VERDICT_NONE));
  CHECK((metal.area_share == 0.5 && metal.max == 0 && std::isnan(metal.min)));
}

TEST_CASE_FIXTURE(Host, "a session goes on after each kind of failure, and logs it") {
  Texts log;
  const auto options = make<velours_options>(velours_options_new);
  const auto write = [](void* lines, int32_t level, const char* message) {
    static_cast<Texts*>(lines)->push_back(std::to_string(level) + " " + message);
  };
  ok(velours_options_set_log(options.get(), write, &log));
  ok(velours_options_set_device(options.get(), "cpu"));
  const auto session = make<velours_session>(velours_session_new, pipeline().get(), options.get());

  velours_results* untouched = nullptr;
  const auto cut = make<velours_photo>(velours_photo_from_bytes, bitmap_file(1).data(), 60, "cut", nullptr);
  CHECK(velours_session_process(session.get(), cut.get(), &untouched) == VELOURS_PHOTO_FAILED);
  CHECK(process(session.get(), 13, &untouched) == VELOURS_PHOTO_FAILED);
  CHECK(std::string(velours_last_error()) == "found: unlucky");
  CHECK(std::async(std::launch::async, [] { return std::string(velours_last_error()); }).get().empty());
  CHECK(process(session.get(), 14, &untouched) == VELOURS_OUT_OF_MEMORY);
  CHECK(untouched == nullptr);
  ok(process(session.get(), 4));

  CHECK(number_in(get(make<velours_results>(velours_session_finish, session.get()).get(), "total").get()) == 4);
  const auto starts_alike = [](const std::string& line, const std::string& start) { return line.starts_with(start); };
  CHECK(std::ranges::equal(
      log,
      Texts{"2 cut: the BMP is cut short", "2 frame: found: unlucky", "2 frame: found: memory is short on the CPU",
            "2 frame: found: it needs more memory on the CPU", "2 frame: found: the belt is full", "0 frame: done"},
      starts_alike));
}

TEST_CASE_FIXTURE(Host, "a host's steps are checked like the others, and the mistakes come one by one") {
  const auto spec = make<velours_spec>(velours_spec_from_yaml, R"(steps:
  found:
    type: stripe
    name: nothing
    score: 2
  total: {type: total, in: {count: found.instances}}
  unique: {type: priority_nms, in: {instances: found.instances}, priority: [nothin]})",
                                       "p.yaml");
  velours_pipeline* untouched = nullptr;
  CHECK(velours_pipeline_new(spec.get(), registry.get(), &untouched) == VELOURS_INVALID_PIPELINE);
  const velours_diagnostic* mistakes = nullptr;
  size_t count = 0;
  ok(velours_last_diagnostics(&mistakes, &count));
  const std::array expected{"that is no material", "from 0 to 1", "takes count", "did you mean \"nothing\"?"};
  REQUIRE(count == expected.size());
  for (int i = 0; i < std::ssize(expected); ++i) {
    CHECK((std::string(mistakes[i].file) == "p.yaml" && mistakes[i].line == 4 + i));
    CHECK_CONTAINS(mistakes[i].message, expected[i]);
  }
}

TEST_CASE_FIXTURE(Host, "a host's values are stored, and a cancelled job resumes with them") {
  const Scratch scratch;
  for (const int grey : {1, 2, 3, 13}) scratch.write("photos/" + std::to_string(grey) + ".bmp", bitmap_file(grey));
  const std::string photos = scratch / "photos";
  const std::string folder = scratch / "out";
  const char* places = photos.c_str();
  const auto options = make<velours_options>(velours_options_new);
  size_t worked = 0;
  ok(velours_options_set_progress(
      options.get(), [](void* user, size_t now, size_t, size_t) { *static_cast<size_t*>(user) = now; }, &worked));
  ok(velours_options_set_cancel(
      options.get(), [](void* user) -> int32_t { return *static_cast<size_t*>(user) == 3; }, &worked));
  CHECK(velours_job_run(pipeline().get(), &places, 1, folder.c_str(), options.get(), nullptr) == VELOURS_CANCELLED);
  CHECK(borrow<velours_job_view>(velours_job_read, make<velours_job>(velours_job_open, folder.c_str(), nullptr).get())
            .state == VELOURS_JOB_STOPPED);

  photos_seen = 0;
  auto job = make<velours_job>(velours_job_run, pipeline().get(), &places, 1, folder.c_str(), nullptr);
  const auto& view = borrow<velours_job_view>(velours_job_read, job.get());
  CHECK(photos_seen == 1);
  CHECK((view.state == VELOURS_JOB_FINISHED && view.total == 4 && view.lot.failed_count == 1));
  CHECK(std::string(view.lot.failed[0].photo) == "13.bmp");
  CHECK(number_in(get(view.summaries, "total").get()) == 6);
  CHECK(contents(scratch / "out/total.txt") == "6 in 3");
  job.reset();
  CHECK((live_counts == 0 && live_states == 0));
}

TEST_CASE_FIXTURE(Host, "a host's step in sequence keeps a state until the lot ends") {
  velours_step_callbacks body{};
  body.open = [](void* /*user*/, velours_call* /*call*/, void** state) -> velours_status {
    *state = new Owned<velours_value>(nullptr, velours_free);
    return VELOURS_OK;
  };
  body.process = [](void* state, velours_call* call) {
    auto& first = *static_cast<Owned<velours_value>*>(state);
    if (!first) first = make<velours_value>(velours_call_input, call, "count", 0);
    return velours_call_output(call, "count", first.get());
  };
  body.close = [](void* state) { delete static_cast<Owned<velours_value>*>(state); };
  const velours_port count{"count", "count", nullptr, VELOURS_ONE, 0};
  const velours_schema schema{"first", nullptr, 1, 0, &count, 1, &count, 1, nullptr, 0};
  const auto type = make<velours_step_type>(velours_step_type_new, &schema, &body, nullptr);
  ok(velours_step_type_set_in_sequence(type.get()));
  ok(velours_registry_add_step_type(registry.get(), type.get()));
  const auto spec = make<velours_spec>(velours_spec_from_yaml,
                                       "steps: {a: {type: stripe}, b: {type: first, in: {count: a.count}}}", nullptr);
  const auto session = make<velours_session>(
      velours_session_new, make<velours_pipeline>(velours_pipeline_new, spec.get(), registry.get()).get(), nullptr);
  const auto first_after = [&](uint8_t grey) {
    return number_in(get(make<velours_results>(process, session.get(), grey).get(), "b").get());
  };
  CHECK(first_after(2) == 2);
  CHECK(first_after(3) == 2);
  ok(velours_session_finish(session.get(), nullptr));
  CHECK(live_counts == 0);
  CHECK(first_after(1) == 1);
}

TEST_CASE_FIXTURE(Host, "a schema that is read can be registered again") {
  const velours_schema* schemas = nullptr;
  size_t count = 0;
  ok(velours_registry_schemas(registry.get(), &schemas, &count));
  CHECK(count > 10);
  for (velours_schema schema : std::span(schemas, count)) {
    CAPTURE(std::string(schema.type));
    const Host other;
    const auto nothing = +[](void*, velours_call*) -> velours_status { return VELOURS_OK; };
    const velours_step_callbacks body{nullptr, nullptr, nothing, schema.is_summary != 0 ? nothing : nullptr, nullptr};
    schema.type = "a_copy";
    ok(velours_registry_add_step(other.registry.get(), &schema, &body, nullptr));
    const velours_schema* copy = nullptr;
    ok(velours_registry_schemas(other.registry.get(), &copy, &count));
    REQUIRE(copy->param_count == schema.param_count);
    for (size_t i = 0; i < schema.param_count; ++i) CHECK(std::string(copy->params[i].shape) == schema.params[i].shape);
  }
}
