#include "velours/plan.hpp"

#include "base/host_memory.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "io/photo/encode.hpp"
#include "jobs/prefetch.hpp"
#include "ops/conv/instruction_set.hpp"
#include "ops/parallel.hpp"
#include "steps/precision.hpp"

namespace velours {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr const char* blank_name = "a blank photo";

fs::path write_blank_photo(const fs::path& folder) {
  constexpr Size size{3840, 2160};
  constexpr int grey = 128;
  constexpr int quality = 90;
  const Image image =
      Image::make(size, [&](std::uint8_t* bytes) { std::fill_n(bytes, size.area() * Image::channels, grey); });
  OutputFolder(folder).write("blank.jpg", photo::encode_jpeg(image, quality));
  return folder / "blank.jpg";
}

/// Whether models in fp32 take most of the time, on a processor that has int8 kernels.
bool tuning_may_pay(const Pipeline& pipeline, const Plan& plan) {
  double seconds = 0;
  for (const Plan::Step& timed : plan.steps) {
    const CheckedStep& step = *std::ranges::find(pipeline.steps(), timed.name, &CheckedStep::name);
    if (step.own_traits.has(steps::tunable_trait) && step.params[steps::precision_param.name].text() == "fp32")
      seconds += timed.seconds;
  }
  return plan.device == "cpu" && !conv::instruction_sets().empty() && seconds > plan.seconds_per_photo / 2;
}

/// One photo again and again, as a job would feed it to a session.
class Trial {
 public:
  Trial(const Pipeline& pipeline, const PhotoFile& file, const SessionOptions& options)
      : session_(pipeline, options),
        copies_(1000, {&file, {}}),
        prefetcher_(copies_, session_, job::PhotoReader(session_)),
        ahead_(!options.memory.frugal) {}

  Plan measure() {
    // The time is that of whole batches.
    const int batch = session_.device() != "cpu" ? 4 : static_cast<int>(photos_at_once());
    const int round = ahead_ ? batch : 1;
    for (int i = 0; i < round; ++i) process();
    const Usage first = session_.take_usage();

    constexpr int most_photos = 100;
    const auto enough = std::chrono::seconds(ahead_ ? 2 : 0);
    const auto start = Clock::now();
    int photos = 0;
    for (; photos == 0 || photos % round != 0 || (photos < most_photos && Clock::now() - start < enough); ++photos)
      process();
    plan_.seconds_per_photo = std::chrono::duration<double>(Clock::now() - start).count() / photos;

    Usage usage = session_.take_usage();
    MemoryReport report = session_.memory_report();
    plan_.device = session_.device();
    for (const CheckedStep& step : session_.pipeline().steps()) {
      if (!first.contains(step.name)) continue;
      const auto& [need, gpu_bytes] = report.steps[step.name];
      const std::int64_t host_bytes =
          std::max(first.at(step.name).peak_memory_bytes, usage[step.name].peak_memory_bytes);
      plan_.steps.push_back({step.name, usage[step.name].seconds / photos,
                             plan_.device == "cpu" ? host_bytes : gpu_bytes, need.batch_sizes});
      plan_.peak_bytes = std::max(plan_.peak_bytes, plan_.steps.back().peak_bytes);
    }
    plan_.prefetch_depth = prefetcher_.depth();
    plan_.budget_bytes = report.budget_bytes;
    plan_.least_budget_bytes = std::max(plan_.device == "cpu" ? demand_of_decoding_ : 0, report.greatest_demand_bytes);
    return plan_;
  }

 private:
  void process() {
    std::ignore = host_room({}, ahead_ ? 0 : INT64_MAX);
    const std::int64_t before = resident_bytes();
    const auto [photo, fetched] = prefetcher_.take(ahead_);
    try {
      session_.process(photo, prefetcher_.upcoming());
    } catch (const PhotoError& error) {
      throw PhotoError(photo.name() + ": " + error.what() +
                       (photo.name() == blank_name ? "; name one of your photos" : ""));
    }
    plan_.photo_size = photo.size();
    // Idle models would make way for a later photo.
    if (demand_of_decoding_ == 0) demand_of_decoding_ = before + fetched->decoding_bytes;
  }

  Session session_;
  std::vector<job::Listed> copies_;
  job::Prefetcher prefetcher_;
  bool ahead_;
  std::int64_t demand_of_decoding_ = 0;
  Plan plan_;
};

}  // namespace

Plan plan_job(const Pipeline& pipeline, const fs::path& photo, SessionOptions options) {
  const TemporaryFolder folder;
  const fs::path file = photo.empty() ? write_blank_photo(folder.path()) : photo;
  const PhotoFile listed = is_url(file.native()) ? find_photos({&file, 1}).at(0)
                                                 : PhotoFile{file, photo.empty() ? blank_name : photo.string()};
  options.folder = folder.path() / "job";
  options.memory.gpu_wait = {};
  bool unloads = false;
  options.memory.on_move = [&](const MemoryMove& move) { unloads |= move.kind == MemoryMove::Kind::unload_models; };

  std::optional<Plan> usual;
  try {
    usual = Trial(pipeline, listed, options).measure();
    usual->fits = true;
    usual->unloads_models = unloads;
  } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): the frugal trial says what it would take
  }

  const std::optional<std::int64_t> budget = std::exchange(options.memory.budget_bytes, std::nullopt);
  options.memory.frugal = true;
  if (usual) options.device = usual->device;
  const bool takes_turns = pipeline.model_count() > 1;
  for (const CheckedStep& step : pipeline.steps()) std::ignore = takes_turns && step.unload && step.unload();
  Plan frugal = Trial(pipeline, listed, options).measure();
  frugal.unloads_models = takes_turns;

  Plan plan = usual.value_or(frugal);
  plan.budget_bytes = budget.value_or(plan.budget_bytes);
  // The record, the summaries, oneDNN's code for each new batch size and the heap's gaps grow a little over a job.
  plan.least_budget_bytes = frugal.least_budget_bytes + frugal.least_budget_bytes / 10;
  plan.tuning_may_pay = tuning_may_pay(pipeline, plan);
  if (plan.device != "cpu") return plan;
  plan.least_budget_bytes = std::max(plan.least_budget_bytes, pipeline.loading().least_bytes);
  plan.fits &= pipeline.loading().least_bytes <= plan.budget_bytes;
  // Under a budget that it would break, the check takes the models in turn.
  const Pipeline::Loading& loading = pipeline.loading();
  plan.peak_bytes =
      std::max(plan.peak_bytes, loading.peak_bytes <= plan.budget_bytes ? loading.peak_bytes : loading.least_bytes);
  return plan;
}

}  // namespace velours
