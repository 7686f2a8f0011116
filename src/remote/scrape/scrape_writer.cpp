#include "remote/scrape/scrape_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "formats/text/strings.h"
#include "model/error.h"
#include "remote/scrape/page_reader.h"
#include "sources/gzip_stream.h"

namespace yg::remote {

ScrapeWriter::ScrapeWriter(Intake& intake)
    : intake_(intake), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ScrapeWriter::add(const std::vector<Scrape*>& scrapes) {
  if (scrapes.empty()) return;
  const std::scoped_lock lock(mutex_);
  waiting_.insert(waiting_.end(), scrapes.begin(), scrapes.end());
  added_.notify_one();
}

void ScrapeWriter::run(const std::stop_token& stop) {
  for (std::deque<Scrape*> scrapes; !stop.stop_requested();) {
    if (!scrapes.empty()) {
      write_some(scrapes);
      continue;
    }
    std::unique_lock lock(mutex_);
    added_.wait(lock, stop, [&] { return !waiting_.empty(); });
    scrapes.swap(waiting_);
  }
}

void ScrapeWriter::write_some(std::deque<Scrape*>& scrapes) {
  constexpr size_t kTextInWrite = size_t{32} << 20;
  const auto was_answered = [](const Scrape* scrape) { return scrape->problem.empty(); };
  // Those that failed need no write.
  auto end = std::ranges::find_if(scrapes, was_answered);
  if (end == scrapes.begin()) {
    try {
      intake_.take({}, [&](Sink& sink) {
        for (size_t bytes = 0; end != scrapes.end() && bytes < kTextInWrite;)
          bytes += read(**end++, sink);
      });
    } catch (const std::exception& error) {
      if (end == scrapes.begin()) end = scrapes.end();
      std::for_each(scrapes.begin(), end, [&](Scrape* scrape) {
        if (was_answered(scrape)) scrape->problem = error.what();
      });
    }
  }
  std::for_each(scrapes.begin(), end, [&](Scrape* scrape) {
    intake_.report(scrape->source, text::printable(scrape->problem));
    // Assigning would keep the room.
    std::string().swap(scrape->answer.body);
    scrape->busy = false;
  });
  scrapes.erase(scrapes.begin(), end);
}

size_t ScrapeWriter::read(Scrape& scrape, Sink& sink) {
  if (!scrape.problem.empty()) return 0;
  std::string_view page = scrape.answer.body;
  try {
    if (is_gzip(page)) page = inflated(page);
  } catch (const InputError& error) {
    scrape.problem = error.what();
    return 0;
  }
  scrape.problem = scrape.answer.ok()
                       ? read_page(page, scrape.target->labels, scrape.unix_millis, sink)
                       : Fetched{scrape.answer.status, std::string(page)}.describe();
  return page.size();
}

// With ISA-L, which is several times as fast as the zlib in libcurl.
std::string_view ScrapeWriter::inflated(std::string_view body) {
  constexpr size_t kFirstRoom = size_t{256} << 10;
  MemoryStream packed(body);
  ExpansionBudget budget;
  budget.add_stored(body.size());
  GzipStream stream(packed, budget);
  size_t size = 0;
  for (size_t more = 1; more > 0; size += more) {
    if (size > kLargestScrape)
      throw InputError(fmt::format("the answer is over {} bytes", kLargestScrape));
    if (size == text_.size()) text_.resize(std::clamp(2 * size, kFirstRoom, kLargestScrape + 1));
    more = stream.read(std::span(text_).subspan(size));
  }
  if (budget.exceeded()) {
    throw InputError(fmt::format("the answer expands over {} times, like a decompression bomb",
                                 ExpansionBudget::kMaxRatio));
  }
  if (!stream.damage().empty()) throw InputError("the answer's gzip data is corrupt or truncated");
  return {text_.data(), size};
}

}  // namespace yg::remote
