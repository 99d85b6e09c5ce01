#include "base/names.hpp"
#include "base/text.hpp"
#include "velours/value.hpp"

namespace velours {

const Value& Results::at(std::string_view name) const {
  const Value* found = nullptr;
  Names known;
  for (const auto& [source, value] : values) {
    if (source.step.empty()) continue;
    known.push_back(source.step + "." + source.port);
    if (name != source.step && name != known.back()) continue;
    if (found != nullptr) throw Error(in_quotes(name) + " has several outputs; name one, such as " + known.back());
    found = &value;
  }
  if (found == nullptr) throw Error(unknown("result", name, known));
  return *found;
}

}  // namespace velours
