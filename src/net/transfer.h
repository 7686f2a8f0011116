#pragma once

#include <curl/curl.h>

#include <array>
#include <exception>
#include <memory>
#include <string>

#include "net/http_client.h"

namespace yg {

using CurlHandle = std::unique_ptr<void, void (*)(void*)>;

void start_curl();
CurlHandle new_curl_handle();

// One request on a handle of libcurl's, from its setting up to its answer. For the clients in net/.
class Transfer {
 public:
  // `request` must outlive this. Throws InputError for a bad header or token.
  Transfer(CURL* handle, const Endpoint& endpoint, const Fetch& request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  // Once libcurl has ended it with `result`. Throws NetworkError with the bare cause, or what the
  // request's `on_data` threw.
  Fetched finish(CURLcode result);

 private:
  static size_t on_received(char* data, size_t one, size_t size, void* context);
  static int on_progress(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t);
  void list_headers(const Endpoint& endpoint);
  void add_header(const std::string& name, const std::string& value);
  [[nodiscard]] int status() const;

  CURL* handle_;
  const Fetch& request_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> reason_{};
  std::string body_;
  bool too_large_ = false;
  bool had_enough_ = false;
  // It cannot pass through the library's C.
  std::exception_ptr thrown_;
};

}  // namespace yg
