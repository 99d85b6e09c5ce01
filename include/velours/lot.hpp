#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "velours/capture.hpp"
#include "velours/model_errors.hpp"

namespace velours {

struct FailedPhoto {
  std::string name;
  std::string reason;
};

/// A watch's day or lot, as the plant knows it.
struct PeriodFacts {
  std::string id = {};  ///< A lot's. Empty for a day.
  std::optional<Time> start = {};
  std::optional<Time> end = {};                    ///< None until the request that closes the lot.
  std::map<std::string, std::string> fields = {};  ///< The other columns of the lots file, such as the supplier.
};

/// The photos that a set of summaries covers.
struct Lot {
  std::size_t done = 0;
  std::vector<FailedPhoto> failed;
  /// How many photos were done before each that failed. Only a summary is told.
  std::vector<std::size_t> done_before_failure = {};
  /// The day or lot that a watch has closed, such as "2026-06-01". Only a summary is told.
  std::string period = {};
  /// More photos will come, and the summaries be made again, so nothing is to be sent. Only a summary is told.
  bool is_open = false;
  /// If the period had closed before with another verdict: that verdict. Only a summary is told.
  std::string earlier_verdict = {};
  /// Those that saw the watch's periods before this one, so that it misses any that is dead. Only a summary is told.
  std::vector<std::string> expected_cameras = {};
  /// When material ran, by the plant's lots or shifts. Empty if they do not say. Only a summary is told.
  std::vector<TimeSpan> working_hours = {};
  /// The pipeline's. Only a summary is told.
  std::vector<ModelUsed> models = {};
  /// As in SessionOptions. Only a summary is told.
  std::filesystem::path evaluation_file = {};
  /// As in SessionOptions. Only a summary is told.
  std::filesystem::path requested_lots_file = {};
  /// At a watch's refresh: the day or lot that is on the belt. Only a summary is told.
  std::string open_period = {};
  /// Of `period` or `open_period`. Only a summary is told.
  PeriodFacts facts = {};

  /// Closed or open. Empty outside a watch.
  [[nodiscard]] const std::string& period_name() const { return period.empty() ? open_period : period; }
};

}  // namespace velours
