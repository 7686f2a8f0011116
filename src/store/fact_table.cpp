#include "store/fact_table.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>
#include <cmath>
#include <map>

#include "store/store_error.h"

namespace yg {
namespace {

// How long a look with no time is taken to describe the present.
constexpr double kUndatedSeconds = 3600;
// A link that has been gone for longer was taken out on purpose.
constexpr double kLostLinkSeconds = 30 * 86400;
// A file may say that a job runs, and nothing ever that it has ended.
constexpr double kSecondsRunningIsBelieved = 7 * 86400;
constexpr std::string_view kFactColumns =
    "id, kind, job, body, source, valid_from, valid_to, subject";

std::string digest_of(const Fact& fact) {
  constexpr size_t kDigestBytes = 16;
  const std::string content = fmt::format("{}\n{}\n{}", fact.kind, fact.job, fact.body);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(content.data()), content.size(), digest.data());
  return {digest.begin(), digest.begin() + kDigestBytes};
}

class FactWriter {
 public:
  FactWriter(Database& database, const Arrival& arrival)
      : database_(database),
        arrival_(arrival),
        // A repeat changes nothing, except that what has no time, or no end, was seen again.
        insert_(database.query(R"sql(
            INSERT INTO facts (kind, nature, job, subject, source, valid_from, valid_to, written, digest, body)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (digest) WHERE source = '' DO UPDATE
            SET valid_to = excluded.valid_to, written = excluded.written
            WHERE facts.nature IN ('state', 'undated') AND excluded.valid_to > facts.valid_to + 60
            OR facts.nature = 'allocation' AND facts.valid_to = 9e999 AND excluded.written > facts.written + 60)sql")),
        known_(database.query(
            "SELECT written, valid_to FROM facts WHERE digest = ? AND source = ''", Blob{""})),
        // An open record ends where one of the same start does, or where a later one starts.
        close_(database.query(R"sql(
            UPDATE facts AS own SET valid_to = (
              SELECT min(CASE WHEN valid_from > own.valid_from THEN valid_from ELSE valid_to END)
              FROM facts WHERE subject = ?1 AND subject != '' AND valid_from >= own.valid_from)
            WHERE subject = ?1 AND subject != '' AND +valid_to = 9e999)sql")) {}

  void add(const Fact& fact) {
    Interval valid = fact.valid;
    if (fact.nature == Nature::kState || fact.nature == Nature::kUndated) {
      valid = {arrival_.live ? arrival_.now - kUndatedSeconds : -kForever,
               arrival_.now + kUndatedSeconds};
    }
    const std::string digest = digest_of(fact);
    const bool known = known_.with(Blob{digest}).next();
    if (known) {
      const bool open = fact.nature == Nature::kAllocation && known_.number(1) == kForever;
      const Time lapsed = *known_.number(0) + kSecondsRunningIsBelieved;
      known_.run();
      if (open) touch_hours(database_, {lapsed, arrival_.now});
    } else {
      touch_hours(database_, news_in(fact, valid));
    }
    insert(fact, "", valid, digest);
    if (!fact.subject.empty()) close_.with(fact.subject).run();
  }

  bool replace_state(const std::vector<const Fact*>& facts) {
    const std::string& source = arrival_.source;
    const bool first =
        !database_.number("SELECT 1 FROM facts WHERE source = ? AND source != '' LIMIT 1", source);
    std::map<std::string, int64_t> gone;
    Statement open = database_.query(
        "SELECT digest, id FROM facts WHERE source = ? AND source != '' AND valid_to = 9e999",
        source);
    while (open.next()) gone.emplace(open.bytes(0), open.integer(1));
    bool changed = false;
    std::set<std::string> seen;
    for (const Fact* fact : facts) {
      const std::string digest = digest_of(*fact);
      if (!seen.insert(digest).second || gone.erase(digest) > 0) continue;
      // The first look at the wiring is the best there is for the past too.
      const bool always = first && fact->nature == Nature::kWiring;
      insert(*fact, source, {always ? -kForever : arrival_.now, kForever}, digest);
      changed = changed || !always;
    }
    Statement end = database_.query("UPDATE facts SET valid_to = ? WHERE id = ?");
    // A file that said the same would otherwise keep it true for ever.
    Statement overrule = database_.query("DELETE FROM facts WHERE source = '' AND digest = ?");
    for (const auto& [digest, id] : gone) {
      end.with(arrival_.now, id).run();
      overrule.with(Blob{digest}).run();
    }
    return changed || !gone.empty();
  }

 private:
  // On a live cluster, a new look at the wiring does not rewrite the past, and a job that was
  // followed has changed only in its end.
  Interval news_in(const Fact& fact, Interval valid) {
    if (arrival_.live && fact.nature == Nature::kWiring) return {arrival_.now, arrival_.now};
    const bool followed =
        arrival_.live && fact.nature == Nature::kAllocation &&
        database_.number(
            "SELECT 1 FROM facts WHERE subject = ? AND subject != '' AND valid_from = ?",
            fact.subject, valid.from);
    if (followed) return {std::min(valid.to, arrival_.now), arrival_.now};
    // An end also cuts short the open record that it closes.
    const bool closes =
        fact.nature == Nature::kAllocation &&
        database_.number(
            "SELECT 1 FROM facts WHERE subject = ? AND subject != '' AND +valid_to = 9e999",
            fact.subject);
    return {valid.from, closes ? kForever : valid.to};
  }

  void insert(const Fact& fact, const std::string& source, Interval valid,
              const std::string& digest) {
    insert_
        .with(fact.kind, name_of(fact.nature), fact.job, fact.subject, source, valid.from, valid.to,
              arrival_.now, Blob{digest}, Blob{fact.body})
        .run();
  }

  Database& database_;
  const Arrival& arrival_;
  Statement insert_;
  Statement known_;
  Statement close_;
};

// By subject. A followed cluster of Kubernetes tells of each pod's end, and repeats nothing.
std::map<std::string, Time, std::less<>> read_lapses(Database& database) {
  const Time newest = database.number("SELECT last FROM spans WHERE job = ''").value_or(0);
  Statement unheard = database.query(R"sql(
      SELECT subject, max(written), max(last) FROM facts CROSS JOIN spans
      WHERE valid_to = 9e999 AND nature = 'allocation' AND spans.job = facts.job AND last < ?1
      AND (kind = 'job' OR NOT EXISTS (SELECT 1 FROM facts WHERE source = 'kubernetes' AND source != ''))
      GROUP BY subject HAVING max(written) < ?1)sql",
                                     newest - kSecondsRunningIsBelieved);
  std::map<std::string, Time, std::less<>> lapses;
  while (unheard.next())
    lapses.emplace(unheard.bytes(0),
                   std::max(*unheard.number(1), *unheard.number(2)) + kSecondsRunningIsBelieved);
  return lapses;
}

class FactReader {
 public:
  FactReader(Sink& sink, Time moment) : sink_(sink), moment_(moment) {}

  void replay(Statement& rows) {
    while (rows.next()) {
      if (!replayed_.insert(rows.integer(0)).second) continue;
      Interval seen;
      if (!rows.bytes(4).empty()) seen = {*rows.number(5), *rows.number(6)};
      if (seen.to > moment_) seen.to = kForever;
      if (!rows.bytes(2).empty()) jobs.emplace(rows.bytes(2));
      StoredFact fact{rows.bytes(1), rows.bytes(2), rows.bytes(3), seen};
      if (const auto lapse = lapses.find(rows.bytes(7));
          lapse != lapses.end() && rows.number(6) == kForever)
        fact.lapsed = lapse->second;
      try {
        replay_fact(fact, sink_);
      } catch (const StoreError& error) {
        damage.push_back(fmt::format("the stored {} numbered {} is damaged: {}", rows.bytes(1),
                                     rows.integer(0), error.what()));
      }
    }
  }

  std::map<std::string, Time, std::less<>> lapses;
  std::set<std::string> jobs;
  std::vector<std::string> damage;

 private:
  Sink& sink_;
  Time moment_;
  std::set<int64_t> replayed_;
};

}  // namespace

bool insert_facts(Database& database, std::span<const Fact> facts, const Arrival& arrival) {
  if (facts.empty() && arrival.source.empty()) return false;
  FactWriter writer(database, arrival);
  std::vector<const Fact*> state;
  for (const Fact& fact : facts) {
    if (!arrival.source.empty() &&
        (fact.nature == Nature::kWiring || fact.nature == Nature::kState)) {
      state.push_back(&fact);
    } else {
      writer.add(fact);
    }
  }
  return !arrival.source.empty() && writer.replace_state(state);
}

void touch_hours(Database& database, Interval times) {
  if (times.from > times.to) return;
  const auto hour_of = [](Time time) { return 3600 * std::floor(time / 3600); };
  database
      .query("INSERT INTO touched_hours VALUES (?, ?) ON CONFLICT DO NOTHING", hour_of(times.from),
             hour_of(times.to))
      .run();
}

std::vector<std::string> replay_facts(Database& database, Interval period, double seconds_after,
                                      std::set<std::string> jobs, Sink& sink) {
  FactReader reader(sink, period.to);
  reader.jobs = std::move(jobs);
  reader.lapses = read_lapses(database);
  // Of what a source has replaced, only links and nodes can say when they held.
  Statement timely = database.query(fmt::format(R"sql(
      SELECT {} FROM facts WHERE valid_to >= ?1
      AND valid_from <= CASE WHEN source = '' THEN ?3 ELSE ?2 END
      AND (source = '' OR valid_to > ?2 OR valid_to = 9e999 OR kind IN ('cable', 'node')) ORDER BY +id)sql",
                                                kFactColumns),
                                    period.from, period.to, period.to + seconds_after);
  reader.replay(timely);
  Statement lost = database.query(fmt::format("SELECT {} FROM facts WHERE source != '' AND kind = "
                                              "'cable' AND +valid_to BETWEEN ? AND ?",
                                              kFactColumns),
                                  period.from - kLostLinkSeconds, period.from);
  reader.replay(lost);
  Statement of_job = database.query(fmt::format(
      "SELECT {} FROM facts WHERE job = ? AND job != '' AND nature IN ('allocation', 'undated')",
      kFactColumns));
  for (const std::string& job : std::set(reader.jobs)) reader.replay(of_job.with(job));
  return std::move(reader.damage);
}

void replay_open_allocations(Database& database, Sink& sink) {
  Statement open = database.query(fmt::format(
      "SELECT {} FROM facts WHERE valid_to = 9e999 AND nature = 'allocation' ORDER BY +id",
      kFactColumns));
  FactReader(sink, kForever).replay(open);
}

std::optional<bool> allocation_has_ended(Database& database, const std::string& job) {
  const auto end = database.number(
      "SELECT max(+valid_to) FROM facts WHERE job = ? AND job != '' AND nature = 'allocation'",
      job);
  return end ? std::optional(std::isfinite(*end)) : std::nullopt;
}

void expire_facts(Database& database, Time oldest_detail, Time oldest_history) {
  database
      .query(R"sql(
      DELETE FROM facts WHERE valid_to < ?1 AND written < ?1 AND (
        nature IN ('detail', 'undated') OR kind = 'port-reading' OR (valid_to < ?2 AND written < ?2)))sql",
             oldest_detail, oldest_history)
      .run();
}

}  // namespace yg
