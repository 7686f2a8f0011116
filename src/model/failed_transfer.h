#pragma once

// NCCL's completion errors, as a job's events quote them:
// "Got completion from peer 10.2.0.5<33092> with status=12 ... (Recv) hca mlx5_3"

#include <optional>
#include <string>
#include <string_view>

namespace yg {

// The fault may be at the host that reports it, at the peer, or between them.
struct FailedTransfer {
  // An address, or the host's name once that is known.
  std::string peer;
  // The RDMA device on the host that reports it, or empty.
  std::string device;

  friend auto operator<=>(const FailedTransfer&, const FailedTransfer&) = default;
};

std::optional<FailedTransfer> failed_transfer_in(std::string_view line);

// Puts the name of its host before the peer's address: "from peer gpu-07 10.2.0.5<33092>".
void name_peer(std::string& line, std::string_view host);

}  // namespace yg
