#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "model/sink.h"
#include "series/series.h"
#include "series/series_pages.h"

namespace yg {

// The series of a store at one time, in an order that depends only on their labels and names.
class SeriesList {
 public:
  struct Entry {
    const Series* series = nullptr;
    const Metric* metric = nullptr;
  };
  // Those that share their labels, as all of one GPU's do.
  struct Group {
    const LabelSet* labels = nullptr;
    std::span<const Entry> entries;
  };

  SeriesList() = default;
  SeriesList(SeriesList&&) = default;
  SeriesList& operator=(SeriesList&&) = default;

  [[nodiscard]] std::span<const Entry> all() const { return entries_; }
  [[nodiscard]] std::span<const Group> groups() const { return groups_; }
  // By number.
  [[nodiscard]] std::span<const Metric* const> metrics() const { return metrics_; }

 private:
  friend class SeriesStore;
  std::vector<Entry> entries_;
  std::vector<Group> groups_;
  std::vector<const Metric*> metrics_;
};

// Series by name and labels. None ever moves or goes. One thread at a time may add series; any may
// list and read them meanwhile.
class SeriesStore {
 public:
  SeriesStore();
  // `lapsed` is as for `list`.
  SeriesStore(const SeriesStore& other, bool lapsed = true);
  SeriesStore(SeriesStore&& other) noexcept;
  SeriesStore& operator=(SeriesStore other) noexcept;
  ~SeriesStore();

  SeriesId intern(std::string_view name, std::span<const Label> labels);
  SeriesId intern(const Metric& metric, const LabelSet& labels);
  const Metric& metric(std::string_view name);
  // `text` as LabelSet has it.
  const LabelSet& label_set(std::string_view text);
  // kUnwantedSeries where there is none.
  [[nodiscard]] SeriesId find(std::string_view name, std::string_view label_text) const;

  // For the thread that adds series.
  Series& operator[](SeriesId id) { return pages_[id]; }
  const Series& operator[](SeriesId id) const { return pages_[id]; }
  // Drops what is not finite.
  void append(SeriesId id, int64_t unix_millis, double value);
  // Makes long or disordered series quick to read.
  void seal();

  [[nodiscard]] size_t size() const;
  [[nodiscard]] std::vector<const Metric*> metrics() const;
  // Without `lapsed`, those that have no timed sample are left out.
  [[nodiscard]] SeriesList list(bool lapsed = true) const;
  // In no set order, but those that share their labels together.
  [[nodiscard]] std::vector<Series*> to_tend() const;
  [[nodiscard]] Timelines& timelines();

 private:
  struct Index;

  std::unique_ptr<Index> index_;
  SeriesPages pages_;
};

}  // namespace yg
