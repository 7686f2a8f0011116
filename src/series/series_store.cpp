#include "series/series_store.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <deque>
#include <mutex>
#include <numeric>
#include <utility>

#include "series/timelines.h"

namespace yg {

struct SeriesStore::Index {
  struct Member {
    uint32_t metric = 0;
    SeriesId series = 0;
  };
  using Numbers =
      boost::unordered_flat_map<std::string_view, uint32_t, std::hash<std::string_view>>;

  // Held to add, and by other threads to read.
  std::mutex mutex;
  std::deque<Metric> metrics;
  Numbers metric_numbers;
  std::deque<LabelSet> sets;
  Numbers set_numbers;
  size_t next_set = 0;
  // By set, in order of the metric's name.
  std::vector<std::vector<Member>> members;
  // The sets that were there at the last listing, in order.
  std::vector<const LabelSet*> order;
  SeriesId count = 0;
  Timelines timelines;

  void extend_order() {
    const auto known = std::ssize(order);
    for (size_t number = order.size(); number < sets.size(); ++number)
      order.push_back(&sets[number]);
    const auto before = [](const LabelSet* a, const LabelSet* b) { return a->text < b->text; };
    std::sort(order.begin() + known, order.end(), before);
    std::inplace_merge(order.begin(), order.begin() + known, order.end(), before);
  }
};

SeriesStore::SeriesStore() : index_(std::make_unique<Index>()) {}
SeriesStore::SeriesStore(SeriesStore&& other) noexcept = default;
SeriesStore::~SeriesStore() = default;

SeriesStore::SeriesStore(const SeriesStore& other, bool lapsed) : SeriesStore() {
  const SeriesList all = other.list(lapsed);
  for (const SeriesList::Group& group : all.groups()) {
    const LabelSet& labels = label_set(group.labels->text);
    for (const auto& [series, named] : group.entries)
      (*this)[intern(metric(named->name), labels)].copy_from(*series, timelines());
  }
}

SeriesStore& SeriesStore::operator=(SeriesStore other) noexcept {
  index_.swap(other.index_);
  std::swap(pages_, other.pages_);
  return *this;
}

const Metric& SeriesStore::metric(std::string_view name) {
  Index& index = *index_;
  if (const auto known = index.metric_numbers.find(name); known != index.metric_numbers.end())
    return index.metrics[known->second];
  const std::scoped_lock lock(index.mutex);
  Metric& added = index.metrics.emplace_back();
  added.name = name;
  added.number = static_cast<uint32_t>(index.metrics.size() - 1);
  index.metric_numbers.emplace(added.name, added.number);
  return added;
}

const LabelSet& SeriesStore::label_set(std::string_view text) {
  Index& index = *index_;
  // Each block has them in the same order.
  if (index.next_set < index.sets.size() && index.sets[index.next_set].text == text)
    return index.sets[index.next_set++];
  if (const auto known = index.set_numbers.find(text); known != index.set_numbers.end()) {
    index.next_set = known->second + 1;
    return index.sets[known->second];
  }
  const std::scoped_lock lock(index.mutex);
  const auto number = static_cast<uint32_t>(index.sets.size());
  const LabelSet& added = index.sets.emplace_back(text, number);
  index.set_numbers.emplace(added.text, number);
  index.members.emplace_back();
  return added;
}

SeriesId SeriesStore::intern(const Metric& metric, const LabelSet& labels) {
  Index& index = *index_;
  std::vector<Index::Member>& members = index.members[labels.number];
  for (const Index::Member& member : members) {
    if (member.metric == metric.number) return member.series;
  }
  const std::scoped_lock lock(index.mutex);
  const SeriesId id = index.count;
  pages_.grow_to(size_t{id} + 1);
  (*this)[id].metric_ = &index.metrics[metric.number];
  (*this)[id].labels_ = &labels;
  const auto name_of = [&](const Index::Member& member) -> const std::string& {
    return index.metrics[member.metric].name;
  };
  const bool last = members.empty() || name_of(members.back()) < metric.name;
  members.insert(last ? members.end() : std::ranges::upper_bound(members, metric.name, {}, name_of),
                 {metric.number, id});
  ++index.count;
  return id;
}

SeriesId SeriesStore::intern(std::string_view name, std::span<const Label> labels) {
  thread_local std::string text;
  text.clear();
  put_label_text(text, labels);
  return intern(metric(name.substr(0, name.find('\0'))), label_set(text));
}

SeriesId SeriesStore::find(std::string_view name, std::string_view label_text) const {
  const auto metric = index_->metric_numbers.find(name);
  const auto set = index_->set_numbers.find(label_text);
  if (metric == index_->metric_numbers.end() || set == index_->set_numbers.end())
    return kUnwantedSeries;
  const std::vector<Index::Member>& members = index_->members[set->second];
  const auto member = std::ranges::find(members, metric->second, &Index::Member::metric);
  return member == members.end() ? kUnwantedSeries : member->series;
}

void SeriesStore::append(SeriesId id, int64_t unix_millis, double value) {
  if (!std::isfinite(value)) return;
  if (unix_millis == kNoTimestamp) {
    (*this)[id].set_untimed(value);
  } else {
    (*this)[id].append(unix_millis, value);
  }
}

void SeriesStore::seal() {
  for (SeriesId id = 0; id < index_->count; ++id) {
    Series& series = (*this)[id];
    if (series.is_disordered() || series.count() > Series::kMostInChunk)
      series.close(timelines(), {});
  }
}

size_t SeriesStore::size() const {
  const std::scoped_lock lock(index_->mutex);
  return index_->count;
}

std::vector<const Metric*> SeriesStore::metrics() const {
  std::vector<const Metric*> all;
  const std::scoped_lock lock(index_->mutex);
  all.reserve(index_->metrics.size());
  for (const Metric& metric : index_->metrics) all.push_back(&metric);
  return all;
}

Timelines& SeriesStore::timelines() { return index_->timelines; }

SeriesList SeriesStore::list(bool lapsed) const {
  Index& index = *index_;
  SeriesList list;
  const std::scoped_lock lock(index.mutex);
  index.extend_order();
  for (const Metric& metric : index.metrics) list.metrics_.push_back(&metric);
  // Reserved, since the groups point into it.
  list.entries_.reserve(index.count);
  list.groups_.reserve(index.order.size());
  // In order of place, which is far quicker than in order of labels.
  std::vector<bool> listed(index.count, true);
  for (SeriesId id = 0; !lapsed && id < index.count; ++id)
    listed[id] = (*this)[id].seen().to > -kForever;
  for (const LabelSet* labels : index.order) {
    const size_t start = list.entries_.size();
    for (const Index::Member& member : index.members[labels->number]) {
      if (listed[member.series])
        list.entries_.push_back({&(*this)[member.series], list.metrics_[member.metric]});
    }
    if (list.entries_.size() > start)
      list.groups_.push_back({labels, std::span(list.entries_).subspan(start)});
  }
  return list;
}

std::vector<Series*> SeriesStore::to_tend() const {
  std::vector<Series*> all;
  const std::scoped_lock lock(index_->mutex);
  all.reserve(index_->count);
  for (const std::vector<Index::Member>& members : index_->members) {
    for (const Index::Member& member : members) all.push_back(&pages_[member.series]);
  }
  return all;
}

}  // namespace yg
