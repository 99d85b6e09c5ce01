#include "jobs/photo_work.hpp"

#include "engine/gpu.hpp"

namespace velours::job {
namespace {

/// What steps in sequence give depends on the other photos, so it is worked out anew and never stored.
Results without_sequences(Results results, const Pipeline& pipeline) {
  for (const CheckedStep& step : pipeline.steps()) {
    if (step.type->scope != Scope::sequence) continue;
    for (const Port& output : step.type->schema.outputs) results.values.erase({step.name, output.name});
  }
  return results;
}

}  // namespace

StoredResult PhotoWork::run(const Prefetcher::Fetch& fetch, std::span<const Photo> upcoming) {
  const auto& [photo, fetched] = fetch;
  StoredResult result;
  try {
    const Pipeline& pipeline = session_.pipeline();
    result = StoredResult::of(without_sequences(session_.process(photo, upcoming), pipeline), pipeline.registry());
    usual_decoding_bytes_ = std::max(usual_decoding_bytes_, fetched->decoding_bytes);
  } catch (const PhotoError& error) {
    result.failure = error.what();
  } catch (const OutOfGpuMemory& error) {
    throw OutOfGpuMemory(photo.name() + ": " + error.what());
  } catch (const OutOfMemory& error) {
    // One outsized photo, or one whose damaged header claims to be, must not hold up all that come after it.
    if (fetched->decoded || fetched->decoding_bytes <= 2 * usual_decoding_bytes_)
      throw OutOfMemory(photo.name() + ": " + error.what());
    result.failure = error.what();
  }
  result.path = photo.info().file;
  result.version = fetched->version;
  result.capture.camera_time = fetched->camera_time;
  return result;
}

}  // namespace velours::job
