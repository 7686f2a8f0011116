#pragma once

// The output of many hosts with a heading above each, as `clush -b`, dshbak, Ansible and pssh print
// it, or as a shell loop does.

#include <optional>
#include <string>
#include <string_view>

#include "formats/byte_stream.h"
#include "formats/read_context.h"
#include "formats/text/host_headings.h"

namespace yg::text {

inline constexpr size_t kGatheredSniffBytes = 16 << 10;
bool has_tool_headings(std::string_view head);
// If it opens with one host's name, and has another's further down.
std::optional<LooseHeadings> find_loose_headings(std::string_view head);

// The same with `host: ` before each line, as pdsh writes it and every reader knows it. A block
// that several hosts share is repeated for each. Throws InputError where that grows too large.
// With no `loose`, the headings are a tool's.
std::string with_host_prefixes(ByteStream& stream, const LooseHeadings* loose,
                               ReadContext& context);

// The warning for a device that one host seems to have twice.
std::string describe_merged_hosts(std::string_view device, std::string_view identifier);

}  // namespace yg::text
