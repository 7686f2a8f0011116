#include "model/failed_transfer.h"

namespace yg {
namespace {

constexpr std::string_view kBeforePeer = "Got completion from peer ";

std::string transfer_field(std::string_view line, std::string_view key) {
  const size_t at = line.find(key);
  if (at == line.npos) return {};
  line.remove_prefix(at + key.size());
  // A port follows an address in angle brackets, and a zone after a percent sign.
  return std::string(line.substr(0, line.find_first_of(" <%")));
}

}  // namespace

std::optional<FailedTransfer> failed_transfer_in(std::string_view line) {
  FailedTransfer transfer{transfer_field(line, kBeforePeer), transfer_field(line, " hca ")};
  if (transfer.peer.empty()) return std::nullopt;
  return transfer;
}

void name_peer(std::string& line, std::string_view host) {
  if (const size_t at = line.find(kBeforePeer); at != line.npos)
    line.insert(at + kBeforePeer.size(), std::string(host) + ' ');
}

}  // namespace yg
