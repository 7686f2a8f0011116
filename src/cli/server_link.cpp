#include "cli/server_link.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "cli/console.h"
#include "cli/input.h"
#include "model/clock.h"
#include "model/error.h"

namespace yg {

ServerLink::ServerLink(const StoreRequest& request)
    : endpoint_{.url = request.server, .ca_file = request.ca_file} {
  if (endpoint_.url.find("://") == std::string::npos) endpoint_.url.insert(0, "http://");
  const char* const token = std::getenv("YIELDGRAPH_TOKEN");
  endpoint_.bearer_token = !request.token_file.empty() ? read_secret(request.token_file)
                           : token != nullptr          ? token
                                                       : "";
}

Fetched ServerLink::send(Fetch request) {
  constexpr double kSecondsToAnswer = 600;
  request.seconds = kSecondsToAnswer;
  try {
    return client_.fetch(endpoint_, request);
  } catch (const NetworkError& error) {
    throw InputError(fmt::format("cannot reach the server at {}", error.what()));
  }
}

std::string ServerLink::ask(const Fetch& request) {
  Fetched answer = send(request);
  if (answer.ok()) return std::move(answer.body);
  if (answer.status >= 500) throw std::runtime_error(complaint_in(answer));
  throw InputError(complaint_in(answer));
}

std::string complaint_in(const Fetched& answer) {
  const auto json = nlohmann::json::parse(answer.body, nullptr, false);
  if (!json.is_object() || !json.contains("error") || !json["error"].is_string())
    return "the server answered " + answer.describe();
  if (answer.status == 401)
    return "the server needs a token that it knows: give --token-file, or set YIELDGRAPH_TOKEN";
  return json["error"];
}

std::string zone_parameter(const InputRequest& input) {
  if (input.timezone) return *input.timezone;
  const char* const variable = std::getenv("TZ");
  std::error_code error;
  std::string name = variable != nullptr
                         ? variable
                         : std::filesystem::read_symlink("/etc/localtime", error).string();
  constexpr std::string_view kFolder = "zoneinfo/";
  if (const size_t folder = name.rfind(kFolder); folder != std::string::npos)
    name.erase(0, folder + kFolder.size());
  const bool named =
      name == "UTC" || (name.find('/') != std::string::npos &&
                        name.find_first_of(":,.") == std::string::npos && !name.starts_with('/'));
  return named ? name : TimeZone::local().format(wall_clock(), "%Ez");
}

std::string ask_about_period(const DataRequest& request, Fetch fetch) {
  NamedValues& query = fetch.query;
  query.emplace_back("timezone", zone_parameter(request.input));
  if (request.at) query.emplace_back("at", *request.at);
  if (request.window) query.emplace_back("window", *request.window);
  return ServerLink(request.store).ask(fetch);
}

void relay_answer(const DataRequest& request, Fetch fetch) {
  const TextStyle style = console::output_style(zone_of(request.input));
  NamedValues& query = fetch.query;
  if (!request.json && std::ranges::count(query, "format", &NamedValues::value_type::first) == 0) {
    query.insert(query.end(), {{"format", "text"},
                               {"width", std::to_string(style.width)},
                               {"colour", style.colour ? "true" : "false"}});
  }
  console::print(ask_about_period(request, std::move(fetch)));
}

}  // namespace yg
