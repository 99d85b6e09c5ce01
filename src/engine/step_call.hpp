// What goes into and comes out of a step's body, in any scope.
#pragma once

#include "engine/gpu.hpp"
#include "engine/lost_model.hpp"
#include "engine/stopwatch.hpp"
#include "velours/session.hpp"

namespace velours {

/// A fresh copy of the step's body, which must be a `B`.
template <class B>
std::unique_ptr<B> body_of(const CheckedStep& step) {
  return std::unique_ptr<B>(static_cast<B*>(step.make_body().release()));
}

/// The step's inputs of one scope. `photo` is null for the lot's. Throws Error for a result that is missing, unless
/// `may_lack`.
Inputs gather(const CheckedStep& step, const Results& results, const Photo* photo, bool may_lack = false);

/// Adds the outputs to `results`. Throws Error if one is missing, or is not as the step declared.
void deliver(const Registry& registry, const CheckedStep& step, const Inputs& inputs, const Outputs& outputs,
             Results& results);

/// The data types that the step gets from the job's photo through `from_photo`, and that `results` lack. A replay
/// does without those of optional inputs, rather than decode the photo again.
std::vector<const DataType*> missing_from_photo(const Registry& registry, const CheckedStep& step,
                                                const Results& results, bool replayed = false);

inline Source source_of(const DataType& from_photo) { return {{}, from_photo.name}; }

inline Capture capture_of(const Photo& photo) { return {photo.size(), photo.camera_time(), photo.camera_model()}; }

/// Runs `work`. What it throws becomes a `Failure` that starts with `prefix`, unless the machine is to blame.
template <class Failure>
void blaming(const std::string& prefix, const auto& work) {
  try {
    work();
  } catch (const OutOfGpuMemory& error) {
    throw OutOfGpuMemory(prefix + error.what());
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(prefix + error.what());
  } catch (const GpuError& error) {
    throw GpuError(prefix + error.what());
  } catch (const LostModel& error) {
    throw LostModel(prefix + error.what());
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(prefix + "there is not enough memory");
  } catch (const std::exception& error) {
    throw Failure(prefix + error.what());
  }
}

/// The same for a step's work, whose time and memory go into `usage`.
template <class Failure>
void timed(const CheckedStep& step, Usage& usage, const auto& work) {
  const Stopwatch stopwatch(usage[step.name]);
  blaming<Failure>(step.name + ": ", work);
}

}  // namespace velours
