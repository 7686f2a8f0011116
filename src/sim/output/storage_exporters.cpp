// The servers of a shared store other than NFS, whose latency comes from its clients.

#include <cmath>

#include "sim/output/exporter.h"

namespace yg::sim {
namespace {

// The reads between two scrapes.
struct Reads {
  double count = 0;
  double median_s = 0;

  // Latencies are log-logistic: the 99th percentile is 4.6 times the median, and the mean 1.21.
  [[nodiscard]] double within(double seconds) const {
    return count / (1 + std::pow(median_s / seconds, 3));
  }
  [[nodiscard]] double total_s() const { return count * median_s * 1.21; }
};

// Others read too, so a store is never idle. `per_host` is in requests each second.
std::vector<Reads> reads_of(const World& world, const Timeline& timeline, const Scrapes& scrapes,
                            int component, double per_host, double sound_s) {
  const std::vector<Load> loads =
      load_of_gpu(world, timeline, world.cluster.gpu_of_rank(0), scrapes);
  const int readers = world.job.local_data ? 0 : world.job.hosts();
  Random random = world.random.named("reads").at(component);
  const double own_s = sound_s * random.jitter(0.07);
  std::vector<Reads> reads;
  for (int scrape = 0; scrape < scrapes.count; ++scrape) {
    double median_s = own_s * random.jitter(0.06);
    for (const Disturbance& each : world.disturbances.of(Sensor::kStoreLatency, component)) {
      median_s = each.applied_to(median_s, each.course.mean_level(scrapes.span(scrape)));
    }
    const double rate = per_host * (2 + readers * loads[scrape].input) * random.jitter(0.03);
    reads.push_back({rate * scrapes.interval_s, median_s});
  }
  return reads;
}

template <typename Part>
std::vector<double> part_of(const std::vector<Reads>& reads, Part part) {
  std::vector<double> parts;
  parts.reserve(reads.size());
  for (const Reads& each : reads) parts.push_back(part(each));
  return parts;
}

double read_count(const Reads& reads) { return reads.count; }

// Its buckets are not cumulative: each counts the requests above half of its `size`.
void write_lustre(const World& world, const Timeline& timeline, MetricsOutput& out) {
  constexpr int kLargestSize = 1024;
  for (int target = 0; target < kLustreTargets; ++target) {
    Exporter exporter(world, out, fmt::format("oss{}", 1 + target / 4), 32221);
    const auto reads = reads_of(world, timeline, exporter.scrapes(), target, 60, 0.003);
    const std::string labels =
        fmt::format(R"(component="ost",operation="read",target="{}",)", lustre_target(target));
    exporter.write_total("lustre_read_samples_total", labels, part_of(reads, read_count));
    for (int size = 1; size <= kLargestSize; size *= 2) {
      const auto in_bucket = [&](const Reads& each) {
        return (size == kLargestSize ? each.count : each.within(size / 1e3)) -
               (size == 1 ? 0 : each.within(size / 2e3));
      };
      exporter.write_total("lustre_io_time_milliseconds_total",
                           fmt::format(R"({}size="{}",)", labels, size), part_of(reads, in_bucket));
    }
  }
}

void write_object_store(const World& world, const Timeline& timeline, MetricsOutput& out) {
  const bool minio = world.site.data_store == DataStore::kMinio;
  Exporter exporter(world, out, "s3-1", minio ? 9000 : 9926);
  const auto reads = reads_of(world, timeline, exporter.scrapes(), 0, 30, 0.018);
  if (!minio) {
    constexpr std::string_view kLabels = R"(instance_id="a",)";
    exporter.write_total("ceph_rgw_op_get_obj_lat_count", kLabels, part_of(reads, read_count));
    exporter.write_total("ceph_rgw_op_get_obj_lat_sum", kLabels,
                         part_of(reads, [](const Reads& each) { return each.total_s(); }), 3);
    return;
  }
  for (const double bound : {0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, kForever}) {
    exporter.write_total("minio_bucket_requests_ttfb_seconds_distribution",
                         fmt::format(R"(api="getobject",bucket="{}",le="{}",)", kDatasetBucket,
                                     std::isinf(bound) ? "+Inf" : fmt::format("{:.3f}", bound)),
                         part_of(reads, [&](const Reads& each) { return each.within(bound); }));
  }
}

}  // namespace

void write_store_exporters(const World& world, const Timeline& timeline, MetricsOutput& out) {
  const DataStore store = world.site.data_store;
  if (world.setup.evidence == Evidence::kDefaults || store == DataStore::kNfs) return;
  if (store == DataStore::kLustre) {
    write_lustre(world, timeline, out);
  } else {
    write_object_store(world, timeline, out);
  }
}

}  // namespace yg::sim
