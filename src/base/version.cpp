#include "velours/velours.hpp"

namespace velours {

const char* version() { return VELOURS_VERSION; }

}  // namespace velours
