#include "steps/checks.hpp"

#include <fmt/format.h>

#include <set>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace velours::steps {

void load_file(Check& check, const Setting& file, const std::function<void(const std::filesystem::path&)>& load) {
  if (!file) return;
  const std::filesystem::path path = file.text();
  try {
    load(path);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(fmt::format("{}: {}", check.step_name(), error.what()));
  } catch (const Error& error) {
    check.error(file.where(), fmt::format("cannot use {}: {}", path.filename().string(), error.what()));
  }
}

Shape class_list_shape() { return Shape::either(Shape::list(Shape::text()), Shape::file()); }

std::optional<Names> class_list(Check& check, const Param& classes, const Names* own) {
  if (!check.given(classes)) {
    if (own == nullptr) return std::nullopt;
    if (!own->empty()) return *own;
    check.error(check.where(), "the model does not name its classes; add `classes: [...]`, in the model's order");
    return std::nullopt;
  }

  const Setting& setting = check[classes];
  std::optional<Names> names;
  if (setting.kind() == Setting::Kind::file) {
    load_file(check, check[classes], [&](const std::filesystem::path& file) {
      constexpr std::size_t max_bytes = std::size_t{1} << 20U;
      const std::string text = with_unix_line_ends(as_text(read_file(file, max_bytes)));
      if (trimmed(text).empty()) throw Error("it names no class; write one a line");
      names.emplace();
      for (const std::string_view line : split(text, '\n')) {
        if (!trimmed(line).empty()) names->emplace_back(trimmed(line));
      }
    });
  } else if (setting && std::ranges::none_of(setting.items(), std::logical_not())) {
    names.emplace();
    for (const Setting& item : setting.items()) names->push_back(item.text());
  }
  if (names && names->size() > max_classes) {
    check.error(setting.where(), fmt::format("more than the limit of {} classes are named", max_classes));
    return std::nullopt;
  }
  return names;
}

void expect_same_order(Check& check, const Param& classes, const Names& names, const Names& own) {
  if (names.size() != own.size()) return;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == own[i] || !contains(names, own[i])) continue;
    check.error(
        check[classes].where(),
        fmt::format("the model's classes are {}, in that order; follow it, or leave `classes` out", listed(own)));
    return;
  }
}

void add_class(Check& check, Names& classes, const std::string& name, const Location& where) {
  if (contains(classes, name)) return;
  if (const auto twin = std::ranges::find(classes, lower_case(name), lower_case); twin != classes.end()) {
    check.error(where, fmt::format("the classes {} and {} differ only in letter case; spell them alike, or map one to "
                                   "the other",
                                   in_quotes(name), in_quotes(*twin)));
  }
  classes.push_back(name);
}

void expect_no_slip(Check& check, const Setting& name, const Names& known) {
  // Short names (hdpe, ldpe) and numbered or lettered ones (pet1, grade_a) are close on purpose.
  const auto is_word = [](const std::string& text) {
    constexpr std::size_t shortest = 5;
    return text.size() >= shortest && text.find_first_of("0123456789") == std::string::npos &&
           std::string_view("_- ").find(text[text.size() - 2]) == std::string_view::npos;
  };
  if (!is_word(name.text()) || contains(known, name.text())) return;
  for (const std::string& other : known) {
    if (edit_distance(lower_case(name.text()), lower_case(other)) != 1) continue;
    return check.error(name.where(), fmt::format("{} would be a new class; did you mean {}?", in_quotes(name.text()),
                                                 in_quotes(other)));
  }
}

std::optional<double> seconds_in(const std::string& duration) {
  const std::map<std::string_view, int> units{{"s", 1},      {"sec", 1},     {"second", 1}, {"m", 60},
                                              {"min", 60},   {"minute", 60}, {"h", 3600},   {"hour", 3600},
                                              {"d", 86'400}, {"day", 86'400}};
  const std::string text = lower_case(duration);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string_view unit = trimmed(std::string_view(text).substr(digits));
  if (unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
  const std::optional<double> count = digits == 0 ? 1 : parse_number(text.substr(0, digits));
  return count && units.contains(unit) ? std::optional(*count * units.at(unit)) : std::nullopt;
}

std::string read_secret(Check& check, const Param& variable, const std::string& secret) {
  const Setting& name = check[variable];
  std::string value = from_environment({name.text().c_str()});
  if (!value.empty()) return value;
  check.error(name.where(),
              check.given(variable)
                  ? fmt::format("{} must name an environment variable that holds the {}, and none of that name is set",
                                variable.name, secret)
                  : fmt::format("set the environment variable {} to the {}", name.text(), secret));
  return {};
}

Names names_in(const Setting& list) {
  Names names;
  for (const Setting& item : list.items()) {
    if (item) names.push_back(item.text());
  }
  return distinct(names);
}

Names distinct(const Names& names) {
  Names unique;
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (seen.insert(name).second) unique.push_back(name);
  }
  return unique;
}

}  // namespace velours::steps
