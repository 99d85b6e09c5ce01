// A report in a subject line and a few lines of text.
#pragma once

#include "velours/report.hpp"

namespace velours::mail {

/// The verdict comes first, then anything that casts doubt on it, then the title.
std::string subject_of(const ReportPage& page, bool is_correction);

std::string body_of(const ReportPage& page, const std::string& earlier_verdict);

/// False also if a slice fails, a picture is flagged, or one of the lots of a CSV file does not pass.
bool passes(const ReportPage& page);

}  // namespace velours::mail
