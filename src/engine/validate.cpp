#include "engine/validate.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace velours {
namespace {

std::filesystem::path locate(const Setting& file) {
  std::string name = file.text();
  if (file.kind() != Setting::Kind::file) std::ranges::replace(name, '\\', '/');  // as typed on Windows
  return std::filesystem::path(file.where().file).parent_path() / name;
}

/// A scalar that neither is a file nor looks like the name of one.
bool is_bare_word(const Setting& written) {
  std::error_code counts_as_absent;
  return written.kind() == Setting::Kind::scalar && written.text().find_first_of("./") == std::string::npos &&
         !std::filesystem::exists(locate(written), counts_as_absent);
}

/// YAML reads `{max: 0,5}` as `max: 0` and a key `5`, and `{max:5}` as one key.
std::string_view hint_for_bare_key(const Setting::Entry& entry) {
  if (entry.value) return {};
  if (parse_number(split(entry.key, '%').front())) return "write decimals with a point, not a comma";
  if (entry.key.find(':') != std::string::npos) return "put a space after the colon";
  return {};
}

}  // namespace

Setting Validator::params(const std::string& step, const Location& where, const Setting& written,
                          std::span<const Param> schema, std::optional<Names> classes) {
  classes_ = std::move(classes);
  const Names known = names_of(schema);
  for (const auto& entry : written.entries()) {
    if (contains(known, entry.key)) continue;
    const auto hint = hint_for_bare_key(entry);
    const bool means_in = entry.key == "input" || entry.key == "inputs" || lower_case(entry.key) == "in";
    reject(step, entry.where,
           hint.empty() ? unknown("parameter", entry.key, means_in ? Names{"in"} : known)
                        : fmt::format("stray {}; {}", in_quotes(entry.key), hint));
  }

  std::vector<Setting::Entry> entries;
  for (const Param& param : schema) {
    const std::string path = step + "." + param.name;
    const Setting& given = written[param.name];
    Setting valid = given ? value(path, given, param.shape) : Setting();
    if (!given && param.required) {
      reject(step, where, fmt::format("the parameter \"{}\" is missing; give {}", param.name, param.shape.describe()));
    }
    if (!valid) valid = Setting(param.default_value).at(where);
    entries.push_back({param.name, std::move(valid)});
  }
  return Setting::map(std::move(entries));
}

Setting Validator::value(const std::string& path, const Setting& written, const Shape& shape) {
  using Kind = Shape::Kind;
  if (shape.kind == Kind::either) {
    if (shape.parts[0].kind == Kind::list && shape.parts[1].kind == Kind::file && is_bare_word(written)) {
      return mismatch(path, written, shape, "write a list as [a, b]");
    }
    for (const Shape& part : shape.parts) {
      if (part.has_form_of(written)) return value(path, written, part);
    }
    return mismatch(path, written, shape);
  }
  if (shape.kind == Kind::list) return list(path, written, shape);
  if (!shape.has_form_of(written)) return mismatch(path, written, shape);
  if (written.kind() == Setting::Kind::map) return map(path, written, shape);
  if (shape.kind == Kind::file) return is_url(written.text()) ? fetched_file(path, written) : file(path, written);

  const std::string lower = lower_case(written.text());
  if (shape.kind == Kind::flag) {
    if (lower == "true" || lower == "yes" || lower == "on") return Setting(true).at(written.where());
    if (lower == "false" || lower == "no" || lower == "off") return Setting(false).at(written.where());
    return mismatch(path, written, shape);
  }
  if (shape.kind != Kind::text && shape.kind != Kind::class_name) return number(path, written, shape);
  if (written.text().empty()) return mismatch(path, Setting().at(written.where()), shape);
  if (shape.kind == Kind::class_name && classes_ && !contains(*classes_, written.text())) {
    return reject(path, written.where(), unknown("class", written.text(), *classes_));
  }
  if (shape.names.empty()) return Setting(written.text()).at(written.where());
  for (const std::string& choice : shape.names) {
    if (lower_case(choice) == lower) return Setting(choice).at(written.where());
  }
  return reject(path, written.where(), unknown("value", written.text(), shape.names));
}

Setting Validator::number(const std::string& path, const Setting& written, const Shape& shape) {
  std::string text(trimmed(written.text()));
  const bool is_fraction = shape.kind == Shape::Kind::fraction;
  const bool is_percent = is_fraction && text.ends_with('%');
  // An exponent keeps 0.7% the very number that 0.007 is; dividing by 100 would not.
  if (is_percent) text = fmt::format("{}e-2", trimmed(std::string_view(text).substr(0, text.size() - 1)));

  const auto parsed = parse_number(text);
  if (!parsed) {
    const bool has_comma = text.find(',') != std::string::npos;
    return mismatch(path, written, shape, has_comma ? "write decimals with a point, not a comma" : "");
  }
  if (is_fraction && !is_percent && *parsed > 1 && *parsed <= 100) {
    return mismatch(path, written, shape, fmt::format("for a percentage, write {}%", text));
  }
  if (!is_percent && *parsed >= shape.unit_needed_from && *parsed <= shape.max) {
    return reject(path, written.where(),
                  fmt::format("{0} may mean {0}% or {1:.10g}%; write the one that you mean, with its % sign", text,
                              100 * *parsed));
  }
  const bool fractional = shape.kind == Shape::Kind::integer && *parsed != std::floor(*parsed);
  if (fractional || *parsed < shape.min || *parsed > shape.max) return mismatch(path, written, shape);
  return Setting(*parsed).at(written.where());
}

Setting Validator::file(const std::string& path, const Setting& written) {
  namespace fs = std::filesystem;
  const fs::path file = locate(written);

  std::error_code error;
  if (fs::is_regular_file(file, error)) {
    return noted(fs::absolute(file), written.where());
  }
  if (fs::is_directory(file, error)) {
    return reject(path, written.where(), in_quotes(file.string()) + " is a folder; name a file in it");
  }
  if (const std::string& name = written.text();
      name.find(":\\") == 1 || name.find(":/") == 1 || name.starts_with("\\\\")) {
    return reject(path, written.where(),
                  in_quotes(name) + " is on a Windows drive or share; give its path on this machine");
  }
  Names neighbours;
  for (const auto& entry : fs::directory_iterator(file.has_parent_path() ? file.parent_path() : ".", error)) {
    neighbours.push_back(entry.path().filename());
  }
  std::ranges::sort(neighbours);
  const auto meant = nearest(file.filename().string(), neighbours);
  const std::string_view base = written.where().line > 0 ? "the pipeline file" : "the working folder";
  return reject(
      path, written.where(),
      fmt::format("there is no file {}; {}", in_quotes(file.string()),
                  meant ? "did you mean " + in_quotes(*meant) + "?" : fmt::format("paths are relative to {}", base)));
}

Setting Validator::fetched_file(const std::string& path, const Setting& written) {
  if (!fetch_file_) return reject(path, written.where(), "URLs cannot be used here; name a local file");
  try {
    const auto [file, warning] = fetch_file_(written.text());
    if (!warning.empty()) warnings.push_back(fmt::format("{}: {}", path, warning));
    return noted(file, written.where());
  } catch (const Error& error) {
    return reject(path, written.where(), error.what());
  }
}

Setting Validator::noted(const std::filesystem::path& file, const Location& where) {
  stamps.try_emplace(file, light_stamp_of(file));
  return Setting(file).at(where);
}

Setting Validator::list(const std::string& path, const Setting& written, const Shape& shape) {
  const bool lone = Shape::text().has_form_of(written);
  if (!lone && written.kind() != Setting::Kind::list) return mismatch(path, written, shape);
  std::vector<Setting> items;
  for (const Setting& item : lone ? std::span(&written, 1) : std::span(written.items())) {
    items.push_back(value(path, item, shape.parts[0]));
  }
  return Setting::list(std::move(items)).at(written.where());
}

Setting Validator::map(const std::string& path, const Setting& written, const Shape& shape) {
  const bool is_record = shape.kind == Shape::Kind::record;
  std::vector<Setting::Entry> entries;
  for (const auto& entry : written.entries()) {
    const std::size_t part = is_record ? index_of(shape.names, entry.key) : 0;
    if (const auto hint = hint_for_bare_key(entry); !hint.empty()) {
      reject(path, entry.where, fmt::format("stray {}; {}", in_quotes(entry.key), hint));
    } else if (part == shape.parts.size()) {
      reject(path, entry.where, unknown("key", entry.key, shape.names));
    } else {
      entries.push_back({entry.key, value(path + "." + entry.key, entry.value, shape.parts[part]), entry.where});
    }
  }
  // A map that lost every entry would read as one left empty on purpose.
  if (entries.empty() && !written.entries().empty()) return {};
  return Setting::map(std::move(entries)).at(written.where());
}

Setting Validator::reject(const std::string& path, const Location& where, std::string_view message) {
  diagnostics_.push_back({where, fmt::format("{}: {}", path, message)});
  return Setting().at(where);
}

Setting Validator::mismatch(const std::string& path, const Setting& written, const Shape& shape,
                            std::string_view hint) {
  return reject(path, written.where(),
                fmt::format("expected {}, but found {}{}{}", shape.describe(),
                            written ? in_quotes(written.describe()) : "nothing", hint.empty() ? "" : "; ", hint));
}

}  // namespace velours
