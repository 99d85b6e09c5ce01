// In place of client.cpp and transfer.cpp in a build without libcurl.
#include "io/remote/client.hpp"

namespace velours::remote {
namespace {

[[noreturn]] void refuse() { throw Error("this Velours was built without URLs; build it with libcurl"); }

}  // namespace

class Client::Connections {};

Client::Client() = default;

Client::~Client() = default;

Reply Client::get(const Url& /*url*/, const Download& /*download*/) { refuse(); }

std::vector<StoredObject> Client::list(const Url& /*prefix*/) { refuse(); }

std::string escaped(std::string_view /*text*/) { refuse(); }

std::string unescaped(std::string_view /*text*/) { refuse(); }

}  // namespace velours::remote
