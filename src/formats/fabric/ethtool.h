#pragma once

#include "formats/format.h"

namespace yg {

// `ethtool -S`: the totals of an Ethernet or RoCE port, under its driver's names.
int sniff_ethtool(const Head& head);
void read_ethtool(ByteStream& stream, ReadContext& context);

}  // namespace yg
