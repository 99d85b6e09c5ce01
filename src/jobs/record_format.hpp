// The tables of job.sqlite, and how those of earlier formats become today's. docs/jobs.md describes them.
#pragma once

#include "jobs/database.hpp"
#include "velours/registry.hpp"

namespace velours::job {

constexpr int record_format = 3;
constexpr std::int64_t record_application_id = 0x56454C4F;  // "VELO"
/// The `photo` of the summaries' results.
constexpr std::int64_t whole_lot = 0;

/// In a blank database.
void create_tables(Database& database);

/// Lets a record of an earlier format be read as one of today's, without a change to its file.
void view_as_present_format(Database& database, std::int64_t format);

/// Rewrites it as one of today's. Call it in a transaction.
void migrate(Database& database, std::int64_t format, const Registry& registry);

}  // namespace velours::job
