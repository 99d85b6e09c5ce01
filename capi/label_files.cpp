#include "velours/label_files.hpp"

#include "base/json.hpp"
#include "handles.hpp"
#include "io/labels/read_labels.hpp"

using namespace velours;
using namespace velours::capi;

struct velours_label_file : Handle {
  explicit velours_label_file(labels::LabelSet held) : set(std::move(held)), remarks(set.all_remarks()) {
    const auto path = [](const labels::LabelledPhoto& photo) { return photo.path.c_str(); };
    view = {arena.pointers_to(set.classes()),
            set.classes().size(),
            arena.keep(converted(set.photos(), path)),
            set.photos().size(),
            0,
            0,
            arena.pointers_to(remarks),
            remarks.size()};
    for (const labels::LabelledPhoto& photo : set.photos()) {
      view.annotation_count += photo.annotations().size();
      for (std::size_t i = 0; i < photo.annotations().size(); ++i) view.box_only_count += photo.is_box_only(i) ? 1 : 0;
    }
  }

  const labels::LabelSet set;
  const Names remarks;
  Arena arena;
  velours_label_file_view view{};
};

velours_status velours_label_file_open(const char* file_or_folder, velours_label_file** labels) {
  return guarded([&] { give(labels, [&] { return labels::read_labels(text(file_or_folder, "file_or_folder")); }); });
}

velours_status velours_label_file_read(const velours_label_file* labels, const velours_label_file_view** view) {
  return guarded([&] { need(view, "view") = &need(labels, "labels").view; });
}

velours_status velours_label_file_find(const velours_label_file* labels, const velours_photo* photo, size_t* index,
                                       velours_value** instances) {
  return guarded([&] {
    const velours_label_file& own = need(labels, "labels");
    const Photo& given = need(photo, "photo").photo;
    need(index, "index");
    need(instances, "instances");
    const auto* listed = own.set.find_if_listed(given.info());
    if (listed == nullptr) {
      *instances = nullptr;
      return;
    }
    give(instances, [&] { return Value::of(listed->instances(given)); });
    *index = listed->index;
  });
}

velours_status velours_convert_labels(const char* source, const char* photos, const char* coco_file,
                                      velours_bytes** json) {
  return guarded([&] {
    give(json, [&] {
      const ConvertedLabels done =
          convert_labels(text(source, "source"), text(photos, "photos"), text(coco_file, "coco_file"));
      return json_text({{"photos", done.photos},
                        {"objects", done.objects},
                        {"boxes_only", done.boxes_only},
                        {"remarks", done.remarks}});
    });
  });
}
