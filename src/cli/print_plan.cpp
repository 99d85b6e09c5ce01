#include "cli/print_plan.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"

namespace velours::cli {

void print_plan(const Plan& plan, bool from_a_blank_photo) {
  fmt::print("{} {} on {}.\n\n", plan.fits ? "It fits in" : "It does not fit in", bytes_text(plan.budget_bytes),
             plan.device);

  std::vector<std::vector<std::string>> rows{{"step", "seconds", "peak memory", "works on"}};
  for (const auto& [name, seconds, peak_bytes, batch_sizes] : plan.steps) {
    rows.push_back(
        {"  " + name, fmt::format("{:.3f}", seconds), peak_bytes > 0 ? bytes_text(peak_bytes) : "", batch_sizes});
  }
  print_table(rows, "<>><");

  fmt::print("\nEach photo:    {:.3f} s at {}×{}\n", plan.seconds_per_photo, plan.photo_size.width,
             plan.photo_size.height);
  fmt::print("Peak memory:   {}\n", bytes_text(plan.peak_bytes));
  fmt::print("Least budget:  {}\n", bytes_text(plan.least_budget_bytes));
  fmt::print("Read ahead:    {} photo{}\n", plan.prefetch_depth, plan.prefetch_depth == 1 ? "" : "s");
  fmt::print("Models:        {}\n", plan.unloads_models ? "loaded in turn" : "stay loaded");
  if (!plan.fits) fmt::print("\nThese figures are for the least budget.\n");
  if (plan.tuning_may_pay)
    fmt::print("\nMost of the time goes into fp32 networks, which `velours tune` may make faster.\n");
  if (from_a_blank_photo)
    fmt::print("\nThe photo was blank, so it had no objects to work on. Name one of yours for closer figures.\n");
}

}  // namespace velours::cli
