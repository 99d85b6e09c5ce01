#include "cli/print_tuning.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"

namespace velours::cli {

void print_tuning(const Tuning& tuning) {
  std::vector<std::vector<std::string>> rows{{"step", "fp32 seconds", "tuned seconds", "precision", "proposals"}};
  for (const auto& [name, precision, int8_layers, proposals, before, after] : tuning.steps) {
    rows.push_back({"  " + name, fmt::format("{:.3f}", before), fmt::format("{:.3f}", after),
                    int8_layers > 0 ? fmt::format("int8 in {} layers", int8_layers) : precision,
                    proposals > 0 ? fmt::format("{} at a time", proposals) : ""});
  }
  print_table(rows, "<>><<");

  fmt::print("\nGain:       {:.2f} times as fast: {:.3f} s for a photo in place of {:.3f} s, without decoding\n",
             tuning.seconds_before / tuning.seconds_after, tuning.seconds_after, tuning.seconds_before);
  fmt::print("Agreement:  {}\n", to_string(tuning.agreement));
  fmt::print("Judged on:  {} objects in {} photos, after calibrating on {} others\n", tuning.judged_objects,
             tuning.judged_photos, tuning.calibration_photos);
  for (const auto& file : tuning.files) fmt::print("Wrote:      {}\n", printable(file.string()));
  if (!tuning.agrees) fmt::print("\nThat is outside the tolerance. Without --precision, only what agrees is taken.\n");
}

}  // namespace velours::cli
