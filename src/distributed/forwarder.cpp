#include "distributed/forwarder.h"

#include <fmt/core.h>
#include <snappy.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <utility>

#include "model/clock.h"
#include "model/error.h"
#include "store/postgres_text.h"
#include "store/store_error.h"

namespace yg {
namespace {

// Engines refuse what is an hour or so behind their newest sample, so the oldest go first.
constexpr double kMillisInSlice = 20 * 60 * 1000;
constexpr size_t kSamplesInRequest = 50'000;
constexpr size_t kLabelBytesInRequest = size_t{4} << 20;
// Of one write, in requests that are refused. Prometheus, as a sender, waits 30 s.
constexpr double kMostSecondsRefused = 15;
constexpr size_t kMostIdleClients = 16;

// Prometheus 2 drops a series with any other name, or with a value that is not UTF-8, and says
// nothing.
std::string legal_name(std::string_view name, bool of_metric) {
  std::string legal(name);
  std::ranges::replace_if(
      legal, [&](unsigned char c) { return std::isalnum(c) == 0 && !(of_metric && c == ':'); },
      '_');
  return legal.empty() || std::isdigit(static_cast<unsigned char>(legal.front())) != 0 ? '_' + legal
                                                                                       : legal;
}

// The fields of a TimeSeries message that hold its labels.
class LabelEncoder final : public Sink {
 public:
  SeriesId series(std::string_view name, std::span<const Label> labels) override {
    std::map<std::string, std::string> sorted = {{"__name__", legal_name(name, true)}};
    for (const Label& label : labels)
      sorted.emplace(legal_name(label.name, false), to_postgres_text(label.value));
    fields.clear();
    protozero::pbf_writer message(fields);
    for (const auto& [label, value] : sorted) {
      protozero::pbf_writer pair(message, 1);
      pair.add_string(1, label);
      pair.add_string(2, value);
    }
    return kUnwantedSeries;
  }

  std::string fields;
};

struct OutgoingSeries {
  std::string_view labels;
  // Times and values, in turn.
  std::span<const double> numbers;
};

std::string write_request_of(std::span<const OutgoingSeries> all) {
  std::string message;
  std::string fields;
  for (const OutgoingSeries& series : all) {
    fields = series.labels;
    for (size_t at = 0; at < series.numbers.size(); at += 2) {
      // An engine keeps one value for a time, and refuses a second.
      if (at > 0 && series.numbers[at] == series.numbers[at - 2]) continue;
      protozero::pbf_writer parent(fields);
      protozero::pbf_writer sample(parent, 2);
      sample.add_double(1, series.numbers[at + 1]);
      sample.add_int64(2, static_cast<int64_t>(series.numbers[at]));
    }
    protozero::pbf_writer(message).add_message(1, fields);
  }
  std::string body;
  snappy::Compress(message.data(), message.size(), &body);
  return body;
}

class Shipment {
 public:
  Shipment(HttpClient& client, const Endpoint& endpoint) : client_(client), endpoint_(endpoint) {}

  void add(OutgoingSeries series) {
    pending_.push_back(series);
    samples_ += series.numbers.size() / 2;
    label_bytes_ += series.labels.size();
    if (samples_ >= kSamplesInRequest || label_bytes_ >= kLabelBytesInRequest) flush();
  }

  void flush() {
    if (!pending_.empty()) send(std::exchange(pending_, {}));
    samples_ = label_bytes_ = 0;
  }

  [[nodiscard]] std::string refusal() const {
    if (refused_ == 0) return "";
    return fmt::format("left out up to {} samples, which {} refuses ({})", refused_,
                       without_credentials(endpoint_.url), reason_);
  }

 private:
  // Prometheus drops a whole request for one sample, so the halves are tried alone. Only a
  // sample that is refused by itself is given up.
  void send(std::span<const OutgoingSeries> all) {
    const double start = steady_seconds();
    const Fetched answer = post(write_request_of(all));
    if (answer.ok()) return;
    if (answer.status != 400 && answer.status != 409 && answer.status != 413 &&
        answer.status != 422) {
      throw StoreError(fmt::format("{} takes no samples: {}", without_credentials(endpoint_.url),
                                   answer.describe()));
    }
    seconds_refused_ += steady_seconds() - start;
    if (all.size() == 1 && all.front().numbers.size() == 2) {
      ++refused_;
      if (reason_.empty()) reason_ = answer.describe();
      return;
    }
    if (seconds_refused_ > kMostSecondsRefused) {
      throw StoreError(fmt::format("{} refuses too many samples to find the others in {} s: {}",
                                   without_credentials(endpoint_.url), kMostSecondsRefused,
                                   answer.describe()));
    }
    send_halves(all);
  }

  void send_halves(std::span<const OutgoingSeries> all) {
    if (all.size() > 1) {
      send(all.first(all.size() / 2));
      send(all.subspan(all.size() / 2));
      return;
    }
    const auto& [labels, numbers] = all.front();
    const size_t middle = numbers.size() / 4 * 2;
    for (const auto half : {numbers.first(middle), numbers.subspan(middle)}) {
      const OutgoingSeries part{labels, half};
      send({&part, 1});
    }
  }

  Fetched post(const std::string& body) {
    try {
      return client_.fetch(endpoint_, {.content_type = "application/x-protobuf",
                                       .body = body,
                                       .headers = {{"Content-Encoding", "snappy"},
                                                   {"X-Prometheus-Remote-Write-Version", "0.1.0"}},
                                       .seconds = 30,
                                       .most_bytes = size_t{1} << 20});
    } catch (const NetworkError& error) {
      throw StoreError(error.what());
    } catch (const InputError& error) {
      // As for a token's file that has gone. The sender has done nothing wrong, and must try again.
      throw StoreError(error.what());
    }
  }

  HttpClient& client_;
  const Endpoint& endpoint_;
  std::vector<OutgoingSeries> pending_;
  size_t samples_ = 0;
  size_t label_bytes_ = 0;
  double seconds_refused_ = 0;
  uint64_t refused_ = 0;
  std::string reason_;
};

// By their encoded labels, each in order of time.
std::map<std::string, Track> gather_series(std::vector<Track> series) {
  std::map<std::string, Track> gathered;
  LabelEncoder encoder;
  for (Track& track : series) {
    announce_series(track.key, encoder);
    Track& known = gathered[encoder.fields];
    if (known.key.empty()) {
      known = std::move(track);
    } else {
      known.numbers.insert(known.numbers.end(), track.numbers.begin(), track.numbers.end());
    }
  }
  for (auto& [labels, track] : gathered) tidy_rows(track);
  return gathered;
}

void ship_oldest_first(std::vector<OutgoingSeries> left, Shipment& shipment) {
  while (!left.empty()) {
    const double end = kMillisInSlice + std::ranges::min(left, {}, [](auto& series) {
                                          return series.numbers.front();
                                        }).numbers.front();
    for (OutgoingSeries& series : left) {
      size_t count = 0;
      while (count < series.numbers.size() && series.numbers[count] < end) count += 2;
      if (count > 0) shipment.add({series.labels, series.numbers.first(count)});
      series.numbers = series.numbers.subspan(count);
    }
    shipment.flush();
    std::erase_if(left, [](const OutgoingSeries& series) { return series.numbers.empty(); });
  }
}

}  // namespace

Forwarder::Forwarder(const SharedConfig& config) : endpoint_(config.engine) {
  while (endpoint_.url.ends_with('/')) endpoint_.url.pop_back();
  endpoint_.url =
      config.remote_write.empty() ? endpoint_.url + "/api/v1/write" : config.remote_write;
}

std::string Forwarder::forward(std::vector<Track> series) {
  if (series.empty()) return "";
  const std::map<std::string, Track> gathered = gather_series(std::move(series));
  std::vector<OutgoingSeries> all;
  all.reserve(gathered.size());
  for (const auto& [labels, track] : gathered) all.push_back({labels, track.numbers});

  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.emplace_back();
  HttpClient client = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  Shipment shipment(client, endpoint_);
  ship_oldest_first(std::move(all), shipment);
  std::string refusal = shipment.refusal();
  lock.lock();
  if (idle_.size() < kMostIdleClients) idle_.push_back(std::move(client));
  return refusal;
}

}  // namespace yg
