#pragma once

#include <optional>
#include <string_view>

#include "answers/period_options.h"
#include "cli/requests.h"
#include "distributed/shared_config.h"
#include "remote/history/history.h"

namespace yg {

// What the --prometheus options ask for, with their secrets read. Throws InputError.
remote::HistoryRequest history_request(const PrometheusRequest& options, std::string_view job,
                                       const std::optional<Moment>& at,
                                       std::optional<double> window);

// `config` with what the options override. Throws InputError.
SharedConfig with_options(SharedConfig config, const SharedRequest& options);

}  // namespace yg
