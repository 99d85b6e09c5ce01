#include "cli/review_commands.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"

namespace velours::cli {
namespace {

void print_folder(const LabelledFolder& written) {
  fmt::print("{} photo{} with {} object{}: {}\n", written.photos, written.photos == 1 ? "" : "s", written.objects,
             written.objects == 1 ? "" : "s", printable(written.labels_file.string()));
  for (const std::string& remark : written.remarks) print_wrapped(printable(remark), 0);
}

void print_corrections(const std::vector<Correction>& corrections) {
  std::vector<std::vector<std::string>> rows{{"no.", "photo", "change", "who", "when", "undone"}};
  for (const Correction& one : corrections) {
    rows.push_back({std::to_string(one.number), one.photo, to_string(one), one.who, utc_text(one.when),
                    one.undone_when ? fmt::format("by {}, {}", one.undone_by, utc_text(*one.undone_when)) : ""});
  }
  print_table(rows, "><<<<<");
}

void print_objects(const std::vector<PhotoObject>& objects) {
  std::vector<std::vector<std::string>> rows{{"id", "class", "score", "box"}};
  for (const auto& [id, class_name, score, box, is_corrected] : objects) {
    rows.push_back({std::to_string(id), class_name, is_corrected ? "corrected" : fmt::format("{:.2f}", score),
                    fmt::format("{:.0f},{:.0f},{:.0f},{:.0f}", box.x0, box.y0, box.x1, box.y1)});
  }
  print_table(rows, "><><");
}

}  // namespace

Exit audit(const Arguments& arguments) {
  print_folder(draw_audit(arguments.folder, arguments.audit_photos, arguments.labels_folder));
  print_wrapped(
      "Correct every photo's labels and save them as COCO. Then name that file under `audit` in the composition, and "
      "run the job again.",
      0);
  return Exit::done;
}

Exit correct(const Arguments& arguments) {
  const ObjectChange& change = arguments.change;
  if (arguments.undo) {
    const Correction undone = undo_correction(arguments.folder, *arguments.undo, change.who);
    fmt::print("Correction {} is undone.\n", undone.number);
  } else if (change.object || !change.class_name.empty()) {
    const Correction made = correct_object(arguments.folder, change);
    fmt::print("Correction {}: {} in {}.\n", made.number, printable(to_string(made)), printable(made.photo));
  } else {
    change.photo.empty() ? print_corrections(list_corrections(arguments.folder))
                         : print_objects(list_objects(arguments.folder, change.photo));
    return Exit::done;
  }
  fmt::print("The figures follow at the job's next run.\n");
  return Exit::done;
}

Exit pick(const Arguments& arguments) {
  print_folder(pick_photos(arguments.folder, arguments.photos_to_pick, arguments.labels_folder));
  print_wrapped("Correct every photo's labels. Then give them and this folder to the trainer, under --also.", 0);
  return Exit::done;
}

Exit training_set(const Arguments& arguments) {
  print_folder(export_training_set(arguments.folder, arguments.labels_folder));
  return Exit::done;
}

}  // namespace velours::cli
