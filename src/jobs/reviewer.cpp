#include "jobs/reviewer.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace velours::job {

Reviewer::Reviewer(const std::filesystem::path& folder, ReviewedObjects objects, const Recipe& recipe, Audits audits)
    : objects_(std::move(objects)), audits_(std::move(audits)), contents_(ReviewFile::read(folder)) {
  for (std::size_t i = 0; i < contents_.corrections.size(); ++i) {
    if (!contents_.corrections[i].correction.undone_when) corrections_.emplace(contents_.corrections[i].checksum, i);
  }
  for (const ReviewFile::Draw& draw : contents_.draws) take_draw(draw, files_in(recipe));
}

Reviewer::Audits Reviewer::audits_of(const Pipeline& pipeline) {
  Audits audits;
  for (const CheckedStep& step : pipeline.steps()) {
    if (auto audit = step.own_traits.value<Audits::value_type>(AuditLabels::trait_name))
      audits.push_back(std::move(audit));
  }
  return audits;
}

const labels::LabelledPhoto* Reviewer::listed(const PhotoInfo& photo) const {
  for (const auto& audit : audits_) {
    if (const labels::LabelledPhoto* found = audit->find(photo)) return found;
  }
  return nullptr;
}

/// An audit has begun once a file lists one of its photos. It is void if the model may have been trained on those.
void Reviewer::take_draw(const ReviewFile::Draw& draw, const Names& files) {
  bool has_begun = false;
  bool is_void = false;
  for (const auto& [checksum, name] : draw.drawn) {
    const labels::LabelledPhoto* labels = listed({name});
    if (labels == nullptr) continue;
    labels_of_drawn_.insert(labels);
    (contents_.may_be_trained_on(checksum, files) ? is_void : has_begun) = true;
  }
  for (const auto& [checksum, name] : draw.drawn) {
    Review& review = drawn_[checksum];
    if (review.is_drawn) continue;
    review = {.is_drawn = has_begun, .awaits_audit = !has_begun && !is_void, .label_name = name};
    // It then counts as skipped.
    if (has_begun && contents_.may_be_trained_on(checksum, files)) review.label_name = "";
  }
  if (!has_begun) return;
  if (!first_draw_) first_draw_ = draw.when;
  for (const std::string& checksum : draw.candidates)
    chances_[checksum] += static_cast<double>(draw.drawn.size()) / static_cast<double>(draw.candidates.size());
}

std::string Reviewer::state_of(const std::string& checksum) const {
  const auto drawn = drawn_.find(checksum);
  std::string state;
  if (drawn != drawn_.end() && drawn->second.is_drawn)
    state = listed({drawn->second.label_name}) != nullptr ? " audited" : " skipped";
  for (auto [entry, end] = corrections_.equal_range(checksum); entry != end; ++entry)
    state += fmt::format(" {}", contents_.corrections[entry->second].correction.number);
  return state;
}

void Reviewer::review(const std::string& checksum, PhotoInfo& photo, Results& results) {
  if (is_empty()) return;
  const auto drawn = drawn_.find(checksum);
  const auto review = std::make_shared<Review>(drawn != drawn_.end() ? drawn->second : Review());
  if (drawn == drawn_.end() && labels_of_drawn_.contains(listed(photo))) review->label_name = "";
  if (const auto chance = chances_.find(checksum); chance != chances_.end())
    review->chance = std::min(chance->second, 1.0);
  for (auto [entry, end] = corrections_.equal_range(checksum); entry != end; ++entry) {
    const ReviewFile::StoredCorrection& stored = contents_.corrections[entry->second];
    if (!review->baseline && (!first_draw_ || stored.correction.when > *first_draw_))
      review->baseline = objects_.in(results);
    if (objects_.correct(results, stored)) {
      review->corrections.emplace_back(stored.correction).photo = photo.name;
    } else {
      warnings.insert(fmt::format("correction {} is kept but has no effect, as the pipeline has no class {}",
                                  stored.correction.number, in_quotes(stored.correction.to)));
    }
  }
  photo.review = review;
}

}  // namespace velours::job
