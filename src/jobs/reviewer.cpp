#include "jobs/reviewer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "base/about.hpp"
#include "base/text.hpp"

namespace velours::job {

Reviewer::Reviewer(const std::filesystem::path& folder, const Record& record, ReviewedObjects objects,
                   const Recipe& recipe, Audits audits)
    : record_(&record), objects_(std::move(objects)), audits_(std::move(audits)), contents_(ReviewFile::read(folder)) {
  for (std::size_t i = 0; i < contents_.corrections.size(); ++i) {
    const ReviewFile::StoredCorrection& stored = contents_.corrections[i];
    if (stored.correction.undone_when) continue;
    corrections_.emplace(stored.checksum, i);
    corrected_contents_.emplace(stored.correction.photo, stored.checksum);
  }
  const Names files = files_in(recipe);
  for (const ReviewFile::Draw& draw : contents_.draws) take_draw(draw, files);
  for (const ReviewFile::Round& round : contents_.rounds) take_round(round, files);
  for (const auto& audit : audits_) {
    for (const AuditLabels::File& file : audit->files()) {
      if (std::ranges::count(contents_.draws, file.checksum, &ReviewFile::Draw::unchecked_labels) > 0)
        throw Error(file.path +
                    ": these are the model's own labels, just as they were drawn; name the file that the labelling "
                    "tool exported after they were checked");
    }
  }
}

Reviewer::Audits Reviewer::audits_of(const Pipeline& pipeline) {
  Audits audits;
  for (const CheckedStep& step : pipeline.steps()) {
    if (auto audit = step.own_traits.value<Audits::value_type>(AuditLabels::trait_name))
      audits.push_back(std::move(audit));
  }
  return audits;
}

bool Reviewer::is_listed(const std::string& checksum) const {
  return std::ranges::any_of(audits_, [&](const auto& audit) { return audit->find(checksum) != nullptr; });
}

/// An audit has begun once a file lists one of its photos. It is void if the model may have been trained on those.
void Reviewer::take_draw(const ReviewFile::Draw& draw, const Names& files) {
  bool has_begun = false;
  bool is_void = false;
  for (const std::string& checksum : draw.drawn) {
    const bool may_be_trained_on = contents_.may_be_trained_on(checksum, files);
    is_void = is_void || may_be_trained_on;
    has_begun = has_begun || (!may_be_trained_on && is_listed(checksum));
  }
  const bool is_absent = !has_begun && !is_void;
  for (const std::string& checksum : draw.drawn) {
    DrawnPhoto& drawn = drawn_[checksum];
    if (drawn.review.is_drawn) continue;
    drawn.when = draw.when;
    drawn.review = {.is_drawn = has_begun,
                    .awaits_audit = is_absent && !draw.has_come_back,
                    .lacks_audit = is_absent && draw.has_come_back,
                    .may_be_trained_on = contents_.may_be_trained_on(checksum, files)};
  }
  if (!has_begun) return;
  if (!first_draw_) first_draw_ = draw.when;
  const Chance chance{draw.when, static_cast<double>(draw.drawn.size()) / static_cast<double>(draw.candidates.size())};
  for (const std::string& checksum : draw.candidates) chances_.emplace(checksum, chance);
}

/// It has begun once a photo is checked, unless the model may have been trained on all that are.
void Reviewer::take_round(const ReviewFile::Round& round, const Names& files) {
  const auto is_evidence = [&](const ReviewFile::Round::Photo& photo) {
    return !photo.outcome.empty() && !contents_.may_be_trained_on(photo.checksum, files);
  };
  const bool has_begun = std::ranges::any_of(round.photos, is_evidence);
  for (const auto& [checksum, outcome] : round.photos) {
    DrawnPhoto& drawn = drawn_[checksum];
    drawn.outcome = outcome;
    if (!has_begun) continue;
    // No earlier draw has it, and no later one takes it.
    drawn.when = round.when;
    drawn.review = {.is_drawn = !outcome.empty(),
                    .may_be_trained_on = contents_.may_be_trained_on(checksum, files),
                    .awaits_check = outcome.empty()};
  }
  if (!has_begun) return;
  first_draw_ = std::min(first_draw_.value_or(round.when), round.when);
  round_chances_[round.id] = {round.when, static_cast<double>(round.checked()) / static_cast<double>(round.candidates)};
}

/// What the model of that time had found, with the corrections that hold now. None if they have a class that the
/// pipeline has lost.
std::optional<Instances> Reviewer::confirmed_objects(const std::string& checksum) const {
  const std::string bytes = contents_.confirmed_objects(checksum);
  if (bytes.empty()) return std::nullopt;
  StoredResult stored;
  stored.rows.push_back({objects_.source.step, objects_.source.port, Instances::type_name, bytes});
  Results results = record_->results(stored);
  for (auto [entry, end] = corrections_.equal_range(checksum); entry != end; ++entry) {
    if (!objects_.correct(results, contents_.corrections[entry->second])) return std::nullopt;
  }
  Instances confirmed = objects_.in(results);
  const Names choices = objects_.choices();
  for (Instance& one : confirmed.items) {
    if (!contains(choices, one.class_name)) return std::nullopt;
    one.is_corrected = true;
  }
  return confirmed;
}

std::set<std::string> Reviewer::reviewed_photos() const {
  std::set<std::string> checksums = contents_.drawn();
  for (const ReviewFile::StoredCorrection& stored : contents_.corrections) checksums.insert(stored.checksum);
  return checksums;
}

bool Reviewer::awaits_check(const std::string& checksum) const {
  const auto drawn = drawn_.find(checksum);
  return drawn != drawn_.end() && drawn->second.review.awaits_check;
}

void Reviewer::remember_audits(const std::filesystem::path& folder) const {
  for (const ReviewFile::Draw& draw : contents_.draws) {
    const auto is_audited = [&](const std::string& checksum) { return is_listed(checksum); };
    if (!draw.has_come_back && std::ranges::any_of(draw.drawn, is_audited)) ReviewFile(folder).mark_come_back(draw);
  }
}

std::string Reviewer::state_of(const std::string& checksum) const {
  std::string state;
  if (const auto drawn = drawn_.find(checksum); drawn != drawn_.end()) {
    const auto& [review, when, outcome] = drawn->second;
    state = outcome               ? " checked " + *outcome
            : !review.is_drawn    ? " drawn"
            : is_listed(checksum) ? " audited"
                                  : " skipped";
  }
  for (auto [entry, end] = corrections_.equal_range(checksum); entry != end; ++entry)
    state += fmt::format(" {}", contents_.corrections[entry->second].correction.number);
  return state;
}

std::string Reviewer::state_of_labels() const {
  std::string state;
  for (const auto& audit : audits_)
    state += fmt::format("{};", fmt::join(audit->files() | std::views::transform(&AuditLabels::File::checksum), " "));
  return state;
}

std::string Reviewer::state_of_labels(const PhotoFile& file, const std::string& checksum) const {
  std::string state;
  for (const auto& audit : audits_)
    state += about(file.name, [&] { return audit->checksum_for({file.name, file.path}, checksum); });
  return state;
}

void Reviewer::review(const std::string& checksum, PhotoInfo& photo, Results& results) {
  if (is_empty()) return;
  const auto drawn = drawn_.find(checksum);
  const auto review = std::make_shared<Review>(drawn != drawn_.end() ? drawn->second.review : Review());
  review->checksum = checksum;
  for (auto [entry, end] = corrected_contents_.equal_range(photo.name); entry != end; ++entry)
    review->lacks_corrections |= entry->second != checksum && !record_->has_contents(entry->second);
  const auto add_draw = [&](Chance chance) {
    review->chance = std::min(review->chance + chance.value, 1.0);
    if (review->is_drawn && chance.when <= drawn->second.when) ++review->draw_number;
  };
  for (auto [entry, end] = chances_.equal_range(checksum); entry != end; ++entry) add_draw(entry->second);
  for (const std::string& round : round_chances_.empty() ? Names() : contents_.rounds_open_to(checksum)) {
    if (round_chances_.contains(round)) add_draw(round_chances_.at(round));
  }
  if (review->is_drawn && drawn->second.outcome) {
    if (!review->may_be_trained_on) review->confirmed = confirmed_objects(checksum);
    review->compositions = objects_.compositions;
  }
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
  review->is_labelled = about(photo.name, [&] {
    return std::ranges::any_of(audits_, [&](const auto& audit) { return audit->find(photo) != nullptr; });
  });
}

}  // namespace velours::job
