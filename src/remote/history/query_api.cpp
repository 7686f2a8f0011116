#include "remote/history/query_api.h"

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <thread>

#include "formats/metrics/prometheus_json.h"
#include "formats/text/strings.h"
#include "remote/history/selection.h"

namespace yg::remote {
namespace {

// A little over Prometheus' own limit, so that it is the one to give up and can be asked for less.
constexpr double kQuerySeconds = 130;
constexpr int kTriesWhenThrottled = 5;
constexpr size_t kMostDoubts = 5;
// Of a hostile or broken server's times, which must fit in milliseconds.
constexpr double kLatestTime = 1e11;

std::string api_time(Time time) { return fmt::format("{:.3f}", time); }

// Whole seconds, which every server takes. Overlaps only repeat samples.
int64_t range_seconds(Interval period) { return std::llround(std::ceil(period.length())); }

bool means_too_large(int status) {
  return status == 413 || status == 422 || status == 503 || status == 504;
}

std::string_view advice_for(int status) {
  if (status == 401 || status == 403) return ". Check the token or password, and the tenant.";
  if (status == 404 || status / 100 == 3) return ". The URL is what comes before /api/v1/query.";
  return "";
}

}  // namespace

SeriesId announce_series(const text::Json& labels, Sink& sink) {
  std::vector<Label> others;
  for (const text::Json& label : labels.members()) {
    if (label.key() != "__name__" && !label.text().empty())
      others.push_back({label.key(), label.text()});
  }
  return sink.series(labels["__name__"].text(), others);
}

uint64_t SampleReply::sample_count() const {
  uint64_t count = 0;
  for (const text::Json& series : document_->root()["data"]["result"].items())
    count += series["values"].items().size();
  return count;
}

void SampleReply::tell(Sink& sink, Interval period) const {
  for (const text::Json& series : document_->root()["data"]["result"].items()) {
    const SeriesId id = announce_series(series["metric"], sink);
    if (id == kUnwantedSeries) continue;
    for (const text::Json& pair : series["values"].items()) {
      if (pair.items().size() != 2) continue;
      const Time time = pair.items()[0].number().value_or(kNoValue);
      const auto value = pair.items()[1].number();
      if (value && std::abs(time) < kLatestTime && time >= period.from && time <= period.to)
        sink.sample(id, std::llround(time * 1000), *value);
    }
  }
}

QueryApi::QueryApi(Endpoint endpoint) : QueryApi(std::move(endpoint), {kQuerySeconds}) {}

QueryApi::QueryApi(Endpoint endpoint, Patience patience)
    : endpoint_(std::move(endpoint)), patience_(std::move(patience)) {
  if (!endpoint_.url.starts_with("http://") && !endpoint_.url.starts_with("https://"))
    throw InputError(fmt::format("'{}' is not a URL such as http://prometheus:9090", name()));
}

std::string QueryApi::fetch(Fetch request) {
  std::string body;
  request.seconds = patience_.seconds;
  request.stop = patience_.stop;
  request.on_data = [&](std::string_view piece) {
    body += piece;
    return body.size() <= kLargestReply;
  };
  Fetched fetched;
  try {
    for (int tries = 1;; ++tries) {
      fetched = client_.fetch(endpoint_, request);
      if (fetched.status != 429 || tries == kTriesWhenThrottled) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(250 << tries));
    }
  } catch (const NetworkError& error) {
    throw InputError(error.what());
  }
  if (body.size() > kLargestReply)
    throw QueryTooLarge(fmt::format("{}: an answer is over {} MiB", name(), kLargestReply >> 20));
  if (fetched.ok()) return body;
  std::string cause = fetched.describe();
  try {
    const text::JsonDocument refusal(fetched.body);
    // VictoriaMetrics quotes the whole query before it says what is wrong.
    std::string_view said = refusal.root()["error"].text();
    said.remove_prefix(said.size() - std::min<size_t>(said.size(), 400));
    if (!said.empty()) cause = fmt::format("HTTP {}: {}", fetched.status, said);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a proxy's page is quoted as it is.
  }
  const std::string message = fmt::format("{}: {}{}", name(), cause, advice_for(fetched.status));
  if (means_too_large(fetched.status)) throw QueryTooLarge(message);
  throw InputError(message);
}

std::string QueryApi::post(const std::string& path, const NamedValues& form) {
  const std::string body = encode_form(form);
  return fetch({.path = path, .content_type = "application/x-www-form-urlencoded", .body = body});
}

std::unique_ptr<text::JsonDocument> QueryApi::parse(std::string body) {
  const bool starts_well = body.starts_with("{\"status\":\"success\"");
  const std::string start = text::excerpt(body, 100);
  std::unique_ptr<text::JsonDocument> document;
  try {
    document = std::make_unique<text::JsonDocument>(std::move(body));
  } catch (const InputError& error) {
    // VictoriaMetrics streams, and so meets some of its limits after it has said 200.
    if (starts_well) throw QueryTooLarge(fmt::format("{}: {}", name(), error.what()));
  }
  if (!document || document->root()["status"].text() != "success")
    throw InputError(fmt::format("{} does not answer as Prometheus does: {}", name(), start));
  const std::string doubt = doubt_in_query_answer(document->root());
  if (!doubt.empty() && doubts_.size() < kMostDoubts) doubts_.insert(doubt);
  return document;
}

std::vector<std::string> QueryApi::gaps() const {
  std::vector<std::string> gaps;
  gaps.reserve(doubts_.size());
  for (const std::string& doubt : doubts_)
    gaps.push_back(fmt::format("{} gave a partial answer: {}", name(), doubt));
  return gaps;
}

std::vector<std::string> QueryApi::values_in_series(std::string_view label, Interval period,
                                                    const std::string& among) {
  std::set<std::string> values;
  each_series(among.empty() ? '{' + matcher(label, "=~", ".+").substr(1) + '}' : among, period,
              [&](const text::Json& labels) { values.emplace(labels[label].text()); });
  values.erase("");
  return {values.begin(), values.end()};
}

std::vector<std::string> QueryApi::label_values(std::string_view label, Interval period,
                                                const std::string& among) {
  // VictoriaMetrics cuts the list here, and does not say so.
  constexpr size_t kSilentLimit = 100'000;
  if (!lists_labels_) return values_in_series(label, period, among);
  Fetch request{.path = fmt::format("/api/v1/label/{}/values", percent_encoded(label)),
                .query = {{"start", api_time(period.from)}, {"end", api_time(period.to)}}};
  if (!among.empty()) request.query.emplace_back("match[]", among);
  std::set<std::string> earlier_doubts = doubts_;
  const auto document = parse(fetch(std::move(request)));
  // A Prometheus that reads from others can list their series, but not their labels.
  if (text::contains(doubt_in_query_answer(document->root()), "not implemented")) {
    doubts_ = std::move(earlier_doubts);
    lists_labels_ = false;
    return values_in_series(label, period, among);
  }
  std::vector<std::string> values;
  for (const text::Json& value : document->root()["data"].items())
    values.emplace_back(value.text());
  if (values.size() == kSilentLimit)
    doubts_.insert(fmt::format("the values of the label {} were cut at {}", label, kSilentLimit));
  return values;
}

void QueryApi::each_series(const std::string& selector, Interval period,
                           const std::function<void(const text::Json&)>& visit) {
  const auto document = parse(post(
      "/api/v1/series",
      {{"match[]", selector}, {"start", api_time(period.from)}, {"end", api_time(period.to)}}));
  for (const text::Json& labels : document->root()["data"].items()) visit(labels);
}

Time QueryApi::last_sample(const std::string& selector, Interval period) {
  // The subquery's steps are whole minutes, so the last must come after the period's end.
  constexpr int64_t kStep = 60;
  const std::string query = fmt::format("max(max_over_time(timestamp({})[{}s:{}s]))", selector,
                                        range_seconds(period) + kStep, kStep);
  const auto document =
      parse(post("/api/v1/query", {{"query", query}, {"time", api_time(period.to + kStep)}}));
  const auto results = document->root()["data"]["result"].items();
  if (results.empty() || results.front()["value"].items().size() != 2) return -kForever;
  const Time last = results.front()["value"].items()[1].number().value_or(kNoValue);
  return std::isfinite(last) ? std::min(last, period.to) : -kForever;
}

SampleReply QueryApi::samples(const std::string& selector, Interval period) {
  // A range query would resample, and repeat the last value across the silence of a dead host.
  std::string body =
      post("/api/v1/query", {{"query", fmt::format("{}[{}s]", selector, range_seconds(period))},
                             {"time", api_time(period.to)}});
  auto document = parse(body);
  return {std::move(body), std::move(document)};
}

}  // namespace yg::remote
