#pragma once

#include "quality/statistics/stills.hpp"
#include "velours/step.hpp"

namespace velours::steps {

inline const Input<FrameSignature> signature_in{"signature", "What tells photos of the same scene."};

/// One Stills for all of a lot's summaries that read the same inputs and count the same classes.
class SharedStills {
 public:
  SharedStills(const Check& check, const Input<Photo>& photo, const Input<Instances>& instances, Names classes);

  /// Must be called once for each photo that the summary gets.
  const Stills::Match& match(const Inputs& inputs);
  [[nodiscard]] bool may_have_missed_repeats() const;

 private:
  struct State;

  const Input<Photo>* photo_;
  const Input<Instances>* instances_;
  Names classes_;
  std::string key_;
  std::shared_ptr<State> state_;
  std::size_t photos_ = 0;
};

/// A departed photo may have none, and then counts as blank.
const FrameSignature& signature_or_blank(const Inputs& inputs);

}  // namespace velours::steps
