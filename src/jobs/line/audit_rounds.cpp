#include <random>

#include "base/name_order.hpp"
#include "jobs/filing.hpp"
#include "jobs/line/job_reader.hpp"
#include "jobs/moved_crops.hpp"
#include "jobs/review/reviewed_job.hpp"
#include "quality/statistics/audit.hpp"
#include "velours/line.hpp"

namespace velours {
namespace {

using Round = job::ReviewFile::Round;

/// The photos of a watch's day or lot, or all of a batch's.
class ReviewedLot {
 public:
  ReviewedLot(const std::filesystem::path& folder, std::int64_t number)
      : reader_(folder), is_batch_(reader_.live().is_null()), entry_(reader_.entry(is_batch_ ? present_lot : number)) {
    // A shift is audited with its day.
    if (entry_.owner != entry_.name && !entry_.owner.empty()) entry_ = reader_.history.period(entry_.owner).value();
  }

  [[nodiscard]] const job::HistoryEntry& entry() const { return entry_; }
  [[nodiscard]] bool lacks_review() const { return reader_.lacks_review(); }

  /// A watch's newest come first.
  [[nodiscard]] std::vector<PhotoFile> photos(std::size_t most = INT32_MAX, std::size_t offset = 0) {
    if (!is_batch_) {
      return !entry_.photos
                 ? std::vector<PhotoFile>()
                 : job::Filing(reader_.record)
                       .present(*entry_.photos, static_cast<std::int64_t>(most), static_cast<std::int64_t>(offset));
    }
    std::vector<PhotoFile> all = reader_.record.photos("done");
    std::ranges::stable_sort(all, comes_before, &PhotoFile::name);
    const auto rest = std::span(all).subspan(std::min(offset, all.size()));
    return {rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(std::min(most, rest.size()))};
  }

  /// The latest with a photo of this lot. Null without any.
  [[nodiscard]] const Round* latest_round(const std::vector<Round>& rounds) const {
    const auto is_own = [&](const Round::Photo& photo) {
      return std::ranges::any_of(reader_.record.photos_with(photo.checksum, {}),
                                 std::bind_front(&ReviewedLot::has, this)) ||
             has(reader_.record.done_photo_with(photo.checksum));
    };
    const auto found = std::find_if(rounds.rbegin(), rounds.rend(),
                                    [&](const Round& round) { return std::ranges::any_of(round.photos, is_own); });
    return found != rounds.rend() ? &*found : nullptr;
  }

 private:
  [[nodiscard]] bool has(const std::optional<PhotoFile>& file) const {
    if (!file || is_batch_) return file.has_value();
    const std::optional<Time> moment = reader_.record.entry(*file).placing.moment;
    return entry_.photos && moment >= entry_.photos->start && moment <= entry_.photos->end;
  }

  job::JobReader reader_;
  bool is_batch_;
  job::HistoryEntry entry_;
};

/// Enough to settle every limit if the audit goes as expected, within what a person does at one sitting.
std::size_t round_size(const Json& figures) {
  constexpr std::size_t most = 100;
  std::size_t size = 0;
  for (const Json& limit : figures.contains("limits") ? figures["limits"] : Json::array()) {
    if (limit["photos_to_audit"].is_number()) size = std::max(size, limit["photos_to_audit"].get<std::size_t>());
  }
  const bool is_counted = figures.contains("audited_photos") && figures["audited_photos"].is_number();
  return photos_to_draw(std::min(size, most), is_counted ? figures["audited_photos"].get<std::size_t>() : 0);
}

}  // namespace

std::string review_json(const std::filesystem::path& job_folder, std::int64_t entry, std::size_t offset) {
  ReviewedLot lot(job_folder, entry);
  const job::ReviewedJob job(job_folder);
  constexpr std::size_t at_a_time = 200;
  Json photos = Json::array();
  std::set<std::string> undrawn;
  for (const PhotoFile& file : lot.photos(at_a_time, std::min<std::size_t>(offset, INT32_MAX))) {
    const std::string checksum = job.record().version(file).checksum;
    photos.push_back({{"name", file.name}, {"checksum", checksum}});
    undrawn.insert(checksum);
  }
  for (const std::string& checksum : job.review().drawn()) undrawn.erase(checksum);
  const bool is_whole_lot = offset == 0 && photos.size() < at_a_time;
  const std::vector<Round>& rounds = job.review().rounds;
  const Round* own = lot.latest_round(rounds);
  // The belt moves on to the next lot while a person is still checking.
  const bool is_earlier = own == nullptr && entry == present_lot && !rounds.empty() && !rounds.back().is_finished();
  Json round;
  if (const Round* latest = is_earlier ? &rounds.back() : own) {
    const std::size_t checked = latest->checked();
    round = {{"photos", latest->photos.size()},
             {"checked", checked},
             {"next", latest->is_finished() ? Json() : Json(latest->photos[checked].checksum)},
             {"last", checked > 0 ? Json(latest->photos[checked - 1].checksum) : Json()},
             {"is_of_earlier_lot", is_earlier}};
  }
  return json_text({{"lot", lot.entry().name.empty() ? Json() : lot.entry().json()},
                    {"lacks_review", lot.lacks_review()},
                    {"round", round},
                    {"next_round", std::min(round_size(lot.entry().figures), is_whole_lot ? undrawn.size() : SIZE_MAX)},
                    {"photos", photos},
                    {"has_more", photos.size() == at_a_time}});
}

void draw_audit_round(const std::filesystem::path& job_folder, std::int64_t entry) {
  ReviewedLot lot(job_folder, entry);
  const job::ReviewedJob job(job_folder);
  if (const Round* latest = lot.latest_round(job.review().rounds); latest != nullptr && !latest->is_finished())
    throw Error("this lot's audit has photos left to check");
  if (job.objects().compositions.empty()) throw Error("the pipeline has no composition for an audit to correct");
  const std::vector<PhotoFile> photos = lot.photos();
  if (photos.empty()) throw Error("none of this lot's photos is in its folder");
  const std::set<std::string> earlier = job.review().drawn();
  Names candidates;
  std::vector<Round::Photo> chosen;
  for (const auto& [checksum, file] : job.distinct_among(photos, lot.entry().folder)) {
    candidates.push_back(checksum);
    if (!earlier.contains(checksum)) chosen.push_back({checksum});
  }
  if (chosen.empty()) throw Error("every photo of this lot has been drawn already");
  std::ranges::shuffle(chosen, std::random_device());
  chosen.resize(std::min(chosen.size(), round_size(lot.entry().figures)));
  job::ReviewFile(job_folder).add(Round{job::time_now(), candidates.size(), std::move(chosen)}, candidates);
}

void check_photo(const std::filesystem::path& job_folder, const std::string& photo, PhotoCheck check,
                 const std::string& who) {
  job::ReviewedJob job(job_folder);
  // One whose file has gone since the draw can still be skipped.
  const std::string checksum =
      job.review().drawn().contains(photo) ? photo : job.record().version(job.find(photo)).checksum;
  std::string objects;
  if (check == PhotoCheck::confirmed) {
    const Results found = job.record().results(job.record().stored_result(job.find(photo)));
    objects = job.registry().data_types().at(Instances::type_name).save(Value::of(job.objects().in(found)));
  }
  const char* outcome = check == PhotoCheck::confirmed ? "confirmed" : check == PhotoCheck::skipped ? "skipped" : "";
  if (!job::ReviewFile(job_folder).check(checksum, outcome, objects, job::or_this_user(who))) {
    throw Error(check == PhotoCheck::undone
                    ? "only the photo that an audit checked last can be undone"
                    : "it is not this photo's turn in an audit; someone else may have checked it");
  }
}

}  // namespace velours
