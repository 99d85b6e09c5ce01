#pragma once

#include "quality/statistics/accuracy.hpp"
#include "quality/statistics/review.hpp"
#include "quality/statistics/series.hpp"

namespace velours {

/// A model's accuracy, and where it came from.
struct KnownAccuracy {
  std::shared_ptr<const Accuracy> accuracy = {};  ///< Null if it was never measured.
  std::string source = {};
  bool is_of_this_model = false;  ///< Whatever the checksums say, as writing a card changes its file's.
};

/// Gathers what is known of the model's errors in a lot.
class Reviews {
 public:
  /// Takes a photo's review, its objects before late corrections, and its labels if an audit's file has any. A photo
  /// that was drawn for another composition's audit is not skipped in this one.
  void add(const std::string& photo, const Review& review, const Instances& baseline,
           const std::optional<Instances>& labelled, bool is_own_audit);

  /// Notes that an entry of an audit's file is this photo's. Throws Error if it was taken for another's too.
  void claim(const std::string& entry, const std::string& photo, const Review& review);
  /// The audit's files have so many entries, which should all be of this lot.
  void expect(std::size_t entries) { entries_ = entries; }

  /// Gives the series its error rates: the audit's if it is large enough, and otherwise those that are known.
  void hand_to(Series& series, const KnownAccuracy& known, const Lot& lot);
  /// After that, and after the composition has been made.
  void describe(Composition& composition) &&;

 private:
  /// Whether the accuracy may be used. If it may not, or only with a doubt, it adds a caveat.
  bool fits(const KnownAccuracy& known, const Lot& lot, Series& series);
  void doubt_peoples_work(Series& series, bool has_other_rates);

  struct Claim {
    std::string photo;
    std::string checksum;
  };

  std::map<std::string, Claim> claims_;  // by entry
  std::size_t entries_ = 0;
  std::size_t lacking_audit_ = 0;
  std::size_t awaiting_check_ = 0;
  std::size_t mistaken_in_other_audit_ = 0;
  std::size_t labelled_for_other_step_ = 0;
  Names lacking_corrections_;
  Names caveats_;
  Names caveats_on_known_;
  std::vector<Confusion> audited_;
  std::vector<Correction> corrections_;
  ModelErrors errors_;
  KnownAccuracy audit_;
  KnownAccuracy of_rates_;
};

}  // namespace velours
