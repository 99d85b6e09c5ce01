#include "serve/server.hpp"

namespace velours::serve {

std::string describe() { return "this Velours was built without its server; build it with cpp-httplib"; }

void run(const Options& /*options*/) { throw Error(describe()); }

}  // namespace velours::serve
