#include "formats/fabric/lldp.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "formats/fabric/host_output.h"
#include "formats/text/host_documents.h"
#include "formats/text/host_names.h"
#include "formats/text/json.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"

namespace yg {
namespace {

struct LldpNeighbour {
  std::string host;
  std::string interface;
  std::string system;
  std::string chassis_id;
  std::string port_id_type;
  std::string port_id;
  std::string port_description;
};

// Switches that were never named share their system's name, and are known by their address.
std::string switch_name_of(const LldpNeighbour& neighbour) {
  constexpr auto kDefaults = std::to_array<std::string_view>({"", "cumulus", "sonic", "switch"});
  const std::string key = text::host_key(neighbour.system);
  if (std::ranges::count(kDefaults, key) > 0) return text::printable(neighbour.chassis_id);
  return text::printable(neighbour.system.substr(0, key.size()));
}

CableEnd switch_end_of(const LldpNeighbour& neighbour) {
  CableEnd end{.name = switch_name_of(neighbour)};
  // A description is often free text, so it names the port only where the id is an address.
  const bool described = neighbour.port_id_type == "mac" && !neighbour.port_description.empty();
  const std::string_view name = described ? neighbour.port_description : neighbour.port_id;
  std::string_view rest = name;
  const std::string kind = text::lower(text::take_while(rest, text::is_letter));
  const auto number = text::to_integer(rest);
  if (number >= 0 && (kind.empty() || kind == "swp" || kind == "ethernet")) {
    end.port = *number;
  } else {
    end.port_name = text::printable(name);
  }
  return end;
}

void report_neighbours(const std::vector<LldpNeighbour>& neighbours, ReadContext& context) {
  std::set<std::string> switches;
  std::set<std::pair<std::string, std::string>> nics;
  size_t incomplete = 0;
  for (const LldpNeighbour& neighbour : neighbours) {
    const CableEnd port = switch_end_of(neighbour);
    if (port.name.empty() || neighbour.port_id.empty() || neighbour.interface.empty()) {
      ++incomplete;
      continue;
    }
    switches.insert(port.name);
    nics.emplace(text::host_key(neighbour.host), neighbour.interface);
    const CableEnd nic{.kind = CableEnd::Kind::kNic,
                       .name = neighbour.host,
                       .device = text::printable(neighbour.interface)};
    context.sink().add(Cable{port, nic});
  }
  context.counts().switches = switches.size();
  context.counts().nics = nics.size();
  if (incomplete > 0) {
    context.warn(std::to_string(incomplete) +
                 " neighbours name no switch or port, and are left out");
  } else if (neighbours.empty()) {
    context.warn("it lists no neighbour; is LLDP turned on at the switch?");
  }
}

void read_plain_lldp_field(std::string_view line, LldpNeighbour& neighbour) {
  const std::string_view key = text::before(line, ":");
  std::string_view value = text::trim(text::after(line, ":"));
  if (key == "SysName") neighbour.system = value;
  if (key == "PortDescr") neighbour.port_description = value;
  if (key != "ChassisID" && key != "PortID") return;
  const std::string_view type = text::take_word(value);
  if (key == "PortID") neighbour.port_id_type = type;
  (key == "PortID" ? neighbour.port_id : neighbour.chassis_id) = text::trim(value);
}

// lldp.eth0.chassis.name=leaf-1
void read_keyed_lldp_field(std::string_view line, LldpNeighbour& neighbour) {
  constexpr auto kIdTypes = std::to_array<std::string_view>({"mac", "ifname", "local", "ifalias"});
  const std::string_view key = text::before(line, "=");
  const std::string_view value = text::after(line, "=");
  const std::string_view of_chassis = text::after(key, ".chassis.");
  const std::string_view of_port = text::after(key, ".port.");
  if (of_chassis == "name") neighbour.system = value;
  if (of_port == "descr") neighbour.port_description = value;
  if (std::ranges::count(kIdTypes, of_chassis) > 0) neighbour.chassis_id = value;
  if (std::ranges::count(kIdTypes, of_port) > 0) {
    neighbour.port_id_type = of_port;
    neighbour.port_id = value;
  }
}

// The interface, if this is the first line about a neighbour.
std::string_view lldp_interface_in(std::string_view line) {
  if (text::take(line, "Interface:") && text::contains(line, "via:")) {
    return text::trim(text::before(line, ","));
  }
  return text::take(line, "lldp.") && text::contains(line, ".via=") ? text::before(line, ".via=")
                                                                    : std::string_view();
}

// json0 wraps every value in a list, and every text in an object.
const text::Json& first_lldp_item(const text::Json& value) {
  return value.items().empty() ? value : value.items().front();
}

std::string lldp_text(const text::Json& value) {
  const text::Json& item = first_lldp_item(value);
  return std::string(item.is_object() ? item["value"].text() : item.text());
}

LldpNeighbour neighbour_in(const text::Json& entry, std::string_view interface) {
  LldpNeighbour neighbour{.interface = std::string(interface)};
  const text::Json* chassis = &first_lldp_item(entry["chassis"]);
  neighbour.system = lldp_text((*chassis)["name"]);
  if ((*chassis)["id"].is_null() && !chassis->members().empty()) {
    chassis = &chassis->members().front();
    neighbour.system = chassis->key();
  }
  neighbour.chassis_id = lldp_text((*chassis)["id"]);
  const text::Json& port = first_lldp_item(entry["port"]);
  neighbour.port_id_type = first_lldp_item(port["id"])["type"].text();
  neighbour.port_id = lldp_text(port["id"]);
  neighbour.port_description = lldp_text(port["descr"]);
  return neighbour;
}

}  // namespace

int sniff_lldp(const Head& head) {
  const bool fits = any_early_line(head, [](std::string_view line) {
    return line == "LLDP neighbors:" || !lldp_interface_in(line).empty();
  });
  return fits ? score::kCertain : score::kNo;
}

void read_lldp(ByteStream& stream, ReadContext& context) {
  std::vector<LldpNeighbour> neighbours;
  std::map<std::string, size_t> current;
  LineReader lines(stream, context);
  each_host_line(lines, context.path(), [&](const std::string& host, std::string_view line) {
    if (const auto interface = lldp_interface_in(line); !interface.empty()) {
      current[host] = neighbours.size();
      neighbours.push_back({host, std::string(interface)});
    } else if (const auto place = current.find(host); place != current.end()) {
      const auto read = line.starts_with("lldp.") ? read_keyed_lldp_field : read_plain_lldp_field;
      read(line, neighbours[place->second]);
    }
  });
  report_neighbours(neighbours, context);
}

int sniff_lldp_json(const Head& head) {
  constexpr size_t kReach = 4096;
  const std::string_view start = head.bytes.substr(0, kReach);
  const std::string_view before_key = text::before(start, "\"lldp\"");
  // It is the first key.
  const bool fits = before_key.size() < start.size() && text::opens_document(head, "{") &&
                    text::contains(before_key, "{") &&
                    !text::contains(text::after(before_key, "{"), "\"");
  return fits ? score::kCertain : score::kNo;
}

void read_lldp_json(ByteStream& stream, ReadContext& context) {
  std::vector<LldpNeighbour> neighbours;
  const auto read = [&](std::string_view speaker, std::string json) {
    const text::JsonDocument document(std::move(json));
    const std::string host =
        speaker.empty() ? host_of_output(context.path()) : std::string(speaker);
    const auto add = [&](const text::Json& entry, std::string_view interface) {
      neighbours.emplace_back(neighbour_in(entry, interface)).host = host;
    };
    for (const text::Json& root : document.roots()) {
      for (const text::Json& item : first_lldp_item(root["lldp"])["interface"].items()) {
        if (!item["chassis"].is_null()) {
          add(item, item["name"].text());
          continue;
        }
        for (const auto& entry : item.members()) add(entry, entry.key());
      }
    }
  };
  text::each_host_document(stream, context, text::JsonDocument::kMaxBytes, read);
  report_neighbours(neighbours, context);
}

}  // namespace yg
