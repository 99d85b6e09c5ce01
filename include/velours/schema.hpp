// What a step type declares. One schema drives the check, `velours steps` and the reference.
#pragma once

#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "velours/setting.hpp"

namespace velours {

/// The values that a parameter may take.
struct VELOURS_API Shape {
  enum class Kind { flag, integer, number, fraction, text, class_name, file, list, map, record, either };
  static constexpr double unbounded = std::numeric_limits<double>::infinity();

  Kind kind = Kind::text;
  double min = -unbounded;
  double max = unbounded;
  std::vector<std::string> names = {};  ///< A text's choices, or a record's fields.
  std::vector<Shape> parts = {};        ///< The shape of items, of each field, or of each alternative.
  double unit_needed_from = unbounded;  ///< A fraction of at least this must be written with its `%`.

  static Shape flag() { return {.kind = Kind::flag}; }
  static Shape integer(int min, int max = std::numeric_limits<int>::max()) {
    return {.kind = Kind::integer, .min = static_cast<double>(min), .max = static_cast<double>(max)};
  }
  static Shape number(double min = -unbounded, double max = unbounded) { return {Kind::number, min, max}; }
  /// From 0 to 1; `2.5%` is read as 0.025.
  static Shape fraction() { return {Kind::fraction, 0, 1}; }
  /// The same, but a bare 0.5 is refused, as it may be meant for 0.5%.
  static Shape small_fraction() { return {.kind = Kind::fraction, .min = 0, .max = 1, .unit_needed_from = 0.1}; }
  static Shape text() { return {}; }
  static Shape choice(std::vector<std::string> names) { return {.names = std::move(names)}; }
  /// One of the classes that reach the step through its first input that has any.
  static Shape class_name() { return {.kind = Kind::class_name}; }
  /// An existing file, relative to the pipeline file that names it, or a URL. A job notices when its contents change.
  static Shape file() { return {.kind = Kind::file}; }
  /// A lone scalar counts as a list of one.
  static Shape list(Shape item) { return {.kind = Kind::list, .parts = {std::move(item)}}; }
  static Shape map(Shape value) { return {.kind = Kind::map, .parts = {std::move(value)}}; }
  /// A map with these optional keys and no others.
  static Shape record(const std::vector<std::pair<std::string, Shape>>& fields);
  /// Two shapes that differ in being a scalar, a list or a map.
  static Shape either(Shape a, Shape b) { return {.kind = Kind::either, .parts = {std::move(a), std::move(b)}}; }

  /// Whether both are scalars, lists or maps.
  [[nodiscard]] bool has_form_of(const Setting& setting) const;

  /// Such as "a number from 0 to 1".
  [[nodiscard]] std::string describe() const;
};

struct Param {
  std::string name;
  Shape shape;
  std::string help;
  Setting default_value = {};
  bool required = false;
  /// For a file: how many times its size it takes in memory to load. The check refuses what would not fit.
  int loading_factor = 0;
};

enum class Arity { one, optional, any_number };

/// Whether a value describes one photo or the whole lot. A step can also be in `sequence`, and its values are of
/// photos.
enum class Scope { photo, lot, sequence };

struct Port {
  std::string name;
  std::string type;
  std::string help;
  Arity arity = Arity::one;
  /// For a summary's input: `add` gets those of a photo, and `finish` those of the lot.
  Scope scope = Scope::photo;
  /// The traits that an input's values must have.
  std::vector<std::string> required_traits = {};
  /// The traits that an output's values have. An input gives its own to the step's outputs, if it is wired.
  std::vector<std::string> provided_traits = {};
};

/// One constant both declares a port and reads it. `T::type_name` names its DataType.
template <class T>
struct Input : Port {
  Input(std::string port_name, std::string port_help, Arity port_arity = Arity::one, Scope port_scope = Scope::photo)
      : Port{std::move(port_name), T::type_name, std::move(port_help), port_arity, port_scope} {}

  [[nodiscard]] Input requiring(std::string trait) && {
    required_traits.push_back(std::move(trait));
    return std::move(*this);
  }
  [[nodiscard]] Input providing(std::string trait) && {
    provided_traits.push_back(std::move(trait));
    return std::move(*this);
  }
};

template <class T>
struct Output : Port {
  Output(std::string port_name, std::string port_help)
      : Port{std::move(port_name), T::type_name, std::move(port_help)} {}

  [[nodiscard]] Output providing(std::string trait) && {
    provided_traits.push_back(std::move(trait));
    return std::move(*this);
  }
};

struct Schema {
  std::string type;
  std::string help;
  std::vector<Port> inputs = {};
  std::vector<Port> outputs = {};
  std::vector<Param> params = {};
  /// Raise it when the same inputs start to give other outputs: a job then refuses to mix old results with new.
  int version = 1;
  /// What other systems call this step. They are hints in the check's messages, not aliases.
  std::vector<std::string> known_as = {};
  /// The step is there for its files, so a session without a folder leaves it out unless another step reads it.
  bool only_writes_files = false;
  /// Outputs that the step declares disjoint cannot be otherwise, so a session does not compare their masks.
  bool disjoint_by_construction = false;
  /// A step in sequence also gets the photos that have left a job, after the others, so that summaries can weigh them.
  bool takes_departed = false;
  /// A summary can be finished for a lot that `is_open`, take more photos, and be finished again. A watch's refresh
  /// otherwise gives all summaries the lot from its start.
  bool finishes_repeatedly = false;
};

}  // namespace velours
