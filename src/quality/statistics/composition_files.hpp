#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <string>

#include "quality/statistics/series.hpp"
#include "velours/output_folder.hpp"

namespace velours {

nlohmann::ordered_json composition_as_json(const Composition& composition);
nlohmann::ordered_json corrections_json(std::span<const Correction> corrections);

constexpr std::string_view composition_columns =
    "kind,name,count,area,area_share,estimated_mass_share,min,max,verdict,limit_by,area_low,area_high,mass_low,"
    "mass_high,photos_to_settle,sightings,count_share,count_low,count_high,pieces_per_minute,square_metres,"
    "estimated_kg_per_hour\r\n";

/// One row for each class and group, each after `prefix`.
std::string composition_rows(const Composition& composition, std::string_view prefix = {});

/// A CSV file with one row for each photo.
void write_photo_rows(const Series& series, OutputFolder::File& file);

/// The `measures` in a composition's JSON file. Throws Error if it has none.
GoodDay read_good_day(const std::filesystem::path& file);

}  // namespace velours
