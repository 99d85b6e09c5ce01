#include <fmt/format.h>

#include <random>

#include "base/text.hpp"
#include "io/checksum.hpp"
#include "jobs/review/reviewed_job.hpp"
#include "quality/statistics/audit.hpp"

namespace velours {
namespace {

/// For the limit that takes the most. It adds a sentence on each.
std::size_t photos_to_settle(const Composition* lot, Names& remarks) {
  const bool is_audited = lot != nullptr && lot->model_errors.check == ModelCheck::audited;
  std::size_t most = 0;
  for (const Limit& limit : lot != nullptr ? std::span(lot->limits) : std::span<const Limit>()) {
    if (is_audited && limit.verdict != Verdict::inconclusive) continue;
    most = std::max<std::size_t>(most, limit.photos_to_audit.value_or(0));
    remarks.push_back(
        limit.photos_to_audit
            ? fmt::format("About {} would settle the limit on {}, if {}.",
                          counted(*limit.photos_to_audit, is_audited ? "more audited photo" : "audited photo"),
                          limit.name, is_audited ? "they are like those so far" : "they show few mistakes")
            : fmt::format("No audit is likely to settle the limit on {}: the share is too near it for the photos that "
                          "the lot has.",
                          limit.name));
  }
  const std::size_t audited = is_audited ? lot->model_errors.labelled_photos : 0;
  if (most < audited) {
    remarks.push_back(fmt::format("A further draw of fewer than {} may leave the intervals wider than they are.",
                                  counted(audited, "photo")));
  }
  return photos_to_draw(most, audited);
}

}  // namespace

LabelledFolder draw_audit(const std::filesystem::path& job_folder, std::optional<std::size_t> photos,
                          const std::filesystem::path& folder) {
  if (photos == 0) throw Error("an audit needs at least one photo");
  job::ReviewedJob job(job_folder);
  const std::map<std::string, PhotoFile> candidates = job.distinct_photos();
  Names remarks;
  const std::size_t enough = photos_to_settle(job.composition(), remarks);

  const std::set<std::string> earlier = job.review().drawn();
  job::ReviewFile::Draw draw{job::time_now(), {}, {}};
  Names chosen;
  for (const auto& [checksum, file] : candidates) {
    draw.candidates.push_back(checksum);
    if (!earlier.contains(checksum)) chosen.push_back(checksum);
  }
  std::ranges::shuffle(chosen, std::random_device());
  if (chosen.size() < photos.value_or(0) && !chosen.empty())
    remarks.push_back(fmt::format("Only {} left to draw.",
                                  counted(chosen.size(), "photo") + (chosen.size() == 1 ? " was" : " were")));
  chosen.resize(std::min(chosen.size(), photos.value_or(enough)));
  draw.drawn = {chosen.begin(), chosen.end()};
  if (chosen.empty()) {
    chosen = draw.candidates;
    remarks.emplace_back("Every photo had been drawn already, so all of them were written again.");
  }

  std::vector<PhotoFile> files;
  for (const std::string& checksum : chosen) files.push_back(candidates.at(checksum));
  job::LabelledPhotos written(folder, job.objects().outputs.at(job.objects().source));
  job.write(std::move(files), written);
  LabelledFolder done = written.commit();
  draw.unchecked_labels = checksum_of_file(done.labels_file);
  job::ReviewFile(job_folder).add(draw);
  done.remarks = std::move(remarks);
  return done;
}

}  // namespace velours
