#include "job/photo_work.hpp"

#include "core/gpu.hpp"

namespace velours::job {

Outcome PhotoWork::run(const Prefetcher::Fetch& fetch, std::span<const Photo> upcoming) {
  const auto& [photo, fetched] = fetch;
  Outcome outcome;
  try {
    outcome = Outcome::of(session_.process(photo, upcoming), session_.pipeline().registry());
    usual_decoding_bytes_ = std::max(usual_decoding_bytes_, fetched->decoding_bytes);
  } catch (const PhotoError& error) {
    outcome.failure = error.what();
  } catch (const OutOfGpuMemory& error) {
    throw OutOfGpuMemory(photo.name() + ": " + error.what());
  } catch (const OutOfMemory& error) {
    // One outsized photo, or one whose damaged header claims to be, must not hold up all that come after it.
    if (fetched->decoded || fetched->decoding_bytes <= 2 * usual_decoding_bytes_)
      throw OutOfMemory(photo.name() + ": " + error.what());
    outcome.failure = error.what();
  }
  outcome.path = photo.info().file;
  outcome.version = fetched->version;
  outcome.capture.camera_time = fetched->camera_time;
  return outcome;
}

}  // namespace velours::job
