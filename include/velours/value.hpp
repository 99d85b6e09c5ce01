#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "velours/capture.hpp"
#include "velours/error.hpp"
#include "velours/look.hpp"

namespace velours {

/// An immutable value on its way between steps. Copies share it.
class VELOURS_API Value {
 public:
  /// `type` is for a class that serves several data types.
  template <class T>
  static Value of(T value, std::string type = T::type_name) {
    return {std::move(type), typeid(T), std::make_shared<const T>(std::move(value))};
  }

  /// The name of its DataType.
  [[nodiscard]] const std::string& type() const { return type_; }

  /// Throws Error if the value is no T.
  template <class T>
  [[nodiscard]] const T& get() const {
    if (*class_ != typeid(T)) throw Error("asked for " + std::string(T::type_name) + ", but the value is " + type_);
    return *static_cast<const T*>(data_.get());
  }

 private:
  Value(std::string type, const std::type_info& its_class, std::shared_ptr<const void> data)
      : type_(std::move(type)), class_(&its_class), data_(std::move(data)) {}

  std::string type_;
  const std::type_info* class_;
  std::shared_ptr<const void> data_;
};

/// What is known of a port's values before the first photo. It flows through the check as types do.
struct Traits {
  /// Unknown after a mistake further up, which then causes no more messages.
  std::optional<std::vector<std::string>> classes = {};
  /// The step that found the objects and numbered them.
  std::string origin = {};
  /// No pixel belongs to two instances.
  bool disjoint = false;
  /// The classes that count against an upper limit.
  std::vector<std::string> unwanted = {};
  /// What a pixel of each class weighs against the limits. Empty if they weigh alike.
  std::vector<double> weights = {};
  /// The masks are only the boxes, filled.
  bool boxes_only = false;
  /// Each tile has its own instances, so that an object may be several. Only a step that glues them may read them.
  bool in_tiles = false;
  /// The brightness, contrast and sharpness of pictures in which the model is known to see, if its card says.
  std::map<std::string, double> known_pictures = {};
};

struct Inputs;

/// A named type of port. A job can store, and so replay, the values of a type that has `save` and `load`.
struct DataType {
  std::string name;
  std::string help;
  std::function<std::string(const Value&)> save = {};
  std::function<Value(std::string_view)> load = {};
  /// For a type whose values have classes. Throws Error if a value is not as its port's traits declare, or does
  /// not fit the inputs of the step that gave it.
  std::function<void(const Value&, const Traits&, const Inputs&)> verify = {};

  template <class T>
  static DataType of(std::string help, std::string (*save)(const T&), T (*load)(std::string_view)) {
    return {T::type_name, std::move(help), [save](const Value& value) { return save(value.get<T>()); },
            [load](std::string_view bytes) { return Value::of(load(bytes)); }};
  }
};

/// One output of one step.
struct Source {
  std::string step;
  std::string port;

  auto operator<=>(const Source&) const = default;
};

/// What the steps gave for one photo, or the summaries for the lot.
struct VELOURS_API Results {
  std::map<Source, Value> values;
  std::vector<std::string> warnings;  ///< Each is `STEP: sentence`.
  /// Those of the warnings that say what a summary could not deliver, such as a mail. The results are whole.
  std::vector<std::string> undelivered = {};
  std::shared_ptr<const Look> look = {};  ///< Of the photo, if a summary reads it.
  Capture capture = {};                   ///< Of the photo.

  /// `name` is STEP.OUTPUT, or STEP if it has one output. Throws Error if there is no such result.
  [[nodiscard]] const Value& at(std::string_view name) const;

  template <class T>
  [[nodiscard]] const T& get(std::string_view name) const {
    return at(name).get<T>();
  }
};

}  // namespace velours
