// What photos' names say of their order and their place.
#pragma once

#include <string>
#include <string_view>

namespace velours {

/// By their bytes, except that numbers go by their value, so that frame 9 is beside frame 10.
bool comes_before(const std::string& a, const std::string& b);

/// Whether the names first differ in a counter or a time, as a camera's do and hashes do not.
bool are_numbered(std::string_view a, std::string_view b);

/// The folder in a photo's name, or the video that it is a frame of. Empty if it has none.
std::string_view folder_in(std::string_view name);

/// How many parts two folders have in the same place: "cam1/06" has more in common with "cam1/07" than with "cam2/07".
int likeness_of_folders(std::string_view a, std::string_view b);

}  // namespace velours
