// Every function is given a null, and a handle of another kind, in each place in turn.
#include <set>
#include <tuple>

#include "capi/support.hpp"
#include "support/files.hpp"

using namespace velours::test;

namespace {

template <class T>
concept Opaque = std::is_class_v<T> && !requires { sizeof(T); };

/// The arguments must be right, and the last of them may be an output. `optional` has the places that may be null.
template <class... Parameters>
void expect_careful(velours_status (*function)(Parameters...), const std::set<std::size_t>& optional,
                    std::type_identity_t<Parameters>... arguments) {
  const auto bytes = make<velours_bytes>(velours_bytes_new, "", 0);
  const auto spec = make<velours_spec>(velours_spec_new);
  const std::tuple right{arguments...};
  const auto last = std::get<sizeof...(Parameters) - 1>(right);
  using Output = std::remove_pointer_t<decltype(last)>;
  constexpr bool gives_pointer = std::is_pointer_v<Output> && !std::is_const_v<Output>;
  if constexpr (gives_pointer) *last = nullptr;

  const auto try_place = [&]<std::size_t Place>() {
    CAPTURE(Place);
    auto wrong = right;
    auto& argument = std::get<Place>(wrong);
    using Argument = std::remove_reference_t<decltype(argument)>;
    if constexpr (std::is_pointer_v<Argument>) {
      argument = nullptr;
      if (!optional.contains(Place)) CHECK(std::apply(function, wrong) == VELOURS_INVALID_ARGUMENT);
      using Pointee = std::remove_const_t<std::remove_pointer_t<Argument>>;
      if constexpr (Opaque<Pointee>) {
        argument = static_cast<Argument>(std::is_same_v<Pointee, velours_bytes> ? static_cast<void*>(spec.get())
                                                                                : bytes.get());
        CHECK(std::apply(function, wrong) == VELOURS_INVALID_ARGUMENT);
        CHECK_CONTAINS(velours_last_error(), "another kind of handle");
      }
    }
  };
  [&]<std::size_t... Places>(std::index_sequence<Places...>) {
    (try_place.template operator()<Places>(), ...);
  }(std::index_sequence_for<Parameters...>());

  if constexpr (gives_pointer) CHECK(*last == nullptr);
  CHECK(std::apply(function, right) == VELOURS_OK);
  if constexpr (gives_pointer) {
    using Given = std::remove_pointer_t<Output>;
    if constexpr (Opaque<Given> && !std::is_const_v<Given>) velours_free(*last);
  }
}

/// Somewhere to put an output.
template <class T>
T* out() {
  static T place{};
  return &place;
}

}  // namespace

#define CAREFUL(function, ...)             \
  do {                                     \
    INFO(#function);                       \
    expect_careful(function, __VA_ARGS__); \
  } while (false)

TEST_CASE("masks and bytes refuse misuse") {
  const auto owned = rows(0, 2);
  const velours_mask* mask = owned.get();
  const velours_run run{0, 0, 1};
  const uint8_t pixel = 1;
  const uint32_t count = 1;
  const std::array<double, 6> xy{0, 0, 4, 0, 4, 4};
  const velours_polygon polygon{xy.data(), 3};
  const float one = 1;
  const int32_t rank = 0;
  const velours_box box{0, 0, 4, 4};
  auto* made = out<velours_mask*>();

  CAREFUL(velours_bytes_new, {}, "a", 1, out<velours_bytes*>());
  CAREFUL(velours_bytes_read, {}, make<velours_bytes>(velours_bytes_new, "a", 1).get(), out<const char*>(),
          out<size_t>());
  CAREFUL(velours_parse_memory_size, {}, "2G", out<int64_t>());
  CAREFUL(velours_last_diagnostics, {}, out<const velours_diagnostic*>(), out<size_t>());
  CAREFUL(velours_mask_from_runs, {}, 4, 4, &run, 1, made);
  CAREFUL(velours_mask_from_bitmap, {}, 1, 1, &pixel, made);
  CAREFUL(velours_mask_from_coco_string, {}, 1, 1, "1", made);
  CAREFUL(velours_mask_from_coco_counts, {}, 1, 1, &count, 1, made);
  CAREFUL(velours_mask_from_polygons, {}, 4, 4, &polygon, 1, made);
  CAREFUL(velours_mask_paste, {}, 4, 4, &one, 1, 1, &box, 0.5F, made);
  CAREFUL(velours_mask_share, {}, mask, made);
  CAREFUL(velours_mask_read, {}, mask, out<const velours_mask_view*>());
  CAREFUL(velours_mask_coco_string, {}, mask, out<const char*>());
  CAREFUL(velours_mask_coco_counts, {}, mask, out<const uint32_t*>(), out<size_t>());
  CAREFUL(velours_mask_polygons, {}, mask, out<const velours_polygon*>(), out<size_t>());
  for (const auto operation : {velours_mask_intersect, velours_mask_unite, velours_mask_subtract}) {
    CAREFUL(operation, {}, mask, mask, made);
  }
  CAREFUL(velours_mask_complement, {}, mask, made);
  CAREFUL(velours_mask_iou_matrix, {}, &mask, 1, &mask, 1, out<double>());
  CAREFUL(velours_mask_priority_nms, {}, &mask, &rank, &one, 1, 0.5, 1, made);

  CHECK(velours_mask_from_bitmap(-1, 1, &pixel, made) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_mask_from_runs(4, 4, &run, static_cast<size_t>(-1), made) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_mask_from_coco_string(4, 4, "1", made) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_mask_unite(mask, make<velours_mask>(velours_mask_from_bitmap, 1, 1, &pixel).get(), made) ==
        VELOURS_INVALID_ARGUMENT);
  velours_free(nullptr);
}

TEST_CASE("bad frames are refused") {
  const std::array<uint8_t, 48> pixels{};
  for (const velours_frame frame : std::initializer_list<velours_frame>{{pixels.data(), 4, 4, 11, VELOURS_RGB},
                                                                        {pixels.data(), 4, 4, 12, VELOURS_RGBA},
                                                                        {pixels.data(), 4, 4, -12, VELOURS_RGB},
                                                                        {pixels.data(), 4, 4, INT64_MAX, VELOURS_RGB},
                                                                        {pixels.data(), 0, 4, 12, VELOURS_RGB},
                                                                        {pixels.data(), 4, -4, 12, VELOURS_RGB},
                                                                        {pixels.data(), 4, 4, 12, 99},
                                                                        {nullptr, 4, 4, 12, VELOURS_RGB}}) {
    velours_photo* photo = nullptr;
    CHECK(velours_photo_from_pixels(&frame, nullptr, nullptr, &photo) == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_photo_from_device_pixels(&frame, nullptr, nullptr, nullptr, &photo) == VELOURS_INVALID_ARGUMENT);
    CHECK(photo == nullptr);
  }
}

TEST_CASE_FIXTURE(Host, "photos, values, sessions and jobs refuse misuse") {
  const Scratch scratch;
  const std::string file = scratch.write("1.bmp", bitmap_file(1));
  const std::string folder = scratch / "out";
  const char* path = file.c_str();
  const std::array<uint8_t, 48> pixels{1};
  const velours_frame frame{pixels.data(), 4, 4, 12, VELOURS_RGB};
  const int64_t time = 0;
  const auto photo = make<velours_photo>(velours_photo_from_file, path, nullptr);
  const auto checked = pipeline();
  const auto options = make<velours_options>(velours_options_new);
  const auto session = make<velours_session>(velours_session_new, checked.get(), nullptr);
  const auto results = make<velours_results>(velours_session_process, session.get(), photo.get());
  const auto lot = make<velours_results>(velours_session_finish, session.get());
  const auto found = make<velours_value>(velours_results_get, results.get(), "found.instances");
  const auto crops = make<velours_value>(velours_results_get, results.get(), "crops");
  const velours_labels no_labels{};
  auto* value = out<velours_value*>();

  CAREFUL(velours_photo_from_file, {1}, path, "name", out<velours_photo*>());
  CAREFUL(velours_photo_from_bytes, {2, 3}, "a", 1, "name", &time, out<velours_photo*>());
  CAREFUL(velours_photo_from_pixels, {1, 2}, &frame, "name", &time, out<velours_photo*>());
  CAREFUL(velours_photo_describe, {}, photo.get(), out<const velours_photo_info*>());
  CAREFUL(velours_photo_pixels, {}, photo.get(), out<velours_frame>());
  CAREFUL(velours_draw, {}, photo.get(), found.get(), out<velours_bytes*>());

  CAREFUL(velours_value_type, {}, found.get(), out<const char*>());
  CAREFUL(velours_value_instances, {}, found.get(), out<const velours_instances*>());
  CAREFUL(velours_value_crops, {}, crops.get(), out<const velours_crops*>());
  CAREFUL(velours_value_labels, {}, make<velours_value>(velours_value_from_labels, &no_labels).get(),
          out<const velours_labels*>());
  CAREFUL(velours_value_json, {}, make<velours_value>(velours_results_get, lot.get(), "shares").get(),
          out<const char*>());
  CAREFUL(velours_value_composition, {}, make<velours_value>(velours_results_get, lot.get(), "shares").get(),
          out<const velours_composition*>());
  CAREFUL(velours_value_object, {}, make<velours_value>(velours_results_get, lot.get(), "total").get(), out<void*>());
  CAREFUL(velours_value_photo, {}, make<velours_value>(velours_value_from_photo, photo.get()).get(),
          out<velours_photo*>());
  CAREFUL(velours_value_from_instances, {}, &borrow<velours_instances>(velours_value_instances, found.get()), value);
  CAREFUL(velours_value_tracks, {}, found.get(), out<const velours_track*>());
  CAREFUL(velours_value_from_tracked_instances, {}, &borrow<velours_instances>(velours_value_instances, found.get()),
          &borrow<velours_track>(velours_value_tracks, found.get()), value);
  CAREFUL(velours_value_from_crops, {}, &borrow<velours_crops>(velours_value_crops, crops.get()), value);
  CAREFUL(velours_value_from_labels, {}, &no_labels, value);
  const velours_rect whole{0, 0, 4, 4};
  const velours_tiles tiles{4, 4, &whole, 1};
  CAREFUL(velours_value_from_tiles, {}, &tiles, value);
  CAREFUL(velours_value_tiles, {}, make<velours_value>(velours_value_from_tiles, &tiles).get(),
          out<const velours_tiles*>());
  CAREFUL(velours_value_from_tile_instances, {}, &tiles,
          &borrow<velours_instances>(velours_value_instances, found.get()), value);
  const velours_tiles outside{2, 2, &whole, 1};
  CHECK(velours_value_from_tiles(&outside, value) == VELOURS_INVALID_ARGUMENT);

  const std::string coco = scratch.write("labels.json", R"({"categories": [], "annotations": [],
      "images": [{"id": 1, "file_name": "1.bmp", "width": 4, "height": 4}]})");
  const auto labels = make<velours_label_file>(velours_label_file_open, coco.c_str());
  CAREFUL(velours_label_file_open, {}, coco.c_str(), out<velours_label_file*>());
  CAREFUL(velours_label_file_read, {}, labels.get(), out<const velours_label_file_view*>());
  CAREFUL(velours_label_file_find, {}, labels.get(), photo.get(), out<size_t>(), value);
  const std::string converted = scratch / "converted.json";
  CAREFUL(velours_convert_labels, {}, coco.c_str(), file.c_str(), converted.c_str(), out<velours_bytes*>());
  CAREFUL(velours_photo_with_bit_depth, {}, photo.get(), 12, out<velours_photo*>());
  CHECK(velours_photo_with_bit_depth(photo.get(), 17, out<velours_photo*>()) == VELOURS_INVALID_ARGUMENT);
  CAREFUL(velours_value_from_photo, {}, photo.get(), value);
  CAREFUL(
      velours_value_from_object, {1, 2}, "count", new int(), [](void* object) { delete static_cast<int*>(object); },
      value);

  CHECK(velours_value_crops(found.get(), out<const velours_crops*>()) == VELOURS_INVALID_ARGUMENT);
  CHECK_CONTAINS(velours_last_error(), "asked for crops, but the value is instances");
  CHECK(velours_value_tracks(crops.get(), out<const velours_track*>()) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_value_json(found.get(), out<const char*>()) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_value_object(found.get(), out<void*>()) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_value_photo(found.get(), out<velours_photo*>()) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_draw(photo.get(), crops.get(), out<velours_bytes*>()) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_value_from_object("instances", nullptr, nullptr, value) == VELOURS_INVALID_ARGUMENT);
  CHECK(velours_results_get(results.get(), "fuond", value) == VELOURS_INVALID_ARGUMENT);

  CAREFUL(velours_options_new, {}, out<velours_options*>());
  CAREFUL(velours_options_set_device, {}, options.get(), "cpu");
  CAREFUL(velours_options_set_log, {1, 2}, options.get(), nullptr, nullptr);
  CAREFUL(velours_options_set_progress, {1, 2}, options.get(), nullptr, nullptr);
  CAREFUL(velours_options_set_cancel, {1, 2}, options.get(), nullptr, nullptr);
  CAREFUL(velours_options_set_memory, {}, options.get(), std::int64_t{1} << 40U);
  CAREFUL(velours_options_set_gpu_wait, {}, options.get(), 0);
  CAREFUL(velours_options_set_restart, {}, options.get(), 1);
  CAREFUL(velours_options_set_folder, {}, options.get(), folder.c_str());
  CAREFUL(velours_session_new, {1}, checked.get(), options.get(), out<velours_session*>());
  CAREFUL(velours_session_process, {2}, session.get(), photo.get(), out<velours_results*>());
  CAREFUL(velours_session_finish, {1}, session.get(), out<velours_results*>());
  CAREFUL(velours_results_read, {}, results.get(), out<const velours_results_view*>());
  CAREFUL(velours_results_get, {}, results.get(), "crops", value);
  const velours_photo* next = photo.get();
  CAREFUL(velours_session_process_ahead, {4}, session.get(), photo.get(), &next, 1, out<velours_results*>());
  CAREFUL(velours_session_device, {}, session.get(), out<const char*>());
  CAREFUL(velours_job_run, {4, 5}, checked.get(), &path, 1, folder.c_str(), options.get(), out<velours_job*>());
  CAREFUL(velours_job_open, {1}, folder.c_str(), registry.get(), out<velours_job*>());
  CAREFUL(velours_job_read, {}, make<velours_job>(velours_job_open, folder.c_str(), nullptr).get(),
          out<const velours_job_view*>());

  const std::string merged = folder + "-merged";
  const char* part = folder.c_str();
  CAREFUL(velours_options_set_metrics, {}, options.get(), "");
  CAREFUL(velours_options_set_video, {2}, options.get(), 0.0, nullptr);
  CAREFUL(velours_options_set_crowds, {}, options.get(), VELOURS_CROWDS_ARE_OBJECTS);
  CHECK(velours_options_set_crowds(options.get(), 3) == VELOURS_INVALID_ARGUMENT);
  CAREFUL(velours_options_map_class, {}, options.get(), "tin", "metal");
  CAREFUL(velours_job_merge, {4, 5}, checked.get(), &part, 1, merged.c_str(), options.get(), out<velours_job*>());
  const auto schedule = [](void* /*user*/, velours_dispatch* dispatch) {
    const auto spec = make<velours_spec>(velours_spec_from_yaml, "steps: {whole: {type: whole_photo}}", nullptr);
    CAREFUL(velours_worker_new, {1, 2}, spec.get(), nullptr, nullptr, out<velours_worker*>());
    const auto order = make<velours_bytes>(velours_dispatch_next_order, dispatch, 1);
    CAREFUL(velours_dispatch_next_order, {}, dispatch, 1, out<velours_bytes*>());
    const char* data = nullptr;
    std::size_t size = 0;
    REQUIRE(velours_bytes_read(order.get(), &data, &size) == VELOURS_OK);
    const auto worker = make<velours_worker>(velours_worker_new, spec.get(), nullptr, nullptr);
    CAREFUL(velours_worker_work, {}, worker.get(), data, size, out<velours_bytes*>());
    return velours_dispatch_deliver(dispatch, data, size);
  };
  CAREFUL(velours_options_set_scheduler, {1, 2}, options.get(), schedule, nullptr);
  CHECK(velours_job_run(checked.get(), &path, 1, folder.c_str(), options.get(), nullptr) == VELOURS_ERROR);
  CHECK_CONTAINS(velours_last_error(), "not a complete answer");
}

TEST_CASE_FIXTURE(Host, "registries and specs refuse misuse") {
  const Scratch scratch;
  const std::string file = scratch.write("p.yaml", yaml);
  const auto spec = make<velours_spec>(velours_spec_from_file, file.c_str());
  velours_param param{"size", "integer", nullptr, nullptr, 0};
  velours_schema schema{"new", nullptr, 1, 0, nullptr, 0, nullptr, 0, &param, 1};
  velours_step_callbacks body{};
  const auto add_step = [&] { return velours_registry_add_step(registry.get(), &schema, &body, nullptr); };
  CHECK(add_step() == VELOURS_INVALID_ARGUMENT);
  body.process = [](void*, velours_call*) -> velours_status { return VELOURS_OK; };
  for (const char* shape : {"integr", "{list: }", "{integer: [a, 1]}", "{choice: []}", "["}) {
    param.shape = shape;
    CHECK(add_step() == VELOURS_INVALID_ARGUMENT);
  }
  param = {"size", "{integer: [1, null]}", nullptr, "0", 0};
  CHECK(add_step() == VELOURS_INVALID_ARGUMENT);
  param.default_value = "1";

  CAREFUL(velours_registry_new, {}, out<velours_registry*>());
  CAREFUL(velours_registry_add_type, {2, 3, 4}, registry.get(), "new", nullptr, nullptr, nullptr);
  CAREFUL(velours_registry_add_step, {3}, registry.get(), &schema, &body, nullptr);
  const velours_port photo{"photo", "photo", nullptr, VELOURS_ONE, 0};
  schema = {"newer", nullptr, 1, 0, &photo, 1, &photo, 1, nullptr, 0};
  const auto type = make<velours_step_type>(velours_step_type_new, &schema, &body, nullptr);
  CAREFUL(velours_step_type_new, {2}, &schema, &body, nullptr, out<velours_step_type*>());
  CAREFUL(velours_step_type_require_trait, {}, type.get(), "photo", "sharp");
  CAREFUL(velours_step_type_provide_trait, {}, type.get(), "photo", "sharp");
  CHECK(velours_step_type_provide_trait(type.get(), "foto", "sharp") == VELOURS_INVALID_ARGUMENT);
  CAREFUL(velours_step_type_set_memory_need, {1}, type.get(), nullptr);
  CAREFUL(velours_step_type_set_in_sequence, {}, type.get());
  CHECK(velours_step_type_set_memory_need(type.get(), nullptr) == VELOURS_INVALID_ARGUMENT);
  CAREFUL(velours_registry_add_step_type, {}, registry.get(), type.get());
  CAREFUL(velours_registry_schemas, {}, registry.get(), out<const velours_schema*>(), out<size_t>());
  CAREFUL(velours_spec_new, {}, out<velours_spec*>());
  CAREFUL(velours_spec_from_file, {}, file.c_str(), out<velours_spec*>());
  CAREFUL(velours_spec_from_yaml, {1}, yaml, "p.yaml", out<velours_spec*>());
  CAREFUL(velours_spec_add_step, {}, spec.get(), "more", "crop");
  CAREFUL(velours_spec_connect, {}, spec.get(), "more", "instances", "found.instances");
  CAREFUL(velours_spec_set_text, {}, spec.get(), "more", "background", "blank");
  CAREFUL(velours_spec_set_number, {}, spec.get(), "more", "margin", 0.1);
  CAREFUL(velours_spec_set_yaml, {}, spec.get(), "more", "classes", "[metal]");
  CAREFUL(velours_spec_override, {}, spec.get(), "more.min_area=2");
  CAREFUL(velours_pipeline_new, {1}, spec.get(), registry.get(), out<velours_pipeline*>());
  CAREFUL(velours_pipeline_outputs, {}, pipeline().get(), out<const velours_output*>(), out<size_t>());
}

TEST_CASE_FIXTURE(Host, "a step's calls refuse misuse, the wrong stage, and a way back into the session") {
  static velours_session* own_session = nullptr;
  velours_step_callbacks body{};
  body.check = [](void*, velours_call* call) -> velours_status {
    const velours_traits traits{};
    CAREFUL(velours_call_number, {}, call, "on", out<double>());
    CAREFUL(velours_call_text, {}, call, "on", out<const char*>());
    CAREFUL(velours_call_params_json, {}, call, out<const char*>());
    CAREFUL(velours_call_traits, {}, call, "count", out<const velours_traits*>());
    CAREFUL(velours_call_has_trait, {}, call, "count", "disjoint", out<int32_t>());
    CAREFUL(velours_call_slice_time, {}, call, "{zone: UTC}");
    CHECK(velours_call_slice_time(call, "UTC") == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_call_device(call, out<const char*>()) == VELOURS_INVALID_ARGUMENT);
    CAREFUL(velours_call_declare, {}, call, "count", &traits);
    CHECK(velours_call_report(call, nullptr, nullptr) == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_call_number(call, "off", out<double>()) == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_call_input(call, "count", 0, out<velours_value*>()) == VELOURS_INVALID_ARGUMENT);
    return VELOURS_OK;
  };
  body.process = [](void*, velours_call* call) -> velours_status {
    CAREFUL(velours_call_input_count, {}, call, "count", out<size_t>());
    CAREFUL(velours_call_input, {}, call, "count", 0, out<velours_value*>());
    CAREFUL(velours_call_output, {}, call, "count", make<velours_value>(velours_call_input, call, "count", 0).get());
    CAREFUL(velours_call_device, {}, call, out<const char*>());
    CAREFUL(velours_call_batch_size, {}, call, 8, out<size_t>());
    CAREFUL(velours_call_warn, {}, call, "a warning");
    const auto other = make<velours_value>(velours_value_from_object, "other", nullptr, nullptr);
    CHECK(velours_call_output(call, "count", other.get()) == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_call_input(call, "count", 1, out<velours_value*>()) == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_call_report(call, nullptr, "too late") == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_call_lot(call, out<const velours_lot*>()) == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_call_write_file(call, "a.txt", "a", 1) == VELOURS_INVALID_ARGUMENT);
    CHECK(velours_session_finish(own_session, nullptr) == VELOURS_INVALID_ARGUMENT);
    return VELOURS_OK;
  };
  const velours_port count{"count", "count", nullptr, VELOURS_ONE, 0};
  const velours_param param{"on", "flag", nullptr, "yes", 0};
  const velours_schema schema{"pass", nullptr, 1, 0, &count, 1, &count, 1, &param, 1};
  ok(velours_registry_add_step(registry.get(), &schema, &body, nullptr));
  const auto spec = make<velours_spec>(velours_spec_from_yaml,
                                       "steps: {a: {type: stripe}, b: {type: pass, in: {count: a.count}}}", nullptr);
  const auto session = make<velours_session>(
      velours_session_new, make<velours_pipeline>(velours_pipeline_new, spec.get(), registry.get()).get(), nullptr);
  own_session = session.get();
  ok(process(own_session, 1));
}
