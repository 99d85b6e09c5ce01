#include "base/json.hpp"
#include "io/photo/encode.hpp"
#include "io/photo/shrink.hpp"
#include "jobs/review/reviewed_job.hpp"
#include "quality/report/picture.hpp"
#include "quality/statistics/composition_files.hpp"
#include "velours/line.hpp"

namespace velours {

std::string photo_json(const std::filesystem::path& job_folder, const std::string& photo) {
  job::ReviewedJob job(job_folder);
  const job::ReviewedJob::Shot shot = job.shot_of(job.find(photo));
  const Size size = shot.instances.photo_size;
  // Outlines are drawn on a picture of this size, so that a 4K photo's are no longer than a small one's.
  constexpr double longest_side = 1280;
  const double scale = longest_side / std::max(size.width, size.height);
  Json objects = Json::array();
  for (const Instance& one : shot.instances.items) {
    if (one.mask.empty()) continue;
    const Rect box = one.mask.bounds();
    objects.push_back({{"id", one.id},
                       {"class", one.class_name},
                       {"score", one.score},
                       {"is_corrected", one.is_corrected},
                       {"box", {box.x0, box.y0, box.x1, box.y1}},
                       {"outline", report::svg_path(one.mask, scale)}});
  }
  const std::span<const Correction> corrections =
      shot.info.review ? shot.info.review->corrections : std::span<const Correction>();
  return json_text({{"name", shot.file.name},
                    {"checksum", shot.checksum},
                    {"size", {size.width, size.height}},
                    {"outline_scale", scale},
                    {"classes", job.objects().outputs.at(job.objects().source)},
                    {"objects", objects},
                    {"corrections", corrections_json(corrections)}});
}

std::string photo_jpeg(const std::filesystem::path& job_folder, const std::string& photo, int longest_side) {
  if (longest_side < 1) throw Error("a picture needs a side of at least one pixel");
  const job::ReviewedJob job(job_folder);
  constexpr int quality = 85;
  return photo::encode_jpeg(photo::shrink_to_fit(job.reopen(job.find(photo)).pixels(), longest_side), quality);
}

}  // namespace velours
