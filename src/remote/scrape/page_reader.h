#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/sink.h"
#include "remote/scrape/targets.h"

namespace yg::remote {

// Reads an exporter's answer, in Prometheus' text format. Each page repeats the series of the last,
// so the sink is first asked for a line's series by its bytes, and labels are seldom parsed.
//
// Series get those of the target's `labels` that they lack, and samples with no time get
// `unix_millis`. Returns the page's first problem, or nothing. Its sound lines are always kept.
std::string read_page(std::string_view page, const LabelSet& labels, int64_t unix_millis,
                      Sink& sink);

}  // namespace yg::remote
