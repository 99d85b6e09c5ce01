// Builds settings from yaml-cpp's events. Its own nodes would hide duplicate keys, loops and leftover text.
#include "io/config/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "base/text.hpp"

namespace velours::config {
namespace {

Location locate(const Location& origin, const YAML::Mark& mark) {
  return {origin.file, origin.line == 0 ? 0 : mark.line + 1};
}

class Builder : public YAML::EventHandler {
 public:
  Builder(const Location& origin, std::vector<Diagnostic>& diagnostics) : origin_(origin), diagnostics_(diagnostics) {}

  Setting document;
  Location start;

  void OnDocumentStart(const YAML::Mark& mark) override { start = locate(origin_, mark); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The mark of an empty value is that of whatever follows it.
    const bool is_value = !open_.empty() && open_.back().is_map && open_.back().children.size() % 2 == 1;
    add({Setting().at(is_value ? open_.back().children.back().where() : locate(origin_, mark))}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add({Setting(text).at(locate(origin_, mark)), 1, 0, text.size()}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(locate(origin_, mark), "this alias lies inside its own anchor; move it out");
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, false);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, true);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  /// With its extent once aliases are expanded.
  struct Node {
    Setting setting;
    std::size_t nodes = 1;
    std::size_t depth = 0;
    std::size_t bytes = 0;
  };

  struct Collection {
    Location where;
    YAML::anchor_t anchor = YAML::NullAnchor;
    bool is_map = false;
    std::vector<Setting> children = {};  // keys and values in turn for a map
    Node extent = {};
  };

  [[noreturn]] static void refuse(const Location& where, std::string message) {
    throw InvalidPipeline({{where, std::move(message)}});
  }

  void expect_shallow(std::size_t depth, const Location& where) const {
    if (open_.size() + depth > max_yaml_depth) refuse(where, fmt::format("nested more than {} deep", max_yaml_depth));
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, bool is_map) {
    open_.push_back({locate(origin_, mark), anchor, is_map});
    expect_shallow(0, open_.back().where);
  }

  void close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    nodes_ -= closed.extent.nodes - 1;  // `add` counts them again
    bytes_ -= closed.extent.bytes;
    closed.extent.setting =
        (closed.is_map ? to_map(closed.children) : Setting::list(std::move(closed.children))).at(closed.where);
    add(std::move(closed.extent), closed.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    expect_shallow(node.depth, node.setting.where());
    nodes_ += node.nodes;
    bytes_ += node.bytes;
    if (nodes_ > max_yaml_nodes || bytes_ > max_yaml_bytes) {
      refuse(node.setting.where(), fmt::format("more than {} values or {} MiB, with aliases written out",
                                               max_yaml_nodes, max_yaml_bytes >> 20U));
    }
    if (anchor != YAML::NullAnchor) anchors_.insert_or_assign(anchor, node);
    if (open_.empty()) {
      document = std::move(node.setting);
      return;
    }
    Node& extent = open_.back().extent;
    extent.nodes += node.nodes;
    extent.bytes += node.bytes;
    extent.depth = std::max(extent.depth, node.depth + 1);
    open_.back().children.push_back(std::move(node.setting));
  }

  Setting to_map(std::vector<Setting>& children) {
    std::vector<Setting::Entry> entries;
    std::vector<Setting> merged;
    std::set<std::string> keys;
    for (std::size_t i = 0; i + 1 < children.size(); i += 2) {
      const Setting& key = children[i];
      Setting& value = children[i + 1];
      if (key.kind() != Setting::Kind::scalar) {
        diagnostics_.push_back({key.where(), "a key must be a name; put it in quotes if it is one"});
      } else if (key.text().size() > max_yaml_key_bytes) {  // every message about its contents would repeat it
        refuse(key.where(), fmt::format("this key is longer than the limit of {} bytes", max_yaml_key_bytes));
      } else if (key.text() == "<<") {
        const bool several = value.kind() == Setting::Kind::list;
        for (const Setting& base : several ? std::span(value.items()) : std::span<const Setting>(&value, 1)) {
          if (base.kind() != Setting::Kind::map) diagnostics_.push_back({key.where(), "only maps can be merged by <<"});
          merged.push_back(base);
        }
      } else if (keys.insert(key.text()).second) {
        entries.push_back({key.text(), std::move(value), key.where()});
      } else {
        diagnostics_.push_back({key.where(), in_quotes(key.text()) + " is given twice; remove or rename one"});
      }
    }
    for (const Setting& base : merged) {
      for (const auto& entry : base.entries()) {
        if (keys.insert(entry.key).second) entries.push_back(entry);
      }
    }
    return Setting::map(std::move(entries));
  }

  const Location& origin_;
  std::vector<Diagnostic>& diagnostics_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

/// yaml-cpp's words for a syntax error, or plainer ones where the line shows the cause.
std::string explain(const YAML::ParserException& error, std::string_view text) {
  const auto lines = split(text, '\n');
  const std::string_view line = static_cast<std::size_t>(error.mark.line) < lines.size() ? lines[error.mark.line] : "";
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return "this line is indented with a tab; use spaces";
  }
  if (line.starts_with("```")) return "this line is Markdown, not YAML; remove it";
  const std::string_view line_above = error.mark.line > 0 && !line.empty() ? lines[error.mark.line - 1] : "";
  for (const std::string_view nearby : {line, line_above}) {
    if (nearby.find(":\u00A0") == std::string_view::npos && !trimmed(nearby).starts_with("\u00A0")) continue;
    return "there is a no-break space on this line or the one above; use plain spaces";
  }
  if (error.msg.find("escape") != std::string::npos || error.msg == YAML::ErrorMsg::INVALID_HEX) {
    return "a backslash inside double quotes starts an escape; use single quotes, or / in paths";
  }
  if (error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW) return "a [ on or above this line has no ]";
  if (error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW) return "a { on or above this line has no }";
  return fmt::format("this is not YAML ({}); check the indentation and colons here and just above", error.msg);
}

void expect_small(std::string_view text, const Location& file) {
  if (text.size() > max_yaml_bytes) {
    throw InvalidPipeline({{file, fmt::format("larger than the limit of {} MiB", max_yaml_bytes >> 20U)}});
  }
  // Inside brackets yaml-cpp queues every token, at 250 bytes each, before the builder can count the first.
  const auto is_mark = [](char letter) {
    return std::string_view("[]{},:?&*!'\"").find(letter) != std::string_view::npos;
  };
  if (std::cmp_greater(std::ranges::count_if(text, is_mark), max_yaml_marks)) {
    throw InvalidPipeline(
        {{file, fmt::format("more than the limit of {} brackets, commas and other marks", max_yaml_marks)}});
  }
}

}  // namespace

Setting parse_yaml(std::string_view text, const Location& origin, std::vector<Diagnostic>& diagnostics) {
  expect_small(text, {origin.file});
  const std::string lines = with_unix_line_ends(text);
  std::istringstream stream(lines);
  try {
    YAML::Parser parser(stream);
    Builder first(origin, diagnostics);
    parser.HandleNextDocument(first);
    // A closing `---` makes one empty document; text that the parser cannot place makes them without end.
    Builder leftover(origin, diagnostics);
    if (parser.HandleNextDocument(leftover) && (leftover.document || parser.HandleNextDocument(leftover))) {
      throw InvalidPipeline({{leftover.start, "the document ends before this text; indent it to match, or remove it"}});
    }
    return std::move(first.document);
  } catch (const YAML::ParserException& error) {
    throw InvalidPipeline({{locate(origin, error.mark), explain(error, lines)}});
  }
}

}  // namespace velours::config
