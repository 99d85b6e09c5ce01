#include "jobs/evaluation/class_names.hpp"

#include <fmt/format.h>

#include "velours/error.hpp"

namespace velours::evaluation {

ClassNames::ClassNames(const Names& labelled, const std::map<std::string, std::string>& map) {
  for (const auto& [from, to] : map) {
    if (trimmed(to).empty()) throw Error("the map gives no new name for " + in_quotes(from));
    map_[lower_case(trimmed(from))] = trimmed(to);
  }
  // Two of the labels' classes that differ only in letter case stay two.
  for (const std::string& name : labelled) {
    if (!map_.contains(lower_case(name))) spellings_.try_emplace(lower_case(name), name);
  }
  for (const std::string& name : labelled) {
    const std::string mapped = common(name);
    add_once(labelled_, map_.contains(lower_case(name)) ? mapped : name);
  }
}

std::string ClassNames::common(const std::string& name) {
  met_.try_emplace(lower_case(name), name);
  const auto mapped = map_.find(lower_case(name));
  const std::string& renamed = mapped == map_.end() ? name : mapped->second;
  return contains(labelled_, renamed) ? renamed : spellings_.try_emplace(lower_case(renamed), renamed).first->second;
}

Names ClassNames::known() const {
  Names names;
  for (const auto& [lower, name] : met_) names.push_back(name);
  return names;
}

void ClassNames::expect_map_used() const {
  for (const auto& [from, to] : map_) {
    if (!met_.contains(from)) throw Error("cannot map an " + unknown("class", from, known()));
  }
}

std::string class_mismatch(const Evaluation::Figures& figures, const Names& labelled, const Names& ignored) {
  Names only_labelled;
  Names only_found;
  bool share_a_class = false;
  for (const Evaluation::Class& one : figures.classes) {
    if (contains(ignored, one.name)) continue;
    share_a_class |= one.labelled > 0 && one.found > 0;
    if (one.labelled > 0 && one.found == 0) only_labelled.push_back(one.name);
    if (one.found > 0 && !contains(labelled, one.name)) only_found.push_back(one.name);
  }
  if (only_labelled.empty() || only_found.empty()) return {};
  // The pair that most often lies on the same object.
  Evaluation::Confusion likeliest{only_labelled.front(), only_found.front()};
  for (const Evaluation::Confusion& cell : figures.confusion) {
    if (cell.count > likeliest.count && contains(only_labelled, cell.labelled) && contains(only_found, cell.found))
      likeliest = cell;
  }
  if (share_a_class && likeliest.count == 0) return {};
  return fmt::format(
      "The labels and the model may name their classes differently: only the labels have {}, and only the model has "
      "{}. The figures count these as mistakes. Join those that are the same, as in --map {}.",
      listed(only_labelled), listed(only_found),
      likeliest.count > 0 ? in_quotes(likeliest.found + "=" + likeliest.labelled) : "CLASS=NEW");
}

}  // namespace velours::evaluation
