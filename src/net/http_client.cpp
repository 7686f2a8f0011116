#include "net/http_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "model/error.h"
#include "net/transfer.h"

namespace yg {

std::string Fetched::describe() const {
  constexpr size_t kLongestExcerpt = 300;
  const std::string excerpt =
      body.substr(0, std::min(kLongestExcerpt, body.find_last_not_of("\r\n ") + 1));
  return fmt::format("HTTP {}{}{}", status, excerpt.empty() ? "" : ": ", excerpt);
}

HttpClient::HttpClient() : handle_(new_curl_handle()) {}

Fetched HttpClient::fetch(const Endpoint& endpoint, const Fetch& request) {
  Transfer transfer(handle_.get(), endpoint, request);
  try {
    return transfer.finish(curl_easy_perform(handle_.get()));
  } catch (const NetworkError& error) {
    throw NetworkError(fmt::format("{}: {}", without_credentials(endpoint.url), error.what()));
  }
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || c == '-' || c == '_' || c == '.' || c == '~') {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string encode_form(const NamedValues& values) {
  std::string form;
  for (const auto& [name, value] : values) {
    form += fmt::format("{}{}={}", form.empty() ? "" : "&", percent_encoded(name),
                        percent_encoded(value));
  }
  return form;
}

std::string without_credentials(std::string_view url) {
  const size_t scheme = url.find("://");
  const size_t host = scheme == std::string_view::npos ? 0 : scheme + 3;
  const size_t at = url.substr(0, url.find('/', host)).rfind('@');
  const std::string_view rest = url.substr(at == std::string_view::npos ? host : at + 1);
  return fmt::format("{}{}", url.substr(0, host), rest.substr(0, rest.find('?')));
}

std::string read_secret(const std::string& path) {
  constexpr size_t kLongestSecret = size_t{64} << 10;
  std::ifstream file(path, std::ios::binary);
  std::string text(kLongestSecret, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) {
    throw InputError(
        fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  }
  text.resize(static_cast<size_t>(file.gcount()));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  if (text.empty()) throw InputError(path + " is empty");
  return text;
}

}  // namespace yg
