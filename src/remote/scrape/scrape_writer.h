#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "model/intake.h"
#include "net/http_client.h"
#include "remote/scrape/targets.h"

namespace yg::remote {

// As it is sent, and once it is inflated.
inline constexpr size_t kLargestScrape = size_t{64} << 20;

// One target's scrape, from its request until it is stored and reported. It serves for the next.
struct Scrape {
  const Target* target = nullptr;
  // The target's name in the server's status.
  std::string source;
  int64_t unix_millis = 0;
  Fetched answer;
  std::string problem;
  // While it is set, the rest is the writer's or the request's.
  std::atomic<bool> busy = false;
};

// Stores answered scrapes on a thread of its own, so that a slow disk times no request out. All
// that wait go into one write, since a sync costs more than a page.
class ScrapeWriter {
 public:
  explicit ScrapeWriter(Intake& intake);

  // Each is reported to the intake, and is then no longer busy. They must outlive this.
  void add(const std::vector<Scrape*>& scrapes);

 private:
  void run(const std::stop_token& stop);
  // Takes one write's worth from the front.
  void write_some(std::deque<Scrape*>& scrapes);
  // Returns the size of the page.
  size_t read(Scrape& scrape, Sink& sink);
  // The view lasts until the next call. Throws InputError.
  std::string_view inflated(std::string_view body);

  Intake& intake_;
  std::vector<char> text_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<Scrape*> waiting_;
  // Last, so that it ends before what it uses.
  std::jthread thread_;
};

}  // namespace yg::remote
