// A step type is a schema and a body. examples/cpp/custom_step.cpp has a whole one.
#pragma once

#include <algorithm>
#include <any>
#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "velours/check.hpp"
#include "velours/lot.hpp"
#include "velours/memory.hpp"
#include "velours/output_folder.hpp"
#include "velours/photo.hpp"

namespace velours {

class Gpu;
class PhotoCache;

/// What a session gives a per-photo step to work with.
struct Resources {
  static constexpr int most_halvings = 4;

  Gpu* gpu = nullptr;  ///< Null on the CPU.
  /// The photos that come next, for a step that reads the session's own photo.
  std::span<const Photo> upcoming = {};
  /// Above 0 while memory is short.
  int halvings = 0;
  PhotoCache* cache = nullptr;  ///< Where the built-in steps leave what the CPU has worked out for upcoming photos.

  /// The batch size to use now, where `usual` would be best.
  [[nodiscard]] std::size_t piece(std::size_t usual) const { return std::max<std::size_t>(usual >> halvings, 1); }
};

struct VELOURS_API Inputs {
  std::map<std::string, std::vector<Value>> values;  ///< By port, in the order of the wires.
  /// The photo's results come from a job's record, so a summary has met them in an earlier run.
  bool replayed = false;
  Resources resources;
  /// In a summary's `add` and in sequence: where a lot's steps may keep, by a name of their choice, what they work out
  /// in common or for all cameras.
  std::map<std::string, std::any>* shared = nullptr;
  /// In a summary's `add`: the photo's size, which a replay need not decode it for. Zero if the record lacks it.
  Size photo_size = {};

  template <class T>
  [[nodiscard]] std::vector<const T*> all(const Input<T>& port) const {
    std::vector<const T*> found;
    if (const auto wired = values.find(port.name); wired != values.end()) {
      for (const Value& value : wired->second) found.push_back(&value.get<T>());
    }
    return found;
  }

  /// Null for an optional port that is not wired.
  template <class T>
  [[nodiscard]] const T* find(const Input<T>& port) const {
    const auto found = all(port);
    return found.empty() ? nullptr : found.front();
  }

  template <class T>
  const T& operator[](const Input<T>& port) const {
    if (const T* value = find(port)) return *value;
    throw Error("the input " + port.name + " has no value here");
  }
};

struct Outputs {
  std::map<std::string, Value> values;
  /// Sentences on what the user should know of this photo's results. A job lists them.
  std::vector<std::string> warnings;
  /// Sentences on what a summary could not deliver, and will try again in the job's next run.
  std::vector<std::string> undelivered;

  template <class T>
  void set(const Output<T>& port, T value) {
    values.insert_or_assign(port.name, Value::of(std::move(value)));
  }
};

/// The check constructs a body once, from a Check. Each session works on a copy, so share what is large.
class VELOURS_API Body {
 public:
  virtual ~Body() = default;
};

class VELOURS_API PhotoStep : public Body {
 public:
  /// Before the session's first photo.
  virtual void open(const Resources& /*resources*/) {}
  /// Sets every output. An exception fails this photo alone. After OutOfMemory or std::bad_alloc, the session makes
  /// room and calls it again.
  virtual void run(const Inputs& inputs, Outputs& outputs) = 0;
  /// What `run` would take with these inputs and resources, on their device. Before `open` they have no values.
  [[nodiscard]] virtual MemoryNeed need(const Inputs& /*inputs*/) const { return {}; }
  /// Lets go of what it holds on the GPU. False if that was nothing.
  virtual bool leave_gpu() { return false; }
};

/// Sees one camera's photos in the order of their times, and keeps state between them. A fresh copy serves each camera
/// in each lot, and takes over if a photo is older than the one before it. A job does not store its outputs, but
/// replays its inputs as it does a summary's, so only summaries and other steps in sequence can read it.
class VELOURS_API SequenceStep : public Body {
 public:
  /// Sets every output. Its warnings are among the lot's. After an exception, the step and all that read it are left
  /// out of the lot; but if a replayed photo's pixels are gone, that photo alone fails.
  virtual void run(const Inputs& inputs, Outputs& outputs) = 0;
};

/// Something that people should hear of at once, such as a camera that has fallen silent.
struct Alert {
  std::string id;  ///< The same for each attempt to deliver it, and fit for a file's name.
  std::string subject;
  std::string text;
  // For programs.
  std::string type = {};   ///< Such as "alarm.raised".
  std::string json = {};   ///< An object with the facts.
  std::string about = {};  ///< Alerts that have this in common, as an alarm's rise and end do, must keep their order.
};

/// A fresh copy serves each lot, and each alert.
class VELOURS_API Summary : public Body {
 public:
  /// `folder` outlives the summary, and is null in a session that has none.
  virtual void begin(OutputFolder* /*folder*/) {}
  /// A job gives the photos in the order of their times, and the undated ones last.
  virtual void add(const Inputs& inputs) = 0;
  /// After those, each finished photo that has since left the job's folders. It is no part of the lot's figures. An
  /// input has no value if it comes from a step in sequence that does not take such photos, or if it needs no wire and
  /// the job did not store it.
  virtual void add_departed(const Inputs& /*inputs*/) {}
  /// Sets every output.
  virtual void finish(const Inputs& inputs, const Lot& lot, Outputs& outputs) = 0;
  /// For a summary that reaches people. It is called alone, without `begin`, and sets no output.
  virtual void alert(const Alert& /*alert*/, OutputFolder& /*folder*/, Outputs& /*outputs*/) {}
};

using BodyFactory = std::function<std::unique_ptr<Body>()>;

struct Step {
  Schema schema;
  Scope scope = Scope::photo;  ///< Whether the body is a PhotoStep, a SequenceStep or a Summary.
  std::function<BodyFactory(Check&)> prepare;

  template <std::derived_from<Body> B>
  static Step of(Schema schema) {
    constexpr Scope its_scope = std::derived_from<B, Summary>        ? Scope::lot
                                : std::derived_from<B, SequenceStep> ? Scope::sequence
                                                                     : Scope::photo;
    return {
        std::move(schema), its_scope, [](Check& check) {
          return BodyFactory([checked = std::make_shared<const B>(check)] { return std::make_unique<B>(*checked); });
        }};
  }
};

}  // namespace velours
