#pragma once

#include <concepts>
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
#include "velours/traits.hpp"

namespace velours {

/// How the command prints one of a lot's values.
struct Overview {
  std::vector<std::vector<std::string>> table;  ///< By rows, the heading first.
  std::string alignment;                        ///< `<` or `>` for each column.
  std::vector<std::string> lines = {};          ///< Below the table.
};

/// A figure of a lot's value, for a job's Prometheus file.
struct Gauge {
  std::string name;
  std::string help;
  std::vector<std::pair<std::string, std::string>> labels;
  double value = 0;
};

/// An immutable value on its way between steps. Copies share it. Its class may have any of the members `json`,
/// `overview` and `gauges`, through which the C API, the command and a job's counters show it.
class VELOURS_API Value {
 public:
  /// `type` is for a class that serves several data types.
  template <class T>
  static Value of(T value, std::string type = T::type_name) {
    return {std::move(type), typeid(T), std::make_shared<const Holder<T>>(std::move(value))};
  }

  /// The name of its DataType.
  [[nodiscard]] const std::string& type() const { return type_; }

  /// Throws Error if the value is no T.
  template <class T>
  [[nodiscard]] const T& get() const {
    if (*class_ != typeid(T)) throw Error("asked for " + std::string(T::type_name) + ", but the value is " + type_);
    return static_cast<const Holder<T>&>(*holder_).value;
  }

  /// Each is empty if the value's class lacks that member.
  [[nodiscard]] std::optional<std::string> json() const { return holder_->json(); }
  [[nodiscard]] std::optional<Overview> overview(const std::string& step) const { return holder_->overview(step); }
  [[nodiscard]] std::vector<Gauge> gauges() const { return holder_->gauges(); }

 private:
  struct AnyHolder {
    virtual ~AnyHolder() = default;
    [[nodiscard]] virtual std::optional<std::string> json() const = 0;
    [[nodiscard]] virtual std::optional<Overview> overview(const std::string& step) const = 0;
    [[nodiscard]] virtual std::vector<Gauge> gauges() const = 0;
  };

  template <class T>
  struct Holder final : AnyHolder {
    explicit Holder(T held) : value(std::move(held)) {}

    [[nodiscard]] std::optional<std::string> json() const override {
      if constexpr (requires { requires std::same_as<decltype(value.json()), std::string>; }) return value.json();
      return std::nullopt;
    }
    [[nodiscard]] std::optional<Overview> overview([[maybe_unused]] const std::string& step) const override {
      if constexpr (requires { std::optional<Overview>(value.overview(step)); }) return value.overview(step);
      return std::nullopt;
    }
    [[nodiscard]] std::vector<Gauge> gauges() const override {
      if constexpr (requires { std::vector<Gauge>(value.gauges()); }) return value.gauges();
      return {};
    }

    T value;
  };

  Value(std::string type, const std::type_info& its_class, std::shared_ptr<const AnyHolder> holder)
      : type_(std::move(type)), class_(&its_class), holder_(std::move(holder)) {}

  std::string type_;
  const std::type_info* class_;
  std::shared_ptr<const AnyHolder> holder_;
};

class Photo;
struct Inputs;
struct Resources;

/// A named type of port. A job can store, and so replay, the values of a type that has `save` and `load`.
struct DataType {
  std::string name;
  std::string help;
  std::function<std::string(const Value&)> save = {};
  std::function<Value(std::string_view)> load = {};
  /// For a type whose values have classes. Throws Error if a value is not as its port's traits declare, or does
  /// not fit the inputs of the step that gave it.
  std::function<void(const Value&, const Traits&, const Inputs&)> verify = {};
  /// For a type that follows from a photo alone. An input of it that has no wire then gets the value of the job's
  /// photo, which a session works out once for all steps.
  std::function<Value(const Photo&, const Resources&)> from_photo = {};

  template <class T>
  static DataType of(std::string help, std::string (*save)(const T&), T (*load)(std::string_view)) {
    return {T::type_name, std::move(help), [save](const Value& value) { return save(value.get<T>()); },
            [load](std::string_view bytes) { return Value::of(load(bytes)); }};
  }
};

/// One output of one step. What comes from the job's photo has no step, and its type for a port.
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
  Capture capture = {};  ///< Of the photo.

  /// `name` is STEP.OUTPUT, or STEP if it has one output. Throws Error if there is no such result.
  [[nodiscard]] const Value& at(std::string_view name) const;

  template <class T>
  [[nodiscard]] const T& get(std::string_view name) const {
    return at(name).get<T>();
  }
};

}  // namespace velours
