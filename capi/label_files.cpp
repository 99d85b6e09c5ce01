#include "handles.hpp"
#include "types/coco_file.hpp"

using namespace velours;
using namespace velours::capi;

struct velours_label_file : Handle {
  explicit velours_label_file(CocoFile held)
      : file(std::move(held)),
        paths(file.photo_paths()),
        view{arena.pointers_to(file.classes()), file.classes().size(), arena.pointers_to(paths), paths.size(),
             file.annotation_count(),           file.box_only_count()} {}

  const CocoFile file;
  const std::vector<std::string> paths;
  Arena arena;
  const velours_label_file_view view;
};

velours_status velours_label_file_open(const char* file, velours_label_file** labels) {
  return guarded([&] { give(labels, [&] { return read_label_file(text(file, "file")); }); });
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
    try {
      const CocoFile::Entry& entry = own.file.find(given.info());
      expect_labelled_size(given.size(), entry.instances.photo_size);
      give(instances, [&] { return Value::of(entry.instances); });
      *index = entry.index;
    } catch (const CocoFile::Unlisted&) {
      *instances = nullptr;
    }
  });
}
