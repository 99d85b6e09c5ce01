#include "jobs/moved_crops.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <unordered_set>

#include "jobs/reviewer.hpp"
#include "steps/crop_files.hpp"

namespace velours::job {
namespace {

namespace fs = std::filesystem;

/// The files of a step's folders that have the name of one of its crops, and lie where the job did not put it.
std::vector<fs::path> find_moved(const fs::path& folder, const std::string& step, const Record& record) {
  const Names written = record.files_in(step);
  const std::unordered_set<std::string_view> in_place(written.begin(), written.end());
  std::vector<fs::path> strays;
  std::error_code counts_as_absent;
  for (const fs::directory_entry& of_class : fs::directory_iterator(folder / step, counts_as_absent)) {
    for (const fs::directory_entry& file : fs::directory_iterator(of_class, counts_as_absent)) {
      const fs::path name = step / of_class.path().filename() / file.path().filename();
      if (name.extension() == ".jpg" && !in_place.contains(name.native())) strays.push_back(name);
    }
  }
  if (strays.empty()) return strays;
  std::set<fs::path> crops;
  for (const fs::path name : written) crops.insert(name.filename());
  std::erase_if(strays, [&](const fs::path& name) { return !crops.contains(name.filename()); });
  return strays;
}

std::vector<fs::path> find_moved(const fs::path& folder, const ReviewedObjects& objects, const Record& record) {
  std::vector<fs::path> moved;
  for (const std::string& step : objects.sorting_steps)
    std::ranges::move(find_moved(folder, step, record), std::back_inserter(moved));
  return moved;
}

/// The correction that a crop's new place stands for, but for its class and its author. None if it shows no object.
std::optional<ReviewFile::StoredCorrection> object_in(const std::string& crop_name, std::span<const PhotoFile> photos,
                                                      const Record& record, const ReviewedObjects& objects,
                                                      Reviewer& reviewer) {
  for (const PhotoFile& file : photos) {
    if (!crop_name.starts_with(steps::crop_prefix(file.name))) continue;
    const StoredResult stored = record.stored_result(file);
    Results results = record.results(stored);
    PhotoInfo photo{file.name, file.path};
    reviewer.review(stored.version.checksum, photo, results);
    for (const auto& [source, value] : results.values) {
      if (value.type() != Crops::type_name || !objects.outputs.contains(source)) continue;
      const std::vector<Crop>& crops = value.get<Crops>().items;
      const auto crop =
          std::ranges::find(crops, crop_name, [&](const Crop& one) { return steps::crop_file(photo, one); });
      if (crop == crops.end()) continue;
      for (const Instance& one : objects.in(results).items) {
        if (one.id == crop->instance_id)
          return {{{0, file.name, one.id, one.class_name, {}, {}}, stored.version.checksum, one.mask}};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::string user_name(unsigned user_id) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> room{};
  getpwuid_r(user_id, &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(user_id);
}

std::string or_this_user(const std::string& who) { return who.empty() ? user_name(getuid()) : who; }

void expect_no_moved_crops(const fs::path& folder, const Record& record) {
  const auto objects = ReviewedObjects::parse(record.recall(ReviewedObjects::note_key));
  if (const auto moved = objects ? find_moved(folder, *objects, record) : std::vector<fs::path>(); !moved.empty())
    throw Error(fmt::format("{}: {} was moved since the job ran; run it once more, so that this becomes a correction",
                            folder.string(), moved.front().string()));
}

std::vector<std::string> correct_moved_crops(const fs::path& folder, Record& record) {
  // The crops are those of the latest run, which may have had another pipeline.
  const std::optional<ReviewedObjects> objects = ReviewedObjects::parse(record.recall(ReviewedObjects::note_key));
  if (!objects) return {};
  const std::vector<fs::path> moved = find_moved(folder, *objects, record);
  if (moved.empty()) return {};
  Reviewer reviewer(folder, record, *objects, {}, {});
  const std::vector<PhotoFile> photos = record.photos("done");
  const Names classes = objects->choices();
  std::vector<std::string> warnings;
  for (const fs::path& name : moved) {
    const auto wanted = std::ranges::find(classes, lower_case(name.parent_path().filename().native()),
                                          [](const std::string& one) { return lower_case(steps::class_folder(one)); });
    auto stored = object_in(name.filename(), photos, record, *objects, reviewer);
    if (!stored || wanted == classes.end()) {
      warnings.push_back(fmt::format("{} is no correction: {}", name.string(),
                                     stored ? unknown("class", name.parent_path().filename().native(), classes)
                                            : "its object is not among those that count"));
      continue;
    }
    // The system does not note who moved a file.
    struct stat status{};
    stat((folder / name).parent_path().c_str(), &status);
    stored->correction.to = *wanted;
    stored->correction.who = fmt::format("whoever moved its crop in the folders of {}", user_name(status.st_uid));
    ReviewFile(folder).add(*stored);
    record.claim_file(name);
  }
  return warnings;
}

}  // namespace velours::job
