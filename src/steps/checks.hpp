// Parts of the check that several steps share.
#pragma once

#include <optional>

#include "base/names.hpp"
#include "velours/check.hpp"

namespace velours::steps {

/// Calls `load` with the path in a file parameter, if it is there, and reports any Error at that line.
void load_file(Check& check, const Setting& file, const std::function<void(const std::filesystem::path&)>& load);

/// The shape of a model's `classes`: a list, or a text file with one name a line.
Shape class_list_shape();

/// The names in such a parameter, or else `own`, the model's. Nothing if they are wrong or missing.
std::optional<Names> class_list(Check& check, const Param& classes, const Names* own);

/// Reports names that the model itself gives in another order, as a list sorted by hand would.
void expect_same_order(Check& check, const Param& classes, const Names& names, const Names& own);

/// Adds a class, and reports one that differs from a known class only in letter case, as both would be counted apart.
void add_class(Check& check, Names& classes, const std::string& name, const Location& where);

/// Reports a new class that was typed into the pipeline and is one slip away from a known one: its objects would escape
/// that class's limits.
void expect_no_slip(Check& check, const Setting& name, const Names& known);

/// The length of a duration such as 30s, 15 min or 1d. None for any other text.
std::optional<double> seconds_in(const std::string& duration);

/// The value of the environment variable that a parameter names. It reports one that is not set, in a message that does
/// not repeat what was typed: that may be the `secret` itself.
std::string read_secret(Check& check, const Param& variable, const std::string& secret);

/// The texts of a list, without repeats.
Names names_in(const Setting& list);

/// Without repeats.
Names distinct(const Names& names);

}  // namespace velours::steps
