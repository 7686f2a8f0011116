#pragma once

#include <string>

#include "load/recording.h"

namespace yg::load {

// What the target's exporter prints at one of its scrapes.
std::string page_of(const Recording& recording, const Target& target, int scrape);

std::string gzipped(std::string text);

}  // namespace yg::load
