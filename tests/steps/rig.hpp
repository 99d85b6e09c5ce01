#pragma once

#include <algorithm>
#include <map>

#include "support/mistakes.hpp"
#include "velours/velours.hpp"

namespace velours::test {

constexpr Size belt{10, 10};

struct Object {
  std::string class_name;
  float score = 1;
  Rect rect = {0, 0, 1, 1};
};

/// The pixel at (x, y) is (x + 1, y + 1, 200).
inline Photo gradient_photo(std::string name, Size size = belt) {
  return {{std::move(name)}, [size] {
            return Image::make(size, [&](std::uint8_t* bytes) {
              for (int i = 0; i < size.area(); ++i) {
                *bytes++ = static_cast<std::uint8_t>(i % size.width + 1);
                *bytes++ = static_cast<std::uint8_t>(i / size.width + 1);
                *bytes++ = 200;
              }
            });
          }};
}

inline Setting names(const std::vector<Setting>& items) { return Setting::list(items); }

/// A pipeline whose step "found" gives the objects that a test lays on each photo, and whose classifiers say what the
/// test tells them to.
class Rig {
 public:
  explicit Rig(const std::vector<std::string>& classes = {"cardboard", "metal", "plastic", "rail"}) {
    add_source("found", Output<Instances>{"instances", ""}, classes, [found = found_] { return *found; });
  }

  PipelineSpec spec;
  Registry registry = standard_registry();

  /// `answers` are probabilities by instance id, which counts from 1.
  void add_classifier(const std::string& name, const std::vector<std::string>& classes,
                      const std::map<int, std::vector<float>>& answers) {
    Labels labels{classes};
    for (const auto& [id, probabilities] : answers) labels.items.push_back({id, probabilities});
    add_source(name, Output<Labels>{"labels", ""}, classes, [labels] { return labels; });
  }

  [[nodiscard]] std::string mistakes() const { return test::mistakes(spec, registry); }

  Session& session(const SessionOptions& options = {}) {
    if (!session_) session_.emplace(Pipeline(spec, registry), options);
    return *session_;
  }

  Results process(const std::vector<Object>& objects, std::string name = "photo", bool capped = false) {
    *found_ = {.photo_size = belt, .capped = capped};
    for (const auto& [class_name, score, rect] : objects) {
      const int id = static_cast<int>(found_->items.size()) + 1;
      found_->items.push_back({id, class_name, score, Box::of(rect), Mask::from_rect(belt, rect)});
    }
    return session().process(gradient_photo(std::move(name)));
  }

 private:
  template <class T>
  struct Given : PhotoStep {
    Given(Output<T> given_port, std::function<T()> given_value)
        : port(std::move(given_port)), value(std::move(given_value)) {}
    void run(const Inputs& /*inputs*/, Outputs& outputs) override { outputs.set(port, value()); }
    Output<T> port;
    std::function<T()> value;
  };

  template <class T>
  void add_source(const std::string& name, const Output<T>& port, const std::vector<std::string>& classes,
                  const auto& value) {
    registry.add(Step{{.type = name, .help = "", .outputs = {port}}, Scope::photo, [=](Check& check) {
                        check.declare(port, {classes, "found"});
                        return BodyFactory([=] { return std::make_unique<Given<T>>(port, value); });
                      }});
    spec.add(name, name);
  }

  std::shared_ptr<Instances> found_ = std::make_shared<Instances>();
  std::optional<Session> session_;
};

/// One field of each item.
template <class Item, class Field>
std::vector<Field> each(const std::vector<Item>& items, Field Item::* field) {
  std::vector<Field> fields(items.size());
  std::ranges::transform(items, fields.begin(), field);
  return fields;
}

}  // namespace velours::test
