#include "base/json.hpp"
#include "handles.hpp"
#include "quality/statistics/composition_files.hpp"

using namespace velours;
using namespace velours::capi;

namespace {

Json json_of(const LabelledFolder& written) {
  return {{"photos", written.photos},
          {"objects", written.objects},
          {"labels", written.labels_file.string()},
          {"remarks", written.remarks}};
}

Json json_of(const Correction& correction) { return corrections_json({&correction, 1}).front(); }

/// Gives what `work` makes of the job's folder.
velours_status give_json(const char* job_folder, velours_bytes** json,
                         const std::function<Json(const std::string&)>& work) {
  return guarded([&] { give(json, [&] { return json_text(work(text(job_folder, "job_folder"))); }); });
}

}  // namespace

velours_status velours_audit(const char* job_folder, size_t photos, const char* out_folder, velours_bytes** json) {
  return give_json(job_folder, json, [&](const std::string& job) {
    return json_of(draw_audit(job, photos == 0 ? std::nullopt : std::optional(photos), text(out_folder, "out_folder")));
  });
}

velours_status velours_pick_photos(const char* job_folder, size_t photos, const char* out_folder,
                                   velours_bytes** json) {
  return give_json(job_folder, json, [&](const std::string& job) {
    return json_of(pick_photos(job, photos, text(out_folder, "out_folder")));
  });
}

velours_status velours_export_training_set(const char* job_folder, const char* out_folder, velours_bytes** json) {
  return give_json(job_folder, json, [&](const std::string& job) {
    return json_of(export_training_set(job, text(out_folder, "out_folder")));
  });
}

velours_status velours_list_objects(const char* job_folder, const char* photo, velours_bytes** json) {
  return give_json(job_folder, json, [&](const std::string& job) {
    Json list = Json::array();
    for (const auto& [id, class_name, score, box, is_corrected] : list_objects(job, text(photo, "photo"))) {
      list.push_back({{"id", id},
                      {"class", class_name},
                      {"score", score},
                      {"box", {box.x0, box.y0, box.x1, box.y1}},
                      {"corrected", is_corrected}});
    }
    return list;
  });
}

velours_status velours_correct_object(const char* job_folder, const char* photo, int32_t object, const char* class_name,
                                      const char* who, velours_bytes** json) {
  return give_json(job_folder, json, [&](const std::string& job) {
    if (class_name != nullptr && *class_name == '\0') throw InvalidArgument("the new class has no name");
    return json_of(
        correct_object(job, {text(photo, "photo"), object, text_or_empty(class_name), {}, text_or_empty(who)}));
  });
}

velours_status velours_add_object(const char* job_folder, const char* photo, const char* class_name,
                                  const double* outline, size_t point_count, const char* who, velours_bytes** json) {
  return give_json(job_folder, json, [&](const std::string& job) {
    ObjectChange change{text(photo, "photo"), std::nullopt, text(class_name, "class_name"), {}, text_or_empty(who)};
    if (point_count > 0) need(outline, "outline");
    for (std::size_t i = 0; i < point_count; ++i) change.outline.push_back({outline[2 * i], outline[2 * i + 1]});
    return json_of(correct_object(job, change));
  });
}

velours_status velours_undo_correction(const char* job_folder, int64_t number, const char* who, velours_bytes** json) {
  return give_json(job_folder, json,
                   [&](const std::string& job) { return json_of(undo_correction(job, number, text_or_empty(who))); });
}

velours_status velours_list_corrections(const char* job_folder, velours_bytes** json) {
  return give_json(job_folder, json, [](const std::string& job) { return corrections_json(list_corrections(job)); });
}
