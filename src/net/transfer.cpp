#include "net/transfer.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include "model/error.h"

namespace yg {
namespace {

std::string url_of(const Endpoint& endpoint, const Fetch& request) {
  std::string url = endpoint.url;
  while (!request.path.empty() && url.ends_with('/')) url.pop_back();
  url += request.path;
  if (request.query.empty()) return url;
  return url + (url.find('?') == std::string::npos ? '?' : '&') + encode_form(request.query);
}

// The tools that the server runs must not inherit its kept connections.
curl_socket_t open_private_socket(void* /*context*/, curlsocktype /*purpose*/,
                                  curl_sockaddr* address) {
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

}  // namespace

void start_curl() {
  [[maybe_unused]] static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
}

CurlHandle new_curl_handle() {
  start_curl();
  return {curl_easy_init(), curl_easy_cleanup};
}

Transfer::Transfer(CURL* handle, const Endpoint& endpoint, const Fetch& request)
    : handle_(handle), request_(request) {
  list_headers(endpoint);
  curl_easy_reset(handle);
  curl_easy_setopt(handle, CURLOPT_URL, url_of(endpoint, request).c_str());
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "yieldgraph");
  curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "gzip");
  curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(request.seconds * 1000));
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_private_socket);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, reason_.data());
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_received);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, this);
  if (request.stop.stop_possible()) {
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, this);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  }
  if (!endpoint.ca_file.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, endpoint.ca_file.c_str());
  if (!endpoint.user.empty()) {
    curl_easy_setopt(handle, CURLOPT_USERNAME, endpoint.user.c_str());
    curl_easy_setopt(handle, CURLOPT_PASSWORD, endpoint.password.c_str());
  }
  if (!request.content_type.empty()) {
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
}

Transfer::~Transfer() { curl_easy_setopt(handle_, CURLOPT_ERRORBUFFER, nullptr); }

void Transfer::list_headers(const Endpoint& endpoint) {
  for (const auto& [name, value] : endpoint.headers) add_header(name, value);
  for (const auto& [name, value] : request_.headers) add_header(name, value);
  if (!request_.content_type.empty()) add_header("Content-Type", request_.content_type);
  add_header("Expect", "");
  if (!endpoint.bearer_token.empty()) {
    add_header("Authorization", "Bearer " + endpoint.bearer_token);
  } else if (!endpoint.bearer_token_file.empty()) {
    add_header("Authorization", "Bearer " + read_secret(endpoint.bearer_token_file));
  }
}

void Transfer::add_header(const std::string& name, const std::string& value) {
  const std::string line = name + ": " + value;
  if (line.find_first_of("\r\n") != std::string::npos) {
    throw InputError("an HTTP header or a token may not hold a line end");
  }
  headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
}

int Transfer::status() const {
  long status = 0;
  curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

size_t Transfer::on_received(char* data, size_t /*one*/, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  try {
    if (transfer.request_.on_data && Fetched{transfer.status()}.ok()) {
      transfer.had_enough_ = !transfer.request_.on_data({data, size});
      return transfer.had_enough_ ? 0 : size;
    }
    transfer.too_large_ = transfer.body_.size() + size > transfer.request_.most_bytes;
    if (transfer.too_large_) return 0;
    transfer.body_.append(data, size);
    return size;
  } catch (...) {
    transfer.thrown_ = std::current_exception();
    return 0;
  }
}

int Transfer::on_progress(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<Transfer*>(context)->request_.stop.stop_requested() ? 1 : 0;
}

Fetched Transfer::finish(CURLcode result) {
  if (thrown_) std::rethrow_exception(thrown_);
  if (result == CURLE_OK || had_enough_) return {status(), std::move(body_)};
  if (too_large_)
    throw NetworkError(fmt::format("the answer is over {} bytes", request_.most_bytes));
  throw NetworkError(reason_[0] != 0 ? reason_.data() : curl_easy_strerror(result));
}

}  // namespace yg
