#pragma once

#include <map>
#include <string>

#include "velours/step.hpp"

namespace velours {

class Pipeline;

/// Reads the times and cameras of one lot's photos, by the pipeline's zone and name patterns.
class VELOURS_API PhotoLocator {
 public:
  virtual ~PhotoLocator() = default;
  /// Fills in the time and the camera, if the photo lacks them and its name or EXIF tells.
  virtual void locate(PhotoInfo& photo, const Capture& capture) = 0;
  /// For Lot::working_hours. `photos` is from the first to the last.
  [[nodiscard]] virtual std::vector<TimeSpan> working_hours(TimeSpan photos, const Lot& lot) = 0;
};

/// The step and data types that a pipeline may use.
class VELOURS_API Registry {
 public:
  /// Knows the `photo` type and nothing else.
  Registry();

  /// Each throws Error if the name is taken. A step's data types must be added before it.
  void add(DataType type);
  void add(Trait trait);
  void add(Step step);

  [[nodiscard]] const std::map<std::string, DataType>& data_types() const { return data_types_; }
  [[nodiscard]] const std::map<std::string, Trait>& traits() const { return traits_; }
  [[nodiscard]] const std::map<std::string, Step>& steps() const { return steps_; }

  /// Whether an input without a wire gets its value from the job's photo.
  [[nodiscard]] bool comes_from_photo(const Port& input) const;

  /// Throws Error, naming the nearest match, if there is no such step type.
  [[nodiscard]] const Step& step(const std::string& type) const;

  /// How sessions get the GPU of an index. It throws GpuError if they cannot.
  std::function<std::shared_ptr<Gpu>(int)> open_gpu;

  struct FetchedFile {
    std::filesystem::path file;
    std::string warning = {};
  };
  /// How the check gets a local copy of a file that a parameter names by URL. It throws Error if it cannot.
  std::function<FetchedFile(const std::string& url)> fetch_file;

  /// How summaries learn a model's checksum. It gives an empty text if it cannot.
  std::function<std::string(const std::filesystem::path&)> checksum_of_model;

  /// Gives each lot its locator. Without one, photos have only the times that their host gave.
  std::function<std::unique_ptr<PhotoLocator>(const Pipeline&)> new_locator;

 private:
  std::map<std::string, DataType> data_types_;
  std::map<std::string, Trait> traits_;
  std::map<std::string, Step> steps_;
};

/// A new registry with everything that Velours provides.
VELOURS_API Registry standard_registry();

}  // namespace velours
