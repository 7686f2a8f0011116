#include "sim/output/exporter.h"

#include <algorithm>
#include <cmath>

namespace yg::sim {
namespace {

// A counter's total after the jumps and resets that fall in `span`.
double after_events(double total, std::span<const Disturbance> disturbances, const Interval& span,
                    double scale) {
  for (const Disturbance& each : disturbances) {
    if (!span.contains(each.course.start)) continue;
    if (each.change == Change::kJump) total += each.amount * scale;
    if (each.change == Change::kReset) total = 0;
  }
  return total;
}

}  // namespace

Exporter::Exporter(const World& world, MetricsOutput& out, const std::string& host, int port)
    : world_(world),
      out_(out),
      instance_(fmt::format("instance=\"{}{}:{}\"", host, world.cluster.domain, port)),
      random_(world.random.named(instance_)) {
  const double interval = world.site.scrape_s;
  const double offset = random_.between(0, interval);
  scrapes_ = {world.period.from + offset, interval,
              static_cast<int>((world.period.length() - offset) / interval) + 1};
  values_.resize(scrapes_.count);
  out_.begin_target(fmt::format("{}{}:{}", host, world.cluster.domain, port), scrapes_);
}

void Exporter::write_up() {
  for (int scrape = 0; scrape < scrapes_.count; ++scrape) values_[scrape] = in_gap(scrape) ? 0 : 1;
  out_.write({"up", "", values_});
}

void Exporter::write(std::span<const Metric> metrics, int component, std::string_view labels,
                     std::span<const Load> loads) {
  for (const Metric& metric : metrics) {
    if (metric.by_default || world_.setup.evidence != Evidence::kDefaults) {
      write_series(metric, component, labels, loads);
    }
  }
}

void Exporter::write_series(const Metric& metric, int component, std::string_view labels,
                            std::span<const Load> loads) {
  const bool renamed = world_.site.dcgm_46_names && !metric.renamed.empty();
  const std::string_view name = renamed ? metric.renamed : metric.name;
  const std::span<const Disturbance> disturbances =
      world_.disturbances.of(metric.sensor, component);
  // Metrics of one sensor, such as a GPU's two temperatures, share their trait.
  const double trait = random_.at(component).at(static_cast<int>(metric.sensor)).normal();
  Random noise(random_.bits());
  const double age_s = random_.at(0).between(2e4, 2e5);

  double own_total = 0;
  double* kept_total = &own_total;
  bool goes_on = false;
  if (world_.counter_totals != nullptr) {
    noise = noise.at(std::llround(world_.period.from));
    if (metric.counter) {
      const auto [entry, added] =
          world_.counter_totals->try_emplace(fmt::format("{}{{{}{}}}", name, labels, instance_), 0);
      kept_total = &entry->second;
      goes_on = !added;
    }
  }
  double& total = *kept_total;
  for (int scrape = 0; scrape < scrapes_.count; ++scrape) {
    const Interval span = scrapes_.span(scrape);
    double value = metric.sound == nullptr ? 0 : metric.sound({world_, loads[scrape], trait});
    const bool opens = scrape == 0 && !goes_on;
    if (opens && metric.counter) total = value * metric.scale * age_s;
    for (const Disturbance& each : disturbances) {
      value = each.applied_to(
          value, metric.counter ? each.course.mean_level(span) : each.course.level(span.to));
    }
    if (metric.noise > 0) value *= noise.jitter(metric.noise);
    value = std::clamp(value * metric.scale, 0.0, metric.most);
    if (metric.counter) {
      total = after_events(total + value * scrapes_.interval_s, disturbances,
                           {opens ? -kForever : span.from, span.to}, metric.scale);
      value = std::min(total, metric.saturation);
    }
    const bool absent = in_gap(scrape) || (metric.omit_zero && renamed && value == 0);
    values_[scrape] = absent ? std::nan("") : value;
  }
  out_.write({name, labels, values_, metric.decimals});
}

void Exporter::write_total(std::string_view name, std::string_view labels,
                           std::span<const double> increases, int decimals) {
  constexpr double kEarlierScrapes = 2000;
  const double unit = std::pow(10.0, -decimals);
  // Whole units, so that a cumulative bucket never grows by less than the one below it.
  const auto whole = [&](double amount) { return std::round(amount / unit) * unit; };
  double total = whole(increases.front()) * kEarlierScrapes;
  for (int scrape = 0; scrape < scrapes_.count; ++scrape) {
    total += whole(increases[scrape]);
    values_[scrape] = total;
  }
  out_.write({name, labels, values_, decimals});
}

bool Exporter::in_gap(int scrape) const {
  return std::ranges::any_of(
      gaps_, [&](const Interval& gap) { return gap.contains(scrapes_.time(scrape)); });
}

std::vector<Interval> gaps_of(const World& world, Silence::Of of, int component) {
  std::vector<Interval> gaps;
  for (const Silence& silence : world.silences) {
    if (silence.of == of && silence.component == component) gaps.push_back(silence.during);
  }
  return gaps;
}

void write_exporters(const World& world, const Timeline& timeline, MetricsOutput& out) {
  for (int host = 0; host < world.cluster.host_count(); ++host) {
    write_dcgm_exporter(world, timeline, host, out);
    write_node_exporter(world, timeline, host, out);
    if (world.site.chassis_metrics) write_ipmi_exporter(world, host, out);
  }
  write_store_exporters(world, timeline, out);
  if (world.setup.fabric == Fabric::kInfiniBand) write_infiniband_exporter(world, timeline, out);
}

}  // namespace yg::sim
