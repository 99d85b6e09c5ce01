#include "jobs/tuning/trial.hpp"

#include "jobs/reader.hpp"

namespace velours::tuning {

double Outcome::total_seconds() const {
  double sum = 0;
  for (const auto& [step, own] : seconds) sum += own;
  return sum;
}

Outcome run_trial(const Pipeline& pipeline, std::span<const PhotoFile> photos, const TuningOptions& options) {
  Session session(pipeline, {.device = "cpu"});
  const job::PhotoReader reader(session);
  Outcome outcome;
  std::map<std::string, std::vector<double>> times;
  const auto show = [&](std::size_t worked) {
    if (options.on_progress) options.on_progress({photos.size(), photos.size(), worked});
  };
  show(0);
  for (std::size_t i = 0; i < photos.size(); show(++i)) {
    if (options.cancelled && options.cancelled()) throw Cancelled();
    try {
      const Photo photo = reader.open(photos[i], std::make_shared<job::PhotoReader::Fetched>());
      std::ignore = photo.pixels();  // or the first step would be charged for the decoding
      outcome.photos.emplace(i, session.process(photo));
      for (const auto& [step, usage] : session.take_usage()) times[step].push_back(usage.seconds);
    } catch (const PhotoError& error) {
      outcome.failed.push_back({photos[i].name, error.what()});
    }
  }
  if (outcome.photos.empty()) throw Error(outcome.failed.front().name + ": " + outcome.failed.front().reason);
  outcome.summaries = session.finish();
  for (auto& [step, seconds] : times) {
    std::ranges::sort(seconds);
    outcome.seconds[step] = seconds[(seconds.size() - 1) / 2];
  }
  return outcome;
}

}  // namespace velours::tuning
