// Shapes and settings as the text that crosses the C boundary.
#pragma once

#include <string>

#include "velours/schema.hpp"

namespace velours::capi {

/// Throws Error unless it is one YAML value.
Setting parse_value(const std::string& yaml);

/// The notation is in velours.h.
Shape parse_shape(const std::string& yaml);
std::string shape_json(const Shape& shape);

/// A checked value, with JSON's own numbers and booleans where its shape has them.
std::string value_json(const Setting& value, const Shape& shape);

}  // namespace velours::capi
