#include "io/config/write_pipeline.hpp"

#include <yaml-cpp/emitter.h>

#include "base/text.hpp"

namespace velours::config {
namespace {

namespace fs = std::filesystem;

void emit(YAML::Emitter& out, const Setting& written, const Setting& checked, const fs::path& folder) {
  if (written.kind() == Setting::Kind::map) {
    out << YAML::Flow << YAML::BeginMap;
    for (const auto& [key, value, where] : written.entries()) emit(out << key, value, checked[key], folder);
    out << YAML::EndMap;
  } else if (written.kind() == Setting::Kind::list) {
    out << YAML::Flow << YAML::BeginSeq;
    for (std::size_t i = 0; i < written.items().size(); ++i)
      emit(out, written.items()[i], i < checked.items().size() ? checked.items()[i] : Setting(), folder);
    out << YAML::EndSeq;
  } else if (!written) {
    out << YAML::Null;
  } else if (checked.items().size() == 1) {  // a lone scalar counts as a list of one
    emit(out, written, checked.items().front(), folder);
  } else if (checked.kind() == Setting::Kind::file && !is_url(written.text()) &&
             fs::path(written.text()).is_relative()) {
    // The file itself may be a link that is later turned to another model.
    const fs::path file = checked.text();
    out << (fs::canonical(file.parent_path()) / file.filename()).lexically_relative(folder).string();
  } else {
    out << written.text();
  }
}

}  // namespace

std::string pipeline_yaml(const PipelineSpec& spec, std::span<const StepPlan> checked, const fs::path& folder) {
  YAML::Emitter out;
  out << YAML::BeginMap << "steps" << YAML::BeginMap;
  for (const StepSpec& step : spec.steps) {
    const Setting& params = std::ranges::find(checked, step.name, &StepPlan::name)->params;
    out << step.name << YAML::BeginMap << "type" << step.type.text();
    if (step.inputs) emit(out << "in", step.inputs, {}, folder);
    for (const auto& [key, value, where] : step.params.entries()) {
      if (value) emit(out << key, value, params[key], folder);
    }
    out << YAML::EndMap;
  }
  out << YAML::EndMap << YAML::EndMap;
  return std::string(out.c_str()) + "\n";
}

}  // namespace velours::config
