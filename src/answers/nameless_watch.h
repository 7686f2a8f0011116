#pragma once

#include <span>

#include "model/file_report.h"
#include "model/sink.h"

namespace yg {

// Passes everything on, and notes a job's own records that do not say whose they are.
class NamelessWatch final : public Sink {
 public:
  explicit NamelessWatch(Sink& target) : target_(target) {}

  // `files` are those that were read through it: one, or the members of an archive.
  void warn_in(std::span<FileReport> files) const {
    if (!saw_nameless_ || files.empty()) return;
    files.front().warnings.push_back(
        std::string(files.size() > 1 ? "records in this archive" : "its records") +
        " name no job, and may be taken for the wrong one; give --job, or job= in the API");
  }

  SeriesId series(std::string_view name, std::span<const Label> labels) override {
    return target_.series(name, labels);
  }
  void sample(SeriesId series, int64_t unix_millis, double value) override {
    target_.sample(series, unix_millis, value);
  }
  bool recall(Spelling spelling, int64_t unix_millis, double value) override {
    return target_.recall(spelling, unix_millis, value);
  }
  void remember(Spelling spelling, SeriesId series) override { target_.remember(spelling, series); }
  void add(const JobRecord& job) override { target_.add(job); }
  void add(const HostEvent& event) override { target_.add(event); }
  void add(const Cable& cable) override { target_.add(cable); }
  void add(const ClusterFact& fact) override { target_.add(fact); }
  void add(const NodeTopology& topology) override { target_.add(topology); }
  void add(const StepRecord& step) override { watch(step); }
  void add(const JobEvent& event) override { watch(event); }
  void add(const CollectiveDump& dump) override { watch(dump); }
  void add(const CollectiveFact& fact) override {
    // A benchmark belongs to no job.
    std::holds_alternative<BandwidthTest>(fact.what) ? target_.add(fact) : watch(fact);
  }

 private:
  void watch(const auto& record) {
    saw_nameless_ = saw_nameless_ || record.job.empty();
    target_.add(record);
  }

  Sink& target_;
  bool saw_nameless_ = false;
};

}  // namespace yg
