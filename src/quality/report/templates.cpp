#include "quality/report/templates.hpp"

#include <fmt/format.h>
#include <inja/inja.hpp>

#include <sstream>

#include "base/json.hpp"
#include "base/text.hpp"
#include "embedded_templates.hpp"

namespace velours::report {
namespace {

class Templates {
 public:
  Templates() {
    environment_.set_html_autoescape(true);
    environment_.set_search_included_templates_in_files(false);
    environment_.add_callback("version", 0, [](const inja::Arguments&) { return VELOURS_VERSION; });
    environment_.add_callback("fixed", 2, [](const inja::Arguments& given) {
      return fmt::format("{:.{}f}", given[0]->get<double>(), given[1]->get<int>());
    });
    environment_.add_callback("counted", 2, [](const inja::Arguments& given) {
      return counted(given[0]->get<std::size_t>(), given[1]->get<std::string>());
    });
    for (const auto& [name, text] : embedded_templates) {
      environment_.include_template(name, parsed_[name] = environment_.parse(text));
    }
  }

  /// It changes nothing, so threads may call it at once.
  std::string render(const std::string& name, const Fields& fields) {
    std::ostringstream page;
    page.imbue(std::locale::classic());  // the host's might put commas into a picture's width
    environment_.render_to(page, parsed_.at(name), fields);
    return std::move(page).str();
  }

 private:
  inja::Environment environment_;
  std::map<std::string, inja::Template> parsed_;
};

}  // namespace

std::string render(const std::string& template_name, const Fields& fields) {
  static Templates templates;
  return valid_utf8(templates.render(template_name, fields));
}

}  // namespace velours::report
