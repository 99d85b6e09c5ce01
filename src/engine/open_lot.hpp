#pragma once

#include "engine/sequences.hpp"

namespace velours {

/// In their order. Without a folder, those that only write files are left out unless another one reads them.
std::vector<const CheckedStep*> summaries_of(const Pipeline& pipeline, bool has_folder);

/// A lot that is taking photos: its steps in sequence, its summaries and its counts.
class OpenLot {
 public:
  enum class Arrival { processed, replayed, departed };

  /// `folder` may be null. It, the pipeline and `usage` must outlive the lot.
  OpenLot(const Pipeline& pipeline, const LotOptions& options, OutputFolder* folder, Usage& usage);

  [[nodiscard]] const Lot& lot() const { return lot_; }

  /// `results` gain the outputs of the steps in sequence. A step that fails has half a photo in it, so it leaves the
  /// lot. The others get the photo all the same, and then the first failure is thrown. After LostPixels no summary has
  /// it.
  void add(const Photo& given, Results& results, Arrival arrival);
  void add_failure(FailedPhoto photo);

  /// The summaries' outputs. The files are as in SessionOptions.
  Results finish(const std::filesystem::path& evaluation_file, const std::filesystem::path& requested_lots_file);
  /// Whether it may take more photos after that.
  [[nodiscard]] bool can_go_on() const;

 private:
  struct OpenSummary {
    const CheckedStep* step;
    std::unique_ptr<Summary> body;  // null once it has failed
  };

  void count(const PhotoInfo& photo);

  const Pipeline& pipeline_;
  Usage& usage_;
  Lot lot_;
  bool runs_sequences_;
  Sequences sequences_;
  std::vector<OpenSummary> summaries_;
  std::map<std::string, std::any> shared_;
  std::unique_ptr<PhotoLocator> locator_;
  std::optional<TimeSpan> span_;  // from the first photo to the last
};

}  // namespace velours
