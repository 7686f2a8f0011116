#include "remote/kubernetes/list_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/text/strings.h"
#include "model/clock.h"
#include "model/error.h"
#include "remote/polling.h"

namespace yg::remote {
namespace {

constexpr int kGone = 410;
constexpr int kObjectsInPage = 500;
// A connection that has silently died is noticed after this and the margin.
constexpr int kWatchSeconds = 60;
constexpr double kWatchMargin = 30;
constexpr size_t kLongestEvent = size_t{16} << 20;

class ListWatch {
 public:
  ListWatch(const Endpoint& server, const std::string& path, Mirror& mirror,
            const std::stop_token& stop)
      : server_(server), path_(path), mirror_(mirror), stop_(stop) {}

  // One list, or one watch. After a failure comes a list.
  void step() {
    std::string from = std::exchange(version_, {});
    version_ = from.empty() ? list() : watch(std::move(from));
  }

  [[nodiscard]] bool will_list() const { return version_.empty(); }

 private:
  [[noreturn]] void refuse(const Fetched& answer) const {
    // A refusal says why in the `message` of a longer document.
    const std::string_view said =
        text::before(text::after(answer.body, R"("message":")"), R"(",")");
    throw InputError(fmt::format(
        "{}: {}", without_credentials(server_.url),
        (said.empty() ? answer : Fetched{answer.status, std::string(said)}).describe()));
  }

  // Both return the version from which to watch.
  std::string list() {
    mirror_.begin_list();
    for (std::string next;;) {
      Fetch request{
          .path = path_, .query = {{"limit", std::to_string(kObjectsInPage)}}, .stop = stop_};
      if (!next.empty()) request.query.emplace_back("continue", next);
      Fetched answer = client_.fetch(server_, request);
      if (!answer.ok()) refuse(answer);
      const text::JsonDocument page(std::move(answer.body));
      const text::Json& about = page.root()["metadata"];
      if (!page.root()["kind"].text().ends_with("List") || about["resourceVersion"].text().empty())
        throw InputError(without_credentials(server_.url) + " does not answer as Kubernetes does");
      for (const text::Json& object : page.root()["items"].items()) mirror_.put(object);
      next = about["continue"].text();
      if (!next.empty()) continue;
      mirror_.end_list();
      mirror_.deliver();
      return std::string(about["resourceVersion"].text());
    }
  }

  // Empty where the server no longer has the changes since `version`.
  std::string watch(std::string version) {
    std::string unread;
    Fetch request{.path = path_,
                  .query = {{"watch", "1"},
                            {"resourceVersion", version},
                            {"allowWatchBookmarks", "true"},
                            {"timeoutSeconds", std::to_string(kWatchSeconds)}},
                  .seconds = kWatchSeconds + kWatchMargin,
                  .stop = stop_};
    request.on_data = [&](std::string_view piece) {
      for (size_t end = 0; (end = piece.find('\n')) != piece.npos && !version.empty();) {
        unread += piece.substr(0, end);
        piece.remove_prefix(end + 1);
        if (!text::trim(unread).empty()) version = apply(std::move(unread));
        unread.clear();
      }
      unread += piece;
      if (unread.size() > kLongestEvent) throw InputError("an event is over 16 MiB");
      if (!version.empty()) mirror_.deliver();
      return !version.empty();
    };
    const Fetched answer = client_.fetch(server_, request);
    if (answer.status == kGone) return {};
    if (!answer.ok()) refuse(answer);
    if (!version.empty()) mirror_.deliver();
    return version;
  }

  std::string apply(std::string line) {
    const text::JsonDocument event(std::move(line));
    const std::string_view type = event.root()["type"].text();
    const text::Json& object = event.root()["object"];
    if (type == "ERROR" && object["code"].integer() != kGone)
      throw InputError("the watch failed: " + text::excerpt(object["message"].text(), 200));
    if (type == "ERROR") return {};
    if (type == "ADDED" || type == "MODIFIED") mirror_.put(object);
    if (type == "DELETED") mirror_.remove(object);
    return std::string(object["metadata"]["resourceVersion"].text());
  }

  const Endpoint& server_;
  const std::string& path_;
  Mirror& mirror_;
  const std::stop_token& stop_;
  HttpClient client_;
  std::string version_;
};

}  // namespace

void list_and_watch(const Endpoint& server, const std::string& path, Mirror& mirror, Intake& intake,
                    const std::string& source, const std::stop_token& stop) {
  constexpr double kLongestPause = 30;
  constexpr double kLongLived = 10;
  ListWatch follower(server, path, mirror, stop);
  // It doubles while requests end at once, well or not, so that a sick server is not stormed.
  for (double pause = 0; rest(stop, pause);) {
    const double started = steady_seconds();
    const auto step = [&] { return attempt(intake, source, stop, [&] { follower.step(); }); };
    if (!follower.will_list() || step()) step();
    pause = steady_seconds() - started > kLongLived ? 0 : std::clamp(2 * pause, 0.1, kLongestPause);
  }
}

}  // namespace yg::remote
