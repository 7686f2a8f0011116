#include "load/exporters.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <map>
#include <system_error>

#include "load/page.h"

namespace yg::load {
namespace {

template <typename Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

}  // namespace

// Sockets block: a scraper reads what it has asked for.
class Exporters::Loop {
 public:
  Loop(const Recording& recording, bool gzip)
      : recording_(recording), gzip_(gzip), scrapes_(recording.targets().size()) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    for (const auto& entry : sockets_) close(entry.first);
    close(events_);
  }

  // Returns the port.
  int listen_for(size_t target) {
    const int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    watch(listener, {.target = target, .listens = true});
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    checked(bind(listener, reinterpret_cast<sockaddr*>(&address), size), "bind");
    checked(listen(listener, SOMAXCONN), "listen");
    checked(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    return ntohs(address.sin_port);
  }

  void run(const std::stop_token& stop) {
    constexpr int kMillisBetweenLooks = 100;
    while (!stop.stop_requested()) {
      epoll_event event{};
      if (epoll_wait(events_, &event, 1, kMillisBetweenLooks) != 1) continue;
      const int ready = event.data.fd;
      Socket& state = sockets_.at(ready);
      if (state.listens) {
        watch(checked(accept(ready, nullptr, nullptr), "accept"), {.target = state.target});
      } else if (!serve(ready, state)) {
        sockets_.erase(ready);
        close(ready);
      }
    }
  }

 private:
  struct Socket {
    size_t target = 0;
    bool listens = false;
    std::string request;
  };

  void watch(int descriptor, Socket state) {
    sockets_.emplace(descriptor, std::move(state));
    epoll_event event{.events = EPOLLIN, .data = {.fd = descriptor}};
    checked(epoll_ctl(events_, EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
  }

  // False once the connection has ended.
  bool serve(int connection, Socket& state) {
    std::array<char, 4096> piece{};
    const ssize_t size = read(connection, piece.data(), piece.size());
    if (size <= 0) return false;
    state.request.append(piece.data(), size);
    if (!state.request.ends_with("\r\n\r\n")) return true;
    const bool gzip = gzip_ && state.request.find("gzip") != std::string::npos;
    state.request.clear();

    const Target& target = recording_.targets()[state.target];
    std::string body = page_of(recording_, target, scrapes_[state.target]++ % target.scrapes.count);
    if (gzip) body = gzipped(std::move(body));
    const std::string answer = fmt::format(
        "HTTP/1.1 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n{}Content-Length: "
        "{}\r\n\r\n{}",
        gzip ? "Content-Encoding: gzip\r\n" : "", body.size(), body);
    return ::send(connection, answer.data(), answer.size(), MSG_NOSIGNAL) == std::ssize(answer);
  }

  const Recording& recording_;
  bool gzip_;
  int events_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<int> scrapes_;
  std::map<int, Socket> sockets_;
};

Exporters::Exporters(const Recording& recording, bool gzip)
    : loop_(std::make_unique<Loop>(recording, gzip)) {
  for (size_t target = 0; target < recording.targets().size(); ++target)
    ports_.push_back(loop_->listen_for(target));
  thread_ = std::jthread([this](const std::stop_token& stop) { loop_->run(stop); });
}

Exporters::~Exporters() = default;

}  // namespace yg::load
