// How far a share may be off, since only some photos were audited. docs/accuracy.md has the method.
#pragma once

namespace velours {

/// Its figures are of the rarer side of a share: the classes themselves, or else all others. They are parts of the lot.
struct AuditError {
  /// The audited photos' errors of one kind, scaled up to the lot.
  struct Errors {
    double sum = 0;
    double squares = 0;
    double one_more = 0;  ///< What a mistake that the audit lacks by chance would be in an audit of one photo.

    void add(double error) {
      sum += error;
      squares += error * error;
    }
  };

  /// How far the share may be above and below, with so many audited photos like these.
  [[nodiscard]] double above(double photos) const { return is_of_others ? rarer_below(photos) : rarer_above(photos); }
  [[nodiscard]] double below(double photos) const { return is_of_others ? rarer_above(photos) : rarer_below(photos); }

  bool is_of_others = false;
  double audited = 0;
  double population = 0;
  int audit_draws = 0;  ///< How often photos were drawn. Each time gave the lot a chance to pass by luck.

  Errors missed = {};
  Errors false_finds = {};

  // False finds among outsized objects are kept apart, since it is known how much of those there is.
  Errors false_outsized = {};
  double unaudited_outsized = 0;
  double outsized_taken_off = 0;  ///< How much of that the corrected share takes to be false.

  // The most that the skipped photos could add and take away.
  double skipped_up = 0;
  double skipped_down = 0;

 private:
  [[nodiscard]] double rarer_above(double photos) const;
  [[nodiscard]] double rarer_below(double photos) const;
};

}  // namespace velours
