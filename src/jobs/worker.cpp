#include "velours/worker.hpp"

#include "engine/gpu.hpp"
#include "jobs/photo_work.hpp"
#include "jobs/worker_messages.hpp"

namespace velours {
namespace {

Pipeline per_photo_steps_of(PipelineSpec spec, Registry registry) {
  std::erase_if(spec.steps, [&](const StepSpec& step) {
    const auto type = registry.steps().find(step.type.text());
    return type != registry.steps().end() && type->second.scope != Scope::photo;
  });
  return {spec, std::move(registry)};
}

}  // namespace

class Worker::State {
 public:
  State(const Pipeline& pipeline, SessionOptions options)
      : recipe_(job::recipe_of(pipeline)),
        frugal_(options.memory.frugal),
        session_(pipeline, for_a_job(std::move(options))),
        reader_(session_),
        work_(session_) {}

  job::WorkReply work(const job::WorkRequest& order) {
    std::vector<job::Listed> photos;
    photos.reserve(order.size());
    for (const PhotoFile& file : order) photos.push_back({&file, {}});
    session_.begin_lot();
    std::vector<job::StoredResult> stored_results;
    try {
      work_through(photos, stored_results, !frugal_);
    } catch (const OutOfGpuMemory&) {
      throw;
    } catch (const OutOfMemory&) {
      session_.start_over();
      moves_.push_back({MemoryMove::Kind::stop_prefetch,
                        {},
                        "memory is short on a worker; going on with one photo in memory at a time"});
      work_through(std::span(photos).subspan(stored_results.size()), stored_results, /*ahead=*/false);
    }
    return {recipe_, session_.device(), std::move(stored_results), session_.take_usage(), std::exchange(moves_, {})};
  }

 private:
  void work_through(std::span<const job::Listed> photos, std::vector<job::StoredResult>& stored_results, bool ahead) {
    job::Prefetcher prefetcher(photos, session_, reader_);
    for (std::size_t left = photos.size(); left > 0; --left) {
      const job::Prefetcher::Fetch fetch = prefetcher.take(ahead);
      stored_results.push_back(work_.run(fetch, prefetcher.upcoming()));
    }
  }

  SessionOptions for_a_job(SessionOptions options) {
    options.feeds_other_sessions = true;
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
    : state_(std::make_unique<State>(per_photo_steps_of(std::move(spec), std::move(registry)), std::move(options))) {}
Worker::Worker(Worker&&) noexcept = default;
Worker& Worker::operator=(Worker&&) noexcept = default;
Worker::~Worker() = default;

std::string Worker::work(std::string_view order) { return job::pack(state_->work(job::unpack_request(order))); }

}  // namespace velours
