#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/json.h"
#include "model/error.h"
#include "model/sink.h"
#include "net/http_client.h"

namespace yg::remote {

// The server would not or could not answer so large a question. A smaller one may do.
class QueryTooLarge : public InputError {
 public:
  using InputError::InputError;
};

// Raw samples, as the server sent them.
class SampleReply {
 public:
  SampleReply(std::string body, std::unique_ptr<text::JsonDocument> document)
      : body_(std::move(body)), document_(std::move(document)) {}

  // A file of the format prometheus-json.
  [[nodiscard]] std::string_view text() const { return body_; }
  [[nodiscard]] uint64_t sample_count() const;
  // Both ends of `period` are inside.
  void tell(Sink& sink, Interval period = {}) const;

 private:
  std::string body_;
  std::unique_ptr<text::JsonDocument> document_;
};

// The HTTP API of Prometheus, which VictoriaMetrics, Thanos and Mimir have too. Every call throws
// InputError, naming the server, where no usable answer comes.
class QueryApi {
 public:
  static constexpr size_t kLargestReply = size_t{96} << 20;

  struct Patience {
    // For each answer.
    double seconds = 0;
    std::stop_token stop;
  };

  explicit QueryApi(Endpoint endpoint);
  QueryApi(Endpoint endpoint, Patience patience);

  // `among` is a selector that narrows the series, or empty.
  std::vector<std::string> label_values(std::string_view label, Interval period,
                                        const std::string& among = {});
  // From the index alone, which may round the period outwards by up to a day. Each is an object of
  // labels.
  void each_series(const std::string& selector, Interval period,
                   const std::function<void(const text::Json&)>& visit);
  // The time of the last sample in `period`, or -kForever. The selector must name one metric.
  Time last_sample(const std::string& selector, Interval period);
  SampleReply samples(const std::string& selector, Interval period);

  [[nodiscard]] std::string name() const { return without_credentials(endpoint_.url); }
  // What the server said of the answers that may lack data.
  [[nodiscard]] const std::set<std::string>& doubts() const { return doubts_; }
  // The same as sentences, which name the server.
  [[nodiscard]] std::vector<std::string> gaps() const;

 private:
  std::string fetch(Fetch request);
  std::string post(const std::string& path, const NamedValues& form);
  std::unique_ptr<text::JsonDocument> parse(std::string body);

  std::vector<std::string> values_in_series(std::string_view label, Interval period,
                                            const std::string& among);

  Endpoint endpoint_;
  Patience patience_;
  bool lists_labels_ = true;
  HttpClient client_;
  std::set<std::string> doubts_;
};

// Announces the series that an object of labels describes.
SeriesId announce_series(const text::Json& labels, Sink& sink);

}  // namespace yg::remote
