#include "steps/shared_stills.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace velours::steps {

struct SharedStills::State {
  Stills stills;
  std::size_t photos = 0;
  Stills::Match latest = {};
};

SharedStills::SharedStills(const Check& check, const Input<Photo>& photo, const Input<Instances>& instances,
                           Names classes)
    : photo_(&photo),
      instances_(&instances),
      classes_(std::move(classes)),
      key_(fmt::format("stills of {}", classes_)) {
  for (const Port* port : std::initializer_list<const Port*>{&photo, &instances, &signature_in}) {
    for (const Wire& wire : check.wires(*port)) key_ += fmt::format(" {}.{}", wire.source.step, wire.source.port);
  }
}

const Stills::Match& SharedStills::match(const Inputs& inputs) {
  if (!state_) {
    std::any& place = (*inputs.shared)[key_];
    if (!place.has_value()) place = std::make_shared<State>(Stills(classes_));
    state_ = std::any_cast<std::shared_ptr<State>>(place);
  }
  // The first summary to get a photo does the work.
  if (++photos_ > state_->photos) {
    state_->latest = state_->stills.match(inputs[*photo_].info(), signature_or_blank(inputs), inputs[*instances_]);
    state_->photos = photos_;
  }
  return state_->latest;
}

bool SharedStills::may_have_missed_repeats() const { return state_ && state_->stills.may_have_missed_repeats(); }

const FrameSignature& signature_or_blank(const Inputs& inputs) {
  static const FrameSignature blank;
  const FrameSignature* signature = inputs.find(signature_in);
  return signature != nullptr ? *signature : blank;
}

}  // namespace velours::steps
