#pragma once

#include <filesystem>

#include "models/interface/network.hpp"

namespace velours::model {

/// A `.pt2` file from `torch._inductor.aoti_compile_and_package`.
std::unique_ptr<ModelFile> open_aoti_package(const std::filesystem::path& file, const CardText& beside);

}  // namespace velours::model
