#pragma once

// What questions and rounds share in reading from the metrics engine.

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ingest/snapshot.h"
#include "remote/history/query_api.h"

namespace yg {

// Runs `read`, and says why samples may be missing: the engine failed, or it has said that some
// answer to `api` was partial.
std::vector<std::string> gaps_in(const remote::QueryApi& api, const std::function<void()>& read);

// Every job that goes by one of these ids, a reused number's earlier ones too.
std::vector<const Job*> jobs_named(const Snapshot& snapshot, const std::set<std::string>& ids);

// The names under which these jobs' rows may have been written.
std::set<std::string> written_names_of(std::span<const Job* const> jobs);

}  // namespace yg
