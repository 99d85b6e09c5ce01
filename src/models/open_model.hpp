#pragma once

#include "models/interface/network.hpp"
#include "models/interface/source.hpp"

namespace velours::model {

/// Chooses the backend by the file's contents. Throws Error with the reason if it is no sound model.
std::unique_ptr<ModelFile> open_model(const ModelSource& source);

}  // namespace velours::model
