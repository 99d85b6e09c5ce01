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
        frugal_(options.memory.frugal),
        session_(pipeline, noting_moves(std::move(options))),
        reader_(session_.host_budget_bytes()),
        work_(session_) {}

  job::Answer work(const job::Order& order) {
    std::vector<job::Listed> photos;
    photos.reserve(order.size());
    for (const PhotoFile& file : order) photos.push_back({&file, {}});
    session_.begin_lot();
    std::vector<job::Outcome> outcomes;
    try {
      work_through(photos, outcomes, !frugal_);
    } catch (const OutOfGpuMemory&) {
      throw;
    } catch (const OutOfMemory&) {
      session_.start_over();
      moves_.push_back({MemoryMove::Kind::stop_prefetch, {}, "memory is short on a worker; reading no photo ahead"});
      work_through(std::span(photos).subspan(outcomes.size()), outcomes, /*ahead=*/false);
    }
    Usage usage = session_.take_usage();
    usage.erase(Onlooker::name);
    return {recipe_, session_.device(), std::move(outcomes), std::move(usage), std::exchange(moves_, {})};
  }

 private:
  void work_through(std::span<const job::Listed> photos, std::vector<job::Outcome>& outcomes, bool ahead) {
    job::Prefetcher prefetcher(photos, session_, reader_);
    for (std::size_t left = photos.size(); left > 0; --left) {
      const job::Prefetcher::Fetch fetch = prefetcher.take(ahead);
      outcomes.push_back(work_.run(fetch, prefetcher.upcoming()));
    }
  }

  SessionOptions noting_moves(SessionOptions options) {
    options.memory.on_move = [this, tell_host = options.memory.on_move](const MemoryMove& move) {
      moves_.push_back(move);
      if (tell_host) tell_host(move);
    };
    return options;
  }

  job::Recipe recipe_;
  bool frugal_;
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
