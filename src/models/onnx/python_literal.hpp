#pragma once

#include <string>
#include <string_view>

namespace velours::model {

/// For what `repr` makes of dictionaries, lists, tuples, texts, numbers, flags and None. Anything else gives bad JSON.
std::string python_literal_as_json(std::string_view literal);

}  // namespace velours::model
