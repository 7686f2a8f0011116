#include "cli/serving.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/resource.h>

#include <cstdio>

#include "model/clock.h"
#include "report/page.h"

namespace yg {

Serving::Serving() {
  sigemptyset(&stop_signals_);
  sigaddset(&stop_signals_, SIGINT);
  sigaddset(&stop_signals_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals_, nullptr);
  // A peer or a terminal that has gone, or a file at its limit of size, is an error to report.
  for (const int ignored : {SIGPIPE, SIGHUP, SIGXFSZ}) std::signal(ignored, SIG_IGN);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void Serving::wait_for_stop() const {
  int received = 0;
  sigwait(&stop_signals_, &received);
  log("stopping");
  pthread_sigmask(SIG_UNBLOCK, &stop_signals_, nullptr);
}

void Serving::log(const std::string& message) {
  std::fputs(fmt::format("{} {}\n", TimeZone().format(wall_clock(), "%Y-%m-%dT%H:%M:%SZ"),
                         printable(message))
                 .c_str(),
             stderr);
}

}  // namespace yg
