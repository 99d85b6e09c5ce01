#pragma once

#include <filesystem>

#include "models/interface/network.hpp"

namespace velours::model {

std::unique_ptr<ModelFile> open_torchscript(const std::filesystem::path& file, const CardText& beside);

}  // namespace velours::model
