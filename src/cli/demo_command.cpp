#include "cli/demo_command.hpp"

#include <fmt/format.h>

#include <fstream>

#include "cli/terminal.hpp"
#include "velours/error.hpp"

namespace velours::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* pipeline = "pipeline.yaml";

std::string text_of(const fs::path& file) {
  std::ifstream stream(file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

}  // namespace

Exit demo(const Arguments& arguments) {
  const fs::path example = fs::canonical("/proc/self/exe").replace_filename("../share/velours/demo");
  const fs::path folder = arguments.folder.empty() ? "velours-demo" : arguments.folder;
  // Another pipeline of that name might really send its mail.
  if (fs::exists(folder) && !fs::is_empty(folder) && text_of(folder / pipeline) != text_of(example / pipeline))
    throw Error(folder.string() + " holds something else than the example; name a new folder");
  fs::create_directories(folder);
  fs::copy(example, folder, fs::copy_options::recursive | fs::copy_options::skip_existing);

  Arguments job = arguments;
  job.pipeline = folder / pipeline;
  job.photos = {folder / "photos"};
  job.folder = folder / "job";
  fmt::print("On synthetic photos: velours run {} {} --out {}\n", printable(job.pipeline),
             printable(job.photos.front()), printable(job.folder));
  const Exit status = run(job);
  if (status == Exit::done)
    fmt::print("Page:    run `velours serve {}`, and open http://127.0.0.1:8642/\n", printable(job.folder));
  return status;
}

}  // namespace velours::cli
