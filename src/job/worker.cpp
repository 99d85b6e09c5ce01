#include "velours/worker.hpp"

#include "gpu/pixels.hpp"
#include "job/orders.hpp"
#include "job/photo_work.hpp"

namespace velours {
namespace {

/// Stands in for the job's summaries, so that each photo's look is measured for them.
class Onlooker : public Summary {
 public:
  static constexpr const char* name = "velours-onlooker";

  explicit Onlooker(Check& /*check*/) {}
  void add(const Inputs& /*inputs*/) override {}
  void finish(const Inputs& /*inputs*/, const Lot& /*lot*/, Outputs& /*outputs*/) override {}
};

Pipeline without_summaries(PipelineSpec spec, Registry registry) {
  std::erase_if(spec.steps, [&](const StepSpec& step) {
    const auto type = registry.steps().find(step.type.text());
    return type != registry.steps().end() && type->second.scope == Scope::lot;
  });
  Step onlooker = Step::of<Onlooker>({.type = Onlooker::name, .help = {}});
  onlooker.measure_look = gpu::look_of;
  registry.add(std::move(onlooker));
  spec.add(Onlooker::name, Onlooker::name);
  return {spec, std::move(registry)};
}

}  // namespace

class Worker::State {
 public:
  State(const Pipeline& pipeline, SessionOptions options)
      : recipe_(job::recipe_of(pipeline)),
        session_(pipeline, noting_moves(std::move(options))),
        reader_(session_.host_budget_bytes()),
        work_(session_) {}

  job::Answer work(const job::Order& order) {
    std::vector<job::Listed> photos;
    photos.reserve(order.size());
    for (const PhotoFile& file : order) photos.push_back({&file, {}});
    session_.begin_lot();
    job::Prefetcher prefetcher(photos, session_, reader_);
    std::vector<job::Outcome> outcomes(order.size());
    for (job::Outcome& outcome : outcomes) {
      const job::Prefetcher::Fetch fetch = prefetcher.take(true);
      outcome = work_.run(fetch, prefetcher.upcoming());
    }
    Usage usage = session_.take_usage();
    usage.erase(Onlooker::name);
    return {recipe_, session_.device(), std::move(outcomes), std::move(usage), std::exchange(moves_, {})};
  }

 private:
  SessionOptions noting_moves(SessionOptions options) {
    options.memory.on_move = [this, tell_host = options.memory.on_move](const MemoryMove& move) {
      moves_.push_back(move);
      if (tell_host) tell_host(move);
    };
    return options;
  }

  job::Recipe recipe_;
  std::vector<MemoryMove> moves_;
  Session session_;
  job::PhotoReader reader_;
  job::PhotoWork work_;
};

Worker::Worker(PipelineSpec spec, Registry registry, SessionOptions options)
    : state_(std::make_unique<State>(without_summaries(std::move(spec), std::move(registry)), std::move(options))) {}
Worker::Worker(Worker&&) noexcept = default;
Worker& Worker::operator=(Worker&&) noexcept = default;
Worker::~Worker() = default;

std::string Worker::work(std::string_view order) { return job::pack(state_->work(job::unpack_order(order))); }

}  // namespace velours
