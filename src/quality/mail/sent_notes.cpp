#include "quality/mail/sent_notes.hpp"

#include <fmt/format.h>

#include "io/checksum.hpp"

namespace velours::mail {

std::string note_key(const std::string& step, const std::string& topic, const std::string& recipient) {
  return topic.empty() ? step + about_whole_job + recipient : fmt::format("{} sent {} to {}", step, topic, recipient);
}

std::string checksum_of_findings(const Composition& lot) {
  std::string text = fmt::format("{} {} {}", to_string(lot.verdict), lot.lot.done, lot.lot.failed.size());
  for (const auto* shares : {&lot.classes, &lot.groups}) {
    for (const Share& share : *shares) text += fmt::format("\n{} {} {}", share.name, share.count, share.area);
  }
  for (const Limit& limit : lot.limits) {
    text += fmt::format("\n{} {:.10f} {:.10f} {} {}", limit.name, limit.min.value_or(0), limit.max.value_or(1),
                        static_cast<int>(limit.basis()), to_string(limit.verdict));
  }
  if (lot.model_errors.check != ModelCheck::unchecked) {
    text += fmt::format("\n{}", to_string(lot.model_errors.check));
    for (const Share& share : lot.classes) text += fmt::format(" {:.6f}", share.area_share.value_or(0));
  }
  return checksum_of(text);
}

}  // namespace velours::mail
