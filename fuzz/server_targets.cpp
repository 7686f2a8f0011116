// What the server parses: requests, and what it stored.

#include <algorithm>
#include <array>
#include <stdexcept>

#include "answers/ledger_bytes.h"
#include "formats/text/strings.h"
#include "model/error.h"
#include "net/listener.h"
#include "net/request_reader.h"
#include "query/from_json.h"
#include "remote/history/query_api.h"
#include "server/remote_write.h"
#include "store/batch.h"
#include "store/block_content.h"
#include "store/bytes.h"
#include "store/fact.h"
#include "store/postgres_text.h"
#include "store/recent_rows.h"
#include "store/series_frame.h"
#include "store/series_journal.h"
#include "store/store_error.h"
#include "store/track_replay.h"
#include "targets.h"
#include "watch/incident_json.h"

namespace yg::fuzz {
namespace {

template <typename Refusal>
void unless(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const Refusal&) {
    return;
  }
}

void run_remote_write(std::string_view input) {
  for (const WriteVersion version : {WriteVersion::k1, WriteVersion::k2}) {
    Batch batch({}, [](auto, auto) { return true; }, 2e9);
    unless<InputError>([&] { read_write_request(input, version, batch); });
    Sink nowhere;
    TrackReplay replay({}, nowhere);
    for (const Track& track : std::move(batch).finish().tracks) {
      const std::array pieces = {TrackPiece{track.key, track.numbers}};
      unpack_frame(pack_frame(pieces), [&](const TrackPiece& piece) { replay.add(piece); });
    }
  }
}

void run_http(std::string_view input) {
  const size_t piece = input.size() % 64 + 1;
  RequestReader reader([&](std::span<char> buffer) {
    const size_t size = input.copy(buffer.data(), piece);
    input.remove_prefix(size);
    return size;
  });
  unless<HttpError>([&] {
    while (reader.has_more()) {
      const HttpRequest request = reader.read_head();
      percent_decoded(request.path);
      ListenAddress::parse(request.header("host"));
      reader.read_body(1000, [](size_t) {});
    }
  });
}

void run_stored(std::string_view input) {
  Sink nowhere;
  TrackReplay replay({}, nowhere);
  unless<StoreError>([&] {
    unpack_frame(compressed(input, 1), [&](const TrackPiece& piece) { replay.add(piece); });
    std::move(replay).finish();
  });
  unless<StoreError>([&] { RecentRows(1).restore(compressed(input, 1)); });
}

// A frame's names, as a text, and then its columns. The same bytes also serve as a journal record.
void run_stored_series(std::string_view input) {
  SeriesStore store;
  unless<StoreError>([&] {
    ByteReader in(input);
    std::string frame;
    put_text(frame, compressed(in.text(), 1));
    frame += compressed(in.rest(), 1);
    load_series_frame(frame, {{1.5, kForever}, input.size() % 2 == 0}, store);
  });
  unless<StoreError>([&] { SeriesJournalReader(store).restore(compressed(input, 1)); });
  for (const BlockContent& block : close_into_blocks(store))
    visit_block(block.bytes, {.series_frame = [&](std::string_view frame) {
                  unless<StoreError>([&] { load_series_frame(frame, {}, store); });
                }});
  for (Series* series : store.to_tend()) {
    static_cast<void>(series->summary());
    series->forget_before(2.5);
  }
}

// A kind of record, a line end, and its body.
void run_stored_records(std::string_view input) {
  const std::string_view kind = text::before(input, "\n");
  const std::string_view body = text::after(input, "\n");
  Sink nowhere;
  if (kind == "ledger") {
    const std::string bytes = compressed(body, 1);
    unless<StoreError>([&] { ledger_from_bytes<ledger::LedgerPage>(bytes); });
    unless<StoreError>([&] { ledger_from_bytes<ledger::LedgerMemory>(bytes); });
    unless<StoreError>([&] { ledger_from_bytes<std::vector<ledger::Setback>>(bytes); });
    unless<StoreError>([&] { ledger_from_bytes<LedgerState>(bytes); });
  } else if (kind == "block") {
    visit_block(body, {[](const TrackPiece&) {}, [](std::string_view) {}});
  } else if (kind == "incident") {
    unless<StoreError>([&] { stored_text_of(incident_from(body)); });
  } else {
    unless<StoreError>([&] { replay_fact({.kind = kind, .body = body}, nowhere); });
  }
}

// What Prometheus and our own server answer.
void run_replies(std::string_view input) {
  unless<InputError>([&] { query::result_from_json(input); });
  unless<InputError>([&] { query::graph_from_json(input); });
  unless<InputError>([&] {
    const remote::SampleReply reply({}, std::make_unique<text::JsonDocument>(std::string(input)));
    Batch batch({}, [](auto, auto) { return true; }, 2e9);
    if (reply.sample_count() > 0) reply.tell(batch);
  });
}

void run_postgres_text(std::string_view input) {
  from_postgres_text(input);
  if (from_postgres_text(to_postgres_text(input)) != input)
    throw std::logic_error("a text has changed");
}

}  // namespace

std::vector<Target> server_targets() {
  return {{"remote-write", run_remote_write},
          {"http", run_http},
          {"stored", run_stored},
          {"stored-series", run_stored_series},
          {"stored-records", run_stored_records},
          {"replies", run_replies},
          {"postgres-text", run_postgres_text}};
}

}  // namespace yg::fuzz
