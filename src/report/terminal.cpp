#include "report/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "report/sparkline.h"
#include "report/words.h"

namespace yg {
namespace {

constexpr size_t kCausesShown = 3;
constexpr size_t kEvidenceShown = 4;
constexpr size_t kObservationsShown = 3;
constexpr size_t kRemediesShown = 5;
constexpr size_t kTroubledJobsShown = 10;
constexpr size_t kComponentsShown = 10;
constexpr size_t kSparklineColumns = 40;

bool in_trouble(const Diagnosis& job) { return job.verdict < Verdict::kUnknown; }

Phrase verdict_phrase(Verdict verdict) {
  std::string word(name_of(verdict));
  for (char& letter : word) letter = static_cast<char>(std::toupper(letter));
  if (verdict == Verdict::kHealthy) return {word, Tone::kGood};
  return {word, verdict < Verdict::kDegraded ? Tone::kBad : Tone::kWarning};
}

Phrase faint(std::string text) { return {std::move(text), Tone::kFaint}; }

std::string describe_share(double share) { return fmt::format("{:.0f}%", share * 100); }

bool is_known(const std::optional<double>& value) { return value && std::isfinite(*value); }

std::string_view describe_basis(Basis basis) {
  switch (basis) {
    case Basis::kExporters:
      return "the exporters alone";
    case Basis::kJobLog:
      return "the job's log";
    case Basis::kRankSteps:
      return "each rank's steps";
    case Basis::kCollectiveTimings:
      return "the timings of its collectives";
    case Basis::kCollectiveDumps:
      return "Flight Recorder dumps";
    case Basis::kNone:
      break;
  }
  return {};
}

class ReportWriter {
 public:
  explicit ReportWriter(const TextStyle& style) : page_(style), zone_(style.zone) {}

  void job(const Diagnosis& diagnosis) {
    page_.blank_line();
    headline(diagnosis);
    symptom(diagnosis);
    if (diagnosis.causes.empty() && in_trouble(diagnosis)) {
      page_.blank_line();
      page_.paragraph({{"No cause found", Tone::kStrong}});
      page_.field({"DO NOT DRAIN", Tone::kWarning},
                  {{"Nothing in this data singles out a component."}});
    }
    causes(diagnosis.causes, "Cause", kCausesShown);
    observations(diagnosis.observations);
    // Remedies matter where the answer is still to be found.
    const bool answered = !diagnosis.causes.empty() || diagnosis.verdict == Verdict::kHealthy;
    const bool few = diagnosis.blind_spots.size() <= 2;
    blind_spots(diagnosis.blind_spots, answered && !few ? 0 : kRemediesShown);
  }

  void cluster(const ClusterDiagnosis& diagnosis) {
    if (diagnosis.jobs.empty()) {
      const char* const finding =
          diagnosis.components_seen > 0
              ? "No fault was seen in any component."
              : "Nor has it a reading of any component, so their health is unknown.";
      page_.paragraph({{"The data shows no job.", Tone::kStrong},
                       {diagnosis.unhealthy.empty() ? finding : ""}});
    } else if (diagnosis.jobs.size() == 1) {
      job(diagnosis.jobs.front());
    } else {
      job_table(diagnosis.jobs);
      troubled_jobs(diagnosis.jobs);
    }
    // What a job's report has explained is not told twice.
    std::vector<Cause> others = diagnosis.unhealthy;
    std::erase_if(others, [&](const Cause& cause) {
      return std::ranges::find(explained_, cause.entity) != explained_.end();
    });
    causes(others, "Unhealthy", kComponentsShown);
  }

  [[nodiscard]] const std::string& text() const { return page_.text(); }

 private:
  [[nodiscard]] std::string moment(Time time) const {
    return zone_.format(std::round(time), "%Y-%m-%d %H:%M:%S %Z");
  }

  // The date and the zone are said once.
  [[nodiscard]] std::string span(Time from, Time to) const {
    from = std::round(from);
    to = std::round(to);
    const bool one_day = zone_.format(from, "%F") == zone_.format(to, "%F");
    return fmt::format("{} to {}", zone_.format(from, "%Y-%m-%d %H:%M:%S"),
                       one_day ? zone_.format(to, "%H:%M:%S %Z") : moment(to));
  }

  [[nodiscard]] std::string when(const Diagnosis& diagnosis) const {
    const std::optional<Time> onset = diagnosis.onset;
    if (onset && diagnosis.until && *diagnosis.until > *onset) {
      return fmt::format("from {} ({})", span(*onset, *diagnosis.until),
                         describe_duration(*diagnosis.until - *onset));
    }
    if (onset) {
      const double length = diagnosis.period ? diagnosis.period->to - *onset : 0;
      const bool lasts =
          diagnosis.verdict != Verdict::kFailed && std::isfinite(length) && length >= 1;
      return "since " + moment(*onset) + (lasts ? " (" + describe_duration(length) + ")" : "");
    }
    if (diagnosis.verdict != Verdict::kDegraded) return {};
    return "from the start" + (diagnosis.until ? " until " + moment(*diagnosis.until) : "");
  }

  void headline(const Diagnosis& diagnosis) {
    std::string about = diagnosis.name;
    if (!diagnosis.user.empty()) about += (about.empty() ? "" : ", ") + diagnosis.user;
    page_.paragraph({{"Job " + diagnosis.job, Tone::kStrong},
                     {about.empty() ? "" : "(" + about + ")"},
                     verdict_phrase(diagnosis.verdict),
                     {when(diagnosis)}},
                    0, 2);
  }

  void symptom(const Diagnosis& diagnosis) {
    if (!diagnosis.summary.empty()) page_.paragraph({{diagnosis.summary}}, 2);
    if (diagnosis.phase) page_.field(faint("Phase"), {{std::string(name_of(*diagnosis.phase))}});
    if (in_trouble(diagnosis)) cost(diagnosis);
    const std::string line = draw_sparklines(diagnosis.throughput, sparkline_columns()).own;
    if (!line.empty()) page_.unbroken_field(faint("Throughput"), {line});

    std::string basis(describe_basis(diagnosis.basis));
    if (diagnosis.period && std::isfinite(diagnosis.period->length())) {
      basis += (basis.empty() ? "" : ", ") + span(diagnosis.period->from, diagnosis.period->to);
    }
    if (!basis.empty()) page_.field(faint("Judged from"), {faint(basis)});
  }

  void cost(const Diagnosis& diagnosis) {
    std::vector<Phrase> phrases;
    if (is_known(diagnosis.lost_gpu_hours)) {
      phrases.push_back({describe_count(*diagnosis.lost_gpu_hours, "GPU-hour"), Tone::kStrong});
    }
    if (is_known(diagnosis.throughput_loss)) {
      const std::string loss =
          fmt::format("{} of the throughput{}", describe_share(*diagnosis.throughput_loss),
                      diagnosis.gpus ? " of " + describe_count(*diagnosis.gpus, "GPU") : "");
      phrases.push_back({phrases.empty() ? loss : "(" + loss + ")"});
    }
    if (!phrases.empty()) page_.field(faint("Cost"), phrases);
  }

  [[nodiscard]] size_t sparkline_columns() const {
    return std::min(kSparklineColumns, page_.field_width());
  }

  // Beyond `in_full`, each has a line, so that no advice to drain goes unseen.
  void causes(const std::vector<Cause>& list, std::string_view title, size_t in_full) {
    for (size_t i = 0; i < list.size(); ++i) {
      const Cause& cause = list[i];
      const std::string heading =
          list.size() > 1 ? fmt::format("{} {}:", title, i + 1) : fmt::format("{}:", title);
      if (i <= in_full) page_.blank_line();
      page_.paragraph({{heading + " " + cause.entity, Tone::kStrong},
                       {cause.kind},
                       faint(fmt::format("(confidence {:.2f})", cause.confidence)),
                       {i >= in_full && cause.action.drain ? "DRAIN" : "", Tone::kBad}},
                      0, 2);
      if (i < in_full) explain(cause);
    }
  }

  void explain(const Cause& cause) {
    explained_.push_back(cause.entity);
    if (!cause.summary.empty()) page_.paragraph({{cause.summary}}, 2);
    page_.field(
        cause.action.drain ? Phrase{"DRAIN", Tone::kBad} : Phrase{"DO NOT DRAIN", Tone::kWarning},
        {{cause.action.advice}});
    if (!cause.action.confirm_with.empty()) {
      page_.unbroken_field(faint("Confirm with"), {cause.action.confirm_with, Tone::kStrong});
    }
    if (cause.path.size() > 1) {
      std::string path;
      for (const std::string& entity : cause.path) path += (path.empty() ? "" : " → ") + entity;
      page_.field(faint("Path"), {{path}});
    }
    evidence(cause);
  }

  void evidence(const Cause& cause) {
    bool drawn = false;
    for (size_t i = 0; i < std::min(cause.evidence.size(), kEvidenceShown); ++i) {
      const Evidence& item = cause.evidence[i];
      std::string line = item.signal;
      if (!item.entity.empty() && item.entity != cause.entity) line += " of " + item.entity;
      if (std::isfinite(item.observed)) line += " " + describe_quantity(item.observed, item.unit);
      if (std::isfinite(item.expected))
        line += ", expected " + describe_quantity(item.expected, item.unit);
      if (!item.detail.empty()) line += (line.empty() ? "" : ": ") + item.detail;
      page_.field(faint(i == 0 ? "Evidence" : ""), {{line}});
      if (drawn) continue;
      const Sparklines lines = draw_sparklines(item.trend, sparkline_columns());
      if (lines.own.empty()) continue;
      drawn = true;
      page_.unbroken_field(faint("  this one"), {lines.own, Tone::kWarning});
      if (!lines.peers.empty()) page_.unbroken_field(faint("  its peers"), {lines.peers});
    }
  }

  void observations(const std::vector<Observation>& list) {
    if (list.empty()) return;
    page_.blank_line();
    page_.paragraph({{"Also seen, explaining no loss", Tone::kStrong}});
    for (size_t i = 0; i < std::min(list.size(), kObservationsShown); ++i) {
      const Observation& item = list[i];
      page_.paragraph({{"- " + item.entity + ":"},
                       {item.summary.empty() ? item.kind : item.summary},
                       faint(item.reason.empty() ? "" : "(" + item.reason + ")")},
                      2, 2);
    }
    if (list.size() > kObservationsShown) {
      page_.paragraph(
          {faint(fmt::format("and {} more, which --json lists", list.size() - kObservationsShown))},
          2);
    }
  }

  // Beyond `with_remedy`, they share one paragraph.
  void blind_spots(const std::vector<BlindSpot>& list, size_t with_remedy) {
    if (list.empty()) return;
    page_.blank_line();
    page_.paragraph({{"Could not be seen", Tone::kStrong}});
    std::string others;
    for (size_t i = 0; i < list.size(); ++i) {
      const BlindSpot& item = list[i];
      if (i >= with_remedy) {
        others += (others.empty() ? "" : "; ") + item.summary;
        continue;
      }
      page_.paragraph({{"- " + item.summary}, faint(item.remedy.empty() ? "" : "→ " + item.remedy)},
                      2, 2);
    }
    if (others.empty()) return;
    page_.paragraph({{"- " + others}, faint("(--json says how to see each)")}, 2, 2);
  }

  void job_table(const std::vector<Diagnosis>& jobs) {
    std::vector<Page::Row> rows = {{faint("JOB"), faint("VERDICT"), faint("GPUS"), faint("LOSS"),
                                    faint("GPU-HOURS"), faint("CAUSE")}};
    for (const Diagnosis& item : jobs) {
      const bool troubled = in_trouble(item);
      rows.push_back(
          {{item.job},
           verdict_phrase(item.verdict),
           {item.gpus ? describe_number(*item.gpus) : "-"},
           {troubled && is_known(item.throughput_loss) ? describe_share(*item.throughput_loss)
                                                       : "-"},
           {troubled && is_known(item.lost_gpu_hours) ? describe_number(*item.lost_gpu_hours)
                                                      : "-"},
           {item.causes.empty() ? "-" : item.causes[0].entity + " " + item.causes[0].kind}});
    }
    page_.table(rows);
  }

  void troubled_jobs(const std::vector<Diagnosis>& jobs) {
    size_t troubled = 0;
    for (const Diagnosis& item : jobs) {
      if (in_trouble(item) && troubled++ < kTroubledJobsShown) job(item);
    }
    if (troubled <= kTroubledJobsShown) return;
    page_.blank_line();
    page_.paragraph({faint(fmt::format("{} more in trouble: name a job to see its report.",
                                       troubled - kTroubledJobsShown))});
  }

  Page page_;
  TimeZone zone_;
  std::vector<std::string> explained_;
};

}  // namespace

std::string to_text(const Diagnosis& diagnosis, const TextStyle& style) {
  ReportWriter writer(style);
  writer.job(diagnosis);
  return writer.text();
}

std::string to_text(const ClusterDiagnosis& cluster, const TextStyle& style) {
  ReportWriter writer(style);
  writer.cluster(cluster);
  return writer.text();
}

}  // namespace yg
