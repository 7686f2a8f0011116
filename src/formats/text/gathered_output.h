#pragma once

// The output of many hosts with a heading above each, as `clush -b`, dshbak and Ansible print it.

#include <string>
#include <string_view>

#include "formats/byte_stream.h"
#include "formats/read_context.h"

namespace yg::text {

inline constexpr size_t kGatheredSniffBytes = 16 << 10;
bool is_gathered_output(std::string_view head);

// The same with `host: ` before each line, as pdsh writes it and every reader knows it. A block
// that several hosts share is repeated for each. Throws InputError where that grows too large.
std::string with_host_prefixes(ByteStream& stream, ReadContext& context);

}  // namespace yg::text
