#include "net/http_pool.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <span>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/clock.h"
#include "model/error.h"
#include "model/time.h"
#include "net/transfer.h"

namespace yg {

// With epoll, since curl_multi_perform looks at every request under way for each one's event.
class HttpPool::Loop {
 public:
  Loop() : events_(epoll_create1(EPOLL_CLOEXEC)) {
    if (events_ < 0) throw std::system_error(errno, std::generic_category(), "epoll_create1");
    start_curl();
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    for (const auto& [handle, request] : under_way_) curl_multi_remove_handle(multi_, handle);
    under_way_.clear();
    curl_multi_cleanup(multi_);
    close(events_);
  }

  void start(const Endpoint& endpoint, const Fetch& fetch, CURLSH* kept, Done done) {
    Request request{spare_handle()};
    CURL* const handle = request.handle.get();
    try {
      request.transfer = std::make_unique<Transfer>(handle, endpoint, fetch);
    } catch (const InputError& error) {
      return done({}, error.what());
    }
    curl_easy_setopt(handle, CURLOPT_SHARE, kept);
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, kept == nullptr ? 1L : 0L);
    curl_easy_setopt(handle, CURLOPT_HTTP_CONTENT_DECODING, 0L);
    // libcurl walks its whole cache of names after each request, and a kept connection needs none.
    curl_easy_setopt(handle, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    // Or a request that times out would wait for its name's look-up, and all others with it.
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    if (const CURLMcode code = curl_multi_add_handle(multi_, handle); code != CURLM_OK)
      return done({}, curl_multi_strerror(code));
    request.done = std::move(done);
    under_way_.emplace(handle, std::move(request));
  }

  void work_until(double deadline) {
    std::array<epoll_event, 256> events{};
    do {
      const double seconds = std::max(0.0, std::min(deadline, timer_) - steady_seconds());
      const int ready = epoll_wait(events_, events.data(), events.size(),
                                   static_cast<int>(std::ceil(seconds * 1000)));
      for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
        act(event.data.fd, ((event.events & EPOLLIN) != 0 ? CURL_CSELECT_IN : 0) |
                               ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
      }
      if (timer_ <= steady_seconds()) {
        act(CURL_SOCKET_TIMEOUT, 0);
        // It does not call back where it finds that its timer has not quite run out.
        long millis = -1;
        curl_multi_timeout(multi_, &millis);
        on_timer(multi_, millis, this);
      }
      end_finished();
    } while (steady_seconds() < deadline);
  }

 private:
  struct Request {
    CurlHandle handle;
    std::unique_ptr<Transfer> transfer;
    Done done;
  };

  static int on_socket(CURL* /*handle*/, curl_socket_t socket, int what, void* context,
                       void* watched) {
    Loop& loop = *static_cast<Loop*>(context);
    epoll_event event{.events = ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) |
                                ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
                      .data = {.fd = socket}};
    // Where this fails, the request times out.
    if (what == CURL_POLL_REMOVE) {
      epoll_ctl(loop.events_, EPOLL_CTL_DEL, socket, nullptr);
    } else if (watched == nullptr || epoll_ctl(loop.events_, EPOLL_CTL_MOD, socket, &event) != 0) {
      epoll_ctl(loop.events_, EPOLL_CTL_ADD, socket, &event);
      curl_multi_assign(loop.multi_, socket, context);
    }
    return 0;
  }

  static int on_timer(CURLM* /*multi*/, long millis, void* context) {
    static_cast<Loop*>(context)->timer_ =
        millis < 0 ? kForever : steady_seconds() + static_cast<double>(millis) / 1000;
    return 0;
  }

  CurlHandle spare_handle() {
    if (spare_.empty()) return new_curl_handle();
    CurlHandle handle = std::move(spare_.back());
    spare_.pop_back();
    return handle;
  }

  void act(curl_socket_t socket, int readiness) {
    int running = 0;
    curl_multi_socket_action(multi_, socket, readiness, &running);
  }

  void end_finished() {
    int left = 0;
    while (const CURLMsg* const message = curl_multi_info_read(multi_, &left)) {
      Request request = std::move(under_way_.extract(message->easy_handle).mapped());
      Fetched answer;
      std::string problem;
      try {
        answer = request.transfer->finish(message->data.result);
      } catch (const std::exception& error) {
        problem = error.what();
      }
      curl_multi_remove_handle(multi_, request.handle.get());
      curl_easy_setopt(request.handle.get(), CURLOPT_SHARE, nullptr);
      request.transfer.reset();
      spare_.push_back(std::move(request.handle));
      request.done(std::move(answer), std::move(problem));
    }
  }

  int events_;
  CURLM* multi_ = nullptr;
  double timer_ = kForever;
  std::unordered_map<CURL*, Request> under_way_;
  std::vector<CurlHandle> spare_;
};

KeptConnection::KeptConnection() : share_(nullptr, [](void* share) { curl_share_cleanup(share); }) {
  start_curl();
  share_.reset(curl_share_init());
  curl_share_setopt(share_.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
}

HttpPool::HttpPool() : loop_(std::make_unique<Loop>()) {}

HttpPool::~HttpPool() = default;

void HttpPool::start(const Endpoint& endpoint, const Fetch& request, const KeptConnection* kept,
                     Done done) {
  loop_->start(endpoint, request, kept != nullptr ? kept->share_.get() : nullptr, std::move(done));
}

void HttpPool::work_until(double deadline) { loop_->work_until(deadline); }

}  // namespace yg
