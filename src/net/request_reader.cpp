// The one file that includes Beast, which is slow to compile. Only its parser is used.

#include "net/request_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <cctype>
#include <limits>
#include <utility>

namespace yg {
namespace {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastText = boost::beast::string_view;

[[noreturn]] void fail_too_large(size_t most_bytes) {
  throw HttpError(413, fmt::format("the body may have {} bytes at most here", most_bytes));
}

}  // namespace

class RequestReader::Parser final : public http::basic_parser<true> {
 public:
  Parser() {
    header_limit(kLargestHead);
    body_limit(std::numeric_limits<uint64_t>::max());
  }

  HttpRequest request;
  bool head_only = false;
  size_t head_bytes = 0;
  std::string body;

 private:
  void on_request_impl(http::verb verb, BeastText method, BeastText target, int /*version*/,
                       BeastError& /*error*/) override {
    head_only = verb == http::verb::head;
    request.method = head_only ? "GET" : std::string(method);
    const size_t mark = std::min(target.find('?'), target.size());
    request.path = target.substr(0, mark);
    request.query = decode_form(target.substr(std::min(mark + 1, target.size())));
  }
  void on_field_impl(http::field /*field*/, BeastText name, BeastText value,
                     BeastError& /*error*/) override {
    if (is_header_done()) return;
    std::string lower(name);
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    request.headers.emplace_back(std::move(lower), value);
  }
  size_t on_body_impl(BeastText piece, BeastError& /*error*/) override {
    body += piece;
    return piece.size();
  }
  size_t on_chunk_body_impl(uint64_t /*left*/, BeastText piece, BeastError& error) override {
    return on_body_impl(piece, error);
  }
  void on_response_impl(int /*code*/, BeastText /*reason*/, int /*version*/,
                        BeastError& /*error*/) override {}
  void on_header_impl(BeastError& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*size*/,
                         BeastError& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, BeastText /*extensions*/,
                            BeastError& /*error*/) override {}
  void on_finish_impl(BeastError& /*error*/) override {}
};

RequestReader::RequestReader(Source source) : source_(std::move(source)) {}
RequestReader::~RequestReader() = default;

bool RequestReader::fill() {
  std::array<char, 65536> buffer;
  const size_t size = source_(buffer);
  pending_.append(buffer.data(), size);
  return size > 0;
}

bool RequestReader::has_more() { return !pending_.empty() || fill(); }

void RequestReader::advance() {
  BeastError error = http::error::need_more;
  if (!pending_.empty()) {
    error = {};
    const bool in_head = !parser_->is_header_done();
    const size_t used =
        parser_->put(boost::asio::const_buffer(pending_.data(), pending_.size()), error);
    pending_.erase(0, used);
    // The parser's own limit applies only to each piece.
    parser_->head_bytes += in_head ? used : 0;
    if (parser_->head_bytes > kLargestHead) error = http::error::header_limit;
  }
  if (!error) return;
  // The parser sets no limit on a chunk's own header, or on the trailer.
  const size_t unfinished = pending_.size() + (parser_->is_header_done() ? 0 : parser_->head_bytes);
  if (error == http::error::header_limit ||
      (error == http::error::need_more && unfinished > kLargestHead)) {
    throw HttpError(431, fmt::format("the headers may have {} bytes at most", kLargestHead));
  }
  if (error != http::error::need_more)
    throw HttpError(400, "this is not HTTP/1: " + error.message());
  if (!fill()) throw HttpError(408, "the request did not arrive whole in time");
}

HttpRequest RequestReader::read_head() {
  parser_ = std::make_unique<Parser>();
  while (!parser_->is_header_done()) advance();
  parser_->eager(true);
  return std::move(parser_->request);
}

void RequestReader::check_declared_size(size_t most_bytes) const {
  if (parser_->content_length().value_or(0) > most_bytes) fail_too_large(most_bytes);
}

std::string RequestReader::read_body(size_t most_bytes, const std::function<void(size_t)>& grow) {
  // A declared size is not believed beyond this, until the bytes have come.
  constexpr uint64_t kMostReserved = uint64_t{256} << 10;
  std::string& body = parser_->body;
  body.reserve(std::min(parser_->content_length().value_or(0), kMostReserved));
  for (size_t counted = 0; !parser_->is_done(); counted = body.size()) {
    advance();
    if (body.size() > most_bytes) fail_too_large(most_bytes);
    grow(body.size() - counted);
  }
  return std::move(body);
}

bool RequestReader::keeps_alive() const { return parser_->keep_alive(); }

bool RequestReader::wants_no_body() const { return parser_ && parser_->head_only; }

std::string_view reason_for_status(int status) {
  return http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
}

}  // namespace yg
