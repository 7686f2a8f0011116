#include "load/feed.h"

#include <snappy.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <future>
#include <thread>
#include <utility>

#include "model/clock.h"
#include "model/error.h"
#include "net/http_client.h"
#include "sim/output/files.h"

namespace yg::load {
namespace {

// Prometheus' max_samples_per_send and batch_send_deadline. The agent's interval is the same.
constexpr uint64_t kRowsInRequest = 2000;
constexpr double kLongestHold = 5;

// One connection, for one thread at a time.
class Lane {
 public:
  Lane(const Feed& feed, double started) : feed_(feed), started_(started) {}

  [[nodiscard]] bool live() const { return feed_.live; }

  // Until the cluster's time is `time`.
  void wait_for(Time time) {
    if (!feed_.live) return;
    due_ = started_ + time - feed_.period.from;
    std::this_thread::sleep_for(std::chrono::duration<double>(due_ - steady_seconds()));
  }

  void post(Fetch request) {
    constexpr double kPatience = 600;
    request.seconds = kPatience;
    const Fetched answer = client_.fetch({.url = feed_.url}, request);
    if (!answer.ok()) throw InputError(feed_.url + request.path + ": " + answer.describe());
    ++fed.requests;
    if (feed_.live) fed.lag_seconds = std::max(fed.lag_seconds, steady_seconds() - due_);
  }

  Fed fed;

 private:
  const Feed& feed_;
  double started_;
  double due_ = 0;
  HttpClient client_;
};

// One of Prometheus' queues: every n-th series, in the order of the scrapes.
class Shard {
 public:
  Shard(const Recording& recording, const WriteEncoder& encoder, const Feed& feed, size_t number,
        Lane& lane)
      : recording_(recording),
        encoder_(encoder),
        shards_(feed.shards),
        number_(number),
        lane_(lane) {}

  void send(const Interval& period) {
    const Time start = recording_.world().period.from;
    for (int scrape = static_cast<int>((period.from - start) / kScrapeSeconds);
         start + scrape * kScrapeSeconds < period.to; ++scrape) {
      send_round(scrape, period);
    }
    flush();
  }

 private:
  void send_round(int scrape, const Interval& period) {
    size_t earlier = 0;
    for (size_t place = 0; place < recording_.targets().size(); ++place) {
      const Target& target = recording_.targets()[place];
      const size_t first = (number_ + shards_ - earlier % shards_) % shards_;
      earlier += target.series.size();
      const Time time = target.scrapes.time(scrape);
      if (scrape >= target.scrapes.count || !period.contains(time)) continue;
      lane_.wait_for(time);
      if (lane_.live() && time - oldest_ > kLongestHold) flush();
      const int64_t millis = std::llround(time * 1000);
      for (size_t index = first; index < target.series.size(); index += shards_) {
        const double value = target.value(target.series[index], scrape);
        if (std::isnan(value)) continue;
        if (held_ == 0) oldest_ = time;
        encoder_.append(request_, place, target.series[index], millis, value);
        if (++held_ == kRowsInRequest) flush();
      }
    }
  }

  void flush() {
    if (held_ == 0) return;
    snappy::Compress(request_.data(), request_.size(), &packed_);
    lane_.post({.path = "/api/v1/write",
                .content_type = "application/x-protobuf",
                .body = packed_,
                .headers = {{"Content-Encoding", "snappy"},
                            {"X-Prometheus-Remote-Write-Version", "0.1.0"}}});
    lane_.fed.samples += std::exchange(held_, 0);
    request_.clear();
  }

  const Recording& recording_;
  const WriteEncoder& encoder_;
  size_t shards_;
  size_t number_;
  Lane& lane_;
  std::string request_;
  std::string packed_;
  uint64_t held_ = 0;
  Time oldest_ = 0;
};

// The agents of every n-th host of the job.
class Agents {
 public:
  Agents(const Recording& recording, int number, int of, Lane& lane)
      : recording_(recording), number_(number), of_(of), lane_(lane) {}

  void send(const Interval& period) {
    const int hosts = recording_.world().job.hosts();
    if (!lane_.live()) {
      for (int host = number_; host < hosts; host += of_) {
        add(host, period);
        if (held_ >= kRowsInRequest) flush();
      }
      return flush();
    }
    for (int round = 0; period.from + (round - 1) * kLongestHold < period.to; ++round) {
      for (int host = number_; host < hosts; host += of_) {
        const Time now = period.from + kLongestHold * (round + static_cast<double>(host) / hosts);
        lane_.wait_for(now);
        add(host, period.clipped_to({now - kLongestHold, now}));
        flush();
      }
    }
  }

 private:
  void add(int host, const Interval& period) {
    const sim::Timeline& timeline = recording_.timeline();
    auto step = std::ranges::lower_bound(timeline.steps(), period.from, {}, &sim::Step::end);
    for (; step != timeline.steps().end() && step->end() < period.to; ++step) {
      for (int rank = host * sim::kGpusPerHost; rank < (host + 1) * sim::kGpusPerHost; ++rank) {
        sim::append_step_record(text_, recording_.world(), *step, rank, timeline.work(*step, rank));
        ++held_;
      }
    }
  }

  void flush() {
    if (held_ == 0) return;
    lane_.post({.path = "/api/v1/import",
                .query = {{"name", "steps.jsonl"}, {"only", "job-output"}},
                .content_type = "application/octet-stream",
                .body = {text_.data(), text_.size()}});
    lane_.fed.steps += std::exchange(held_, 0);
    text_.clear();
  }

  const Recording& recording_;
  int number_;
  int of_;
  Lane& lane_;
  fmt::memory_buffer text_;
  uint64_t held_ = 0;
};

int lanes_for_steps(const Recording& recording, const Feed& feed) {
  // Live, a lane has 25 ms for each host's request.
  constexpr int kHostsInLane = 200;
  if (!feed.steps) return 0;
  return 2 + (feed.live ? recording.world().job.hosts() / kHostsInLane : 0);
}

}  // namespace

Fed send(const Recording& recording, const WriteEncoder& encoder, const Feed& feed) {
  const double started = steady_seconds();
  std::deque<Lane> lanes;
  std::deque<Shard> shards;
  std::deque<Agents> agents;
  for (int shard = 0; shard < feed.shards; ++shard)
    shards.emplace_back(recording, encoder, feed, shard, lanes.emplace_back(feed, started));
  for (int lane = 0, count = lanes_for_steps(recording, feed); lane < count; ++lane)
    agents.emplace_back(recording, lane, count, lanes.emplace_back(feed, started));

  // No lane gets far ahead of the others, as none can in a cluster.
  const double stride = feed.live ? feed.period.length() : kScrapeSeconds;
  for (int round = 0; feed.period.from + round * stride < feed.period.to; ++round) {
    const Time from = feed.period.from + round * stride;
    const Interval period = feed.period.clipped_to({from, from + stride});
    std::vector<std::future<void>> work;
    const auto start = [&](auto& senders) {
      for (auto& each : senders)
        work.push_back(std::async(std::launch::async, [&] { each.send(period); }));
    };
    start(shards);
    start(agents);
    for (auto& each : work) each.get();
  }

  Fed all;
  for (const Lane& lane : lanes) {
    all.samples += lane.fed.samples;
    all.steps += lane.fed.steps;
    all.requests += lane.fed.requests;
    all.lag_seconds = std::max(all.lag_seconds, lane.fed.lag_seconds);
  }
  return all;
}

}  // namespace yg::load
