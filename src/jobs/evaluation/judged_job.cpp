#include "jobs/evaluation/judged_job.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"

namespace velours::evaluation {
namespace {

/// The steps that `step` reads, directly or not.
void add_sources(const job::Recipe& recipe, const std::string& step, std::set<std::string>& sources) {
  for (const std::string& source : job::sources_in(recipe, step)) {
    if (sources.insert(source).second) add_sources(recipe, source, sources);
  }
}

/// Each as STEP, or as STEP.OUTPUT if its step has several outputs. Fragments of tiles do not count.
Names outputs_with_instances(const Results& results, const job::Recipe& recipe) {
  const auto gives_tiles = [&](const std::string& step) { return results.values.contains({step, "tiles"}); };
  Names names;
  for (const auto& [source, value] : results.values) {
    if (value.type() != Instances::type_name || std::ranges::any_of(job::sources_in(recipe, source.step), gives_tiles))
      continue;
    const auto is_own = [step = source.step](const auto& entry) { return entry.first.step == step; };
    names.push_back(std::ranges::count_if(results.values, is_own) > 1 ? source.step + "." + source.port : source.step);
  }
  return names;
}

std::string step_of(const std::string& output) { return output.substr(0, output.find('.')); }

}  // namespace

JudgedJob::JudgedJob(const std::filesystem::path& folder, const std::string& step)
    : registry_(standard_registry()),
      status_(read_job_status(folder, registry_)),
      record_(folder, registry_, job::Record::Mode::read),
      reader_(job::bit_depth_in(record_.recipe())) {
  if (status_.state == JobState::running) throw Error(folder.string() + ": the job is running; let it end first");
  if (status_.lot.done == 0) throw Error(folder.string() + ": the job has done no photo");
  const job::Recipe recipe = record_.recipe();
  const Names names = outputs_with_instances(record_.results(record_.stored_result(done_photos().front())), recipe);
  if (names.empty()) throw Error("no step of this job gives instances");
  std::set<std::string> earlier;
  for (const std::string& name : names) add_sources(recipe, step_of(name), earlier);
  std::ranges::copy_if(names, std::back_inserter(last_),
                       [&](const std::string& name) { return !earlier.contains(step_of(name)); });

  if (step.empty() && last_.size() != 1)
    throw Error(fmt::format("{} each give instances; name the step to judge", listed(last_)));
  name_ = step.empty() ? last_.front() : contains(names, step_of(step)) ? step_of(step) : step;
  if (!contains(names, name_)) throw Error(unknown("step with whole objects", step, names));
}

bool JudgedJob::is_refined() const {
  const job::Recipe recipe = record_.recipe();
  std::set steps{step_of(name_)};
  add_sources(recipe, step_of(name_), steps);
  const auto refines = [](const Port& output) { return contains(output.provided_traits, trait::refined); };
  return std::ranges::any_of(steps, [&](const std::string& step) {
    const auto type = registry_.steps().find(job::type_in(recipe, step));
    return type != registry_.steps().end() && std::ranges::any_of(type->second.schema.outputs, refines);
  });
}

const Composition* JudgedJob::composition() const {
  std::vector<const Composition*> all;
  for (const auto& [source, value] : status_.summaries.values) {
    if (value.type() == Composition::type_name) all.push_back(&value.get<Composition>());
  }
  return all.size() == 1 ? all.front() : nullptr;
}

Instances JudgedJob::instances(const PhotoFile& photo) const {
  return record_.results(record_.stored_result(photo)).get<Instances>(name_);
}

Photo JudgedJob::reopen(const PhotoFile& photo) const { return reader_.reopen(photo, record_.version(photo).checksum); }

}  // namespace velours::evaluation
