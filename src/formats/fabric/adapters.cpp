#include "formats/fabric/adapters.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "formats/fabric/host_output.h"
#include "formats/text/gathered_output.h"
#include "formats/text/host_names.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

struct AdapterPort {
  CableEnd end;
  std::optional<bool> down;
  std::optional<double> gigabits;
};

// "Active" and "4: ACTIVE". A port that no subnet manager has brought up carries nothing either.
bool is_down_state(std::string_view state) { return !text::contains(text::lower(state), "active"); }

void report_port(const AdapterPort& port, Sink& sink) {
  const auto report = [&](std::string_view quantity, double value) {
    sink.add(ClusterFact{PortReading{port.end, std::string(quantity), value}});
  };
  if (port.down) report(PortReading::kDown, *port.down ? 1 : 0);
  if (port.gigabits) report(PortReading::kGigabits, *port.gigabits);
}

// The device in "CA 'mlx5_0'", "CA: 'mlx5_0'" or "Infiniband device 'mlx5_0' port 1 status:".
std::string_view adapter_in_heading(std::string_view line) {
  const bool fits = text::take(line, "CA '") || text::take(line, "CA: '") ||
                    text::take(line, "Infiniband device '");
  return fits && text::contains(line, "'") ? text::before(line, "'") : std::string_view();
}

void read_adapter_field(std::string_view line, AdapterPort& port) {
  const std::string key = text::lower(text::before(line, ":"));
  std::string_view value = text::trim(text::after(line, ":"));
  const bool hex = text::take(value, "0x");
  if (key == "state") port.down = is_down_state(value);
  if (key == "rate") port.gigabits = text::take_number(value);
  if (key == "base lid") port.end.lid = text::to_integer(value, hex ? 16 : 10).value_or(0);
  if (key == "node guid") port.end.guid = text::to_integer<uint64_t>(value, 16).value_or(0);
  if (key == "port guid") port.end.port_guid = text::to_integer<uint64_t>(value, 16).value_or(0);
}

struct AdapterLink {
  std::string_view device;
  std::string_view interface;
};

// "mlx5_0 port 1 ==> ens1np0 (Up)", the same at the ends of a line of `ibdev2netdev -v`, and
// "link mlx5_0/1 state ACTIVE physical_state LINK_UP netdev ens1np0".
std::optional<AdapterLink> parse_adapter_link(std::string_view line) {
  if (!text::contains(line, "==>") && !line.starts_with("link")) return std::nullopt;
  const auto words = text::words(line);
  const auto word_after = [&](std::string_view mark) {
    const auto at = std::ranges::find(words, mark);
    return words.end() - at < 2 ? std::string_view() : at[1];
  };
  if (words.front() == "link" && !word_after("physical_state").empty()) {
    return AdapterLink{text::before(words[1], "/"), word_after("netdev")};
  }
  if (word_after("==>").empty() || !text::all_digits(word_after("port")) || !line.ends_with(')')) {
    return std::nullopt;
  }
  const bool starts_with_address = text::contains(words.front(), ":");
  return AdapterLink{words[starts_with_address ? 1 : 0], word_after("==>")};
}

class AdapterCensus {
 public:
  void add(std::string_view host, std::string_view device) {
    hosts_.insert(text::host_key(host));
    nics_.emplace(text::host_key(host), device);
  }
  void report(FileCounts& counts) const {
    counts.nics = nics_.size();
    // One host is the path's word, and not the file's.
    if (hosts_.size() > 1) counts.hosts = hosts_.size();
  }

 private:
  std::set<std::string> hosts_;
  std::set<std::pair<std::string, std::string>> nics_;
};

// What follows "infiniband/" in a path such as "infiniband/mlx5_0/ports/1/state".
std::vector<std::string_view> sysfs_parts(std::string_view path) {
  constexpr std::string_view kClass = "infiniband/";
  const size_t at = path.rfind(kClass);
  if (at == path.npos) return {};
  return text::split(path.substr(at + kClass.size()), "/");
}

}  // namespace

int sniff_ibstat(const Head& head) {
  const bool fits =
      any_early_line(head, [](auto line) { return !adapter_in_heading(line).empty(); });
  return fits ? score::kCertain : score::kNo;
}

void read_ibstat(ByteStream& stream, ReadContext& context) {
  std::map<std::string, AdapterPort> current;
  std::map<std::pair<std::string, std::string>, uint64_t> guids;
  bool merged = false;
  // Of several looks at one port, the last holds.
  std::map<std::tuple<std::string, std::string, int, uint64_t>, AdapterPort> latest;
  const auto keep = [&](const AdapterPort& port) {
    if (port.down || port.gigabits)
      latest[{port.end.name, port.end.device, port.end.port, port.end.guid}] = port;
  };
  AdapterCensus census;
  LineReader lines(stream, context);
  each_host_line(lines, context.path(), [&](const std::string& host, std::string_view line) {
    AdapterPort& port = current[host];
    if (const auto device = adapter_in_heading(line); !device.empty()) {
      keep(port);
      port = {{.kind = CableEnd::Kind::kNic, .name = host, .device = text::printable(device)}};
      std::string_view number = text::after(line, "' port ");
      port.end.port = text::take_integer(number).value_or(1);
      census.add(host, device);
    } else if (line.starts_with("ibpanic:")) {
      lines.warn("ibstat gave up here, so later adapters are missing: " + text::excerpt(line, 120));
    } else if (port.end.device.empty() || (lines.cut_off() && text::contains(line, "ate:"))) {
      return;
    } else if (line.starts_with("Port ") && line.ends_with(':')) {
      keep(port);
      port = {port.end};
      port.end.port = text::to_integer(text::before(text::after(line, " "), ":")).value_or(1);
    } else {
      read_adapter_field(line, port);
      if (port.end.guid == 0 || merged) return;
      const auto first = guids.try_emplace({host, port.end.device}, port.end.guid).first;
      merged = first->second != port.end.guid;
      if (merged) lines.warn(text::describe_merged_hosts(text::excerpt(port.end.device), "GUID"));
    }
  });
  for (const auto& [host, port] : current) keep(port);
  for (const auto& [key, port] : latest) report_port(port, context.sink());
  census.report(context.counts());
}

int sniff_adapter_names(const Head& head) {
  const bool fits =
      any_early_line(head, [](auto line) { return parse_adapter_link(line).has_value(); });
  return fits ? score::kLikely : score::kNo;
}

void read_adapter_names(ByteStream& stream, ReadContext& context) {
  AdapterCensus census;
  LineReader lines(stream, context);
  each_host_line(lines, context.path(), [&](const std::string& host, std::string_view line) {
    const auto link = parse_adapter_link(line);
    if (!link) return;
    census.add(host, link->device);
    context.sink().add(ClusterFact{InventoryEntry{.host = host,
                                                  .nic = text::printable(link->device),
                                                  .interface = text::printable(link->interface)}});
  });
  census.report(context.counts());
}

int sniff_infiniband_sysfs(const Head& head) {
  const auto parts = sysfs_parts(head.path);
  const bool of_port = parts.size() >= 4 && parts[1] == "ports";
  const bool of_device = parts.size() == 2 && std::ranges::any_of(parts[0], text::is_digit) &&
                         !text::contains(parts[1], ".");
  return head.lines.size() <= 1 && (of_port || of_device) ? score::kWeak + 1 : score::kNo;
}

void read_infiniband_sysfs(ByteStream& stream, ReadContext& context) {
  static const std::map<std::string_view, std::string_view> kCounters = {
      {"symbol_error", "SymbolErrorCounter"},
      {"link_error_recovery", "LinkErrorRecoveryCounter"},
      {"link_downed", "LinkDownedCounter"},
      {"port_rcv_errors", "PortRcvErrors"},
      {"local_link_integrity_errors", "LocalLinkIntegrityErrors"},
      {"port_xmit_discards", "PortXmitDiscards"},
      {"rate", PortReading::kGigabits},
      {"state", PortReading::kDown}};
  const auto parts = sysfs_parts(context.path());
  context.counts().nics = 1;
  if (parts.size() < 4) return;
  const auto counter = kCounters.find(parts.back());
  LineReader lines(stream, context);
  std::string_view line;
  if (counter == kCounters.end() || !lines.next_clean(line)) return;
  // Devices with no counters say "N/A (no PMA)".
  const auto value = text::take_number(line);
  if (!value) return;

  std::string_view above = context.path();
  above = above.substr(0, above.rfind("infiniband/"));
  for (const std::string_view ending : {"/", "class", "/", "sys", "/"}) {
    if (above.ends_with(ending)) above.remove_suffix(ending.size());
  }
  const CableEnd port{.kind = CableEnd::Kind::kNic,
                      .name = host_of_output(above),
                      .device = text::printable(parts[0]),
                      .port = text::to_integer(parts[2]).value_or(1)};
  const double down = is_down_state(line) ? 1 : 0;
  context.sink().add(ClusterFact{PortReading{
      port, std::string(counter->second), counter->second == PortReading::kDown ? down : *value}});
}

}  // namespace yg
