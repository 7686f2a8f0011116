#include <array>
#include <utility>

#include "catalog/catalog.h"
#include "catalog/toml_entry.h"

namespace yg {
namespace {

constexpr std::array<std::string_view, kLabelRoleCount> kLabelRoleNames = {
    "host",   "device", "index", "uuid",      "pci",      "guid",   "switch", "port",
    "source", "mount",  "pod",   "namespace", "instance", "target", "job"};
constexpr std::array<std::string_view, 4> kCombineNames = {"max", "min", "sum", "mean"};
constexpr std::array<std::string_view, 6> kFamilyNames = {"gpu",        "host",    "link",
                                                          "congestion", "storage", "job"};
constexpr std::array<std::string_view, 4> kPhaseNames = {name_of(kPhases[0]), name_of(kPhases[1]),
                                                         name_of(kPhases[2]), name_of(kPhases[3])};

// Leaves `into` alone where the key is absent.
template <typename Enum>
void read_choices(TomlEntry& entry, std::string_view key, std::span<const std::string_view> names,
                  std::vector<Enum>& into) {
  std::vector<std::string> words;
  entry.read(key, words);
  if (!words.empty()) into.clear();
  for (const std::string& word : words) {
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) {
      std::string choices;
      for (const auto name : names)
        choices += fmt::format("{}{}", choices.empty() ? "" : ", ", name);
      entry.fail(key, fmt::format("'{}' is not one of {}", word, choices));
    }
    into.push_back(static_cast<Enum>(found - names.begin()));
  }
}

template <typename Enum>
std::optional<Enum> read_choice(TomlEntry& entry, std::string_view key,
                                std::span<const std::string_view> names) {
  std::vector<Enum> chosen;
  read_choices(entry, key, names, chosen);
  if (chosen.size() > 1) entry.fail(key, fmt::format("'{}' takes one value", key));
  return chosen.empty() ? std::nullopt : std::optional(chosen.front());
}

EntityKind read_entity_kind(TomlEntry& entry) {
  const std::string word = entry.required("entity");
  const auto kind = parse_entity_kind(word);
  if (!kind) entry.fail("entity", fmt::format("'{}' is not a kind of entity", word));
  return *kind;
}

void read_strength(TomlEntry& entry, double& strength) {
  entry.read("strength", strength);
  if (!(strength >= 0 && strength <= 1)) entry.fail("strength", "'strength' must be from 0 to 1");
}

void read_filters(TomlEntry& entry, std::string_view key, bool exclude, MetricRule& rule) {
  auto table = entry.table(key);
  if (!table) return;
  for (const std::string& label : table->keys()) {
    table->read(label, rule.filters.emplace_back(MetricRule::Filter{label, {}, exclude}).values);
  }
}

// The library limits nested values, but recurses without end on the parts of a dotted key.
void check_key_depth(const CatalogFile& file) {
  constexpr int kMaxDots = 1000;
  int line = 1;
  int dots = 0;
  for (const char c : file.text) {
    if (c == '.' && ++dots > kMaxDots) {
      throw InputError(
          fmt::format("{}:{}: the line has over {} dots; split it", file.path, line, kMaxDots));
    }
    if (c != '\n') continue;
    ++line;
    dots = 0;
  }
}

}  // namespace

// Reads every file's definitions before any file's uses, so that their order does not matter.
class CatalogParser {
 public:
  explicit CatalogParser(Catalog& catalog) : catalog_(catalog) {}

  void parse(std::span<const CatalogFile> files) {
    std::vector<toml::table> documents;
    std::vector<TomlEntry> roots;
    documents.reserve(files.size());
    for (const CatalogFile& file : files) {
      check_key_depth(file);
      try {
        documents.push_back(toml::parse(file.text));
      } catch (const toml::parse_error& error) {
        throw InputError(
            fmt::format("{}:{}: {}", file.path, error.source().begin.line, error.description()));
      }
      roots.emplace_back(file.path, documents.back());
    }
    for (TomlEntry& root : roots) {
      for (const std::string& name : names_in(root, "signal")) declare_signal(name);
      for (const std::string& name : names_in(root, "fault")) catalog_.faults_[name].name = name;
    }
    for (TomlEntry& root : roots) {
      each_named(root, "signal", &CatalogParser::parse_signal);
      each_named(root, "fault", &CatalogParser::parse_fault);
      each_named(root, "requirement", &CatalogParser::parse_requirement);
      each_listed(root, "exporter", &CatalogParser::parse_exporter);
      each_listed(root, "check", &CatalogParser::parse_check);
      each_listed(root, "event", &CatalogParser::parse_event);
      each_listed(root, "gpu", &CatalogParser::parse_gpu_model);
      root.reject_other_keys();
    }
  }

 private:
  static std::vector<std::string> names_in(TomlEntry& root, std::string_view section) {
    const auto table = root.table(section);
    return table ? table->keys() : std::vector<std::string>();
  }

  void declare_signal(const std::string& name) {
    const auto id = static_cast<SignalId>(catalog_.signals_.size());
    if (catalog_.signal_ids_.try_emplace(name, id).second)
      catalog_.signals_.push_back({.name = name, .id = id});
  }

  void each_named(TomlEntry& root, std::string_view section,
                  void (CatalogParser::*parse_entry)(const std::string&, TomlEntry&)) {
    auto table = root.table(section);
    if (!table) return;
    for (const std::string& name : table->keys()) {
      TomlEntry entry = *table->table(name);
      (this->*parse_entry)(name, entry);
      entry.reject_other_keys();
    }
  }

  void each_listed(TomlEntry& root, std::string_view section,
                   void (CatalogParser::*parse_entry)(TomlEntry&)) {
    for (TomlEntry& entry : root.tables(section)) {
      (this->*parse_entry)(entry);
      entry.reject_other_keys();
    }
  }

  void require_signal(TomlEntry& entry, std::string_view key, const std::string& name) const {
    if (name.empty() || catalog_.signal_ids_.contains(name)) return;
    entry.fail(key, fmt::format("no signal is named '{0}': define it as [signal.{0}]", name));
  }
  void read_signal(TomlEntry& entry, std::string_view key, std::string& into) const {
    entry.read(key, into);
    require_signal(entry, key, into);
  }
  void read_fault(TomlEntry& entry, std::string_view key, std::string& into) const {
    entry.read(key, into);
    if (into.empty() || catalog_.faults_.contains(into)) return;
    entry.fail(key, fmt::format("no fault is named '{0}': define it as [fault.{0}]", into));
  }

  void parse_signal(const std::string& name, TomlEntry& entry) {
    Signal& signal = catalog_.signals_[catalog_.signal_ids_.at(name)];
    entry.read("title", signal.title);
    if (signal.title.empty()) signal.title = name;
    entry.read("unit", signal.unit);
    signal.combine =
        read_choice<Signal::Combine>(entry, "combine", kCombineNames).value_or(signal.combine);
    read_signal(entry, "numerator", signal.numerator);
    read_signal(entry, "denominator", signal.denominator);
    if (!signal.numerator.empty()) signal.numerator_id = catalog_.signal(signal.numerator).id;
    if (!signal.denominator.empty()) signal.denominator_id = catalog_.signal(signal.denominator).id;
    if (signal.numerator.empty() != signal.denominator.empty()) {
      entry.fail("numerator", "'numerator' and 'denominator' go together");
    }
    if (is_made_of(signal, signal.id))
      entry.fail("numerator", fmt::format("the signal '{}' is a ratio of itself", name));
    entry.read("scale", signal.scale);
  }

  // It ends, since each ratio is checked as it is made.
  [[nodiscard]] bool is_made_of(const Signal& whole, SignalId part) const {
    const auto leads_to_it = [&](SignalId one) {
      return one == part || is_made_of(catalog_.signals_[one], part);
    };
    return whole.is_ratio() &&
           (leads_to_it(whole.numerator_id) || leads_to_it(whole.denominator_id));
  }

  void parse_fault(const std::string& name, TomlEntry& entry) {
    Fault& fault = catalog_.faults_[name];
    fault.family = read_choice<Fault::Family>(entry, "family", kFamilyNames).value_or(fault.family);
    read_choices(entry, "phases", kPhaseNames, fault.phases);
    entry.read("drain", fault.drain);
    entry.read("stops", fault.stops);
    entry.read("fallback", fault.fallback);
    read_fault(entry, "widespread", fault.widespread);
    entry.read("advice", fault.advice);
    entry.read("confirm_with", fault.confirm_with);
    entry.read("confirm_at_switch", fault.confirm_at_switch);
  }

  void parse_requirement(const std::string& name, TomlEntry& entry) {
    auto& all = catalog_.requirements_;
    const auto found = std::ranges::find(all, name, &Requirement::name);
    Requirement& requirement = found != all.end() ? *found : all.emplace_back(Requirement{name});
    entry.read("layer", requirement.layer);
    entry.read("signals", requirement.signals);
    for (const auto& signal : requirement.signals) require_signal(entry, "signals", signal);
    read_choices(entry, "phases", kPhaseNames, requirement.phases);
    entry.read("hides", requirement.hides);
    entry.read("remedy", requirement.remedy);
    entry.read("essential", requirement.essential);
  }

  void parse_exporter(TomlEntry& entry) {
    Exporter exporter{entry.required("name"), read_entity_kind(entry)};
    if (auto labels = entry.table("labels")) {
      for (size_t role = 0; role < kLabelRoleCount; ++role) {
        labels->read(kLabelRoleNames.at(role), exporter.labels.at(role));
      }
      labels->reject_other_keys();
    }
    MetricRule defaults{catalog_.exporters_.size()};
    entry.read("blank", defaults.blank);
    read_filters(entry, "except", true, defaults);
    entry.read("bound", defaults.bound);
    entry.read("cumulative", defaults.cumulative);
    std::vector<std::string> prefixes = {""};
    entry.read("prefix", prefixes);
    catalog_.exporters_.push_back(std::move(exporter));
    for (TomlEntry& metric : entry.tables("metrics")) parse_metric(metric, prefixes, defaults);
  }

  void parse_metric(TomlEntry& entry, std::span<const std::string> prefixes, MetricRule rule) {
    rule.signal = entry.required("signal");
    require_signal(entry, "signal", rule.signal);
    rule.signal_id = catalog_.signal(rule.signal).id;
    entry.read("counter", rule.counter);
    entry.read("scale", rule.scale);
    entry.read("bits", rule.bits);
    entry.read("unless_equal", rule.unless_equal);
    entry.read("blank", rule.blank);
    entry.read("per_instance", rule.per_instance);
    entry.read("seen_once", rule.seen_once);
    entry.read("quantile", rule.quantile);
    if (rule.quantile && !(*rule.quantile > 0 && *rule.quantile < 1)) {
      entry.fail("quantile", "'quantile' must be between 0 and 1");
    }
    read_filters(entry, "where", false, rule);
    read_filters(entry, "except", true, rule);
    std::vector<std::string> names;
    entry.read("names", names);
    if (names.empty()) entry.fail("names", "'names' is required");
    entry.reject_other_keys();
    for (const std::string& prefix : prefixes) {
      for (const std::string& name : names) catalog_.metrics_[prefix + name].push_back(rule);
    }
  }

  void parse_check(TomlEntry& entry) {
    auto& all = catalog_.checks_;
    const std::string signal = entry.required("signal");
    require_signal(entry, "signal", signal);
    const auto found = std::ranges::find(all, signal, &Check::signal);
    Check& check = found != all.end() ? *found : all.emplace_back(Check{signal});
    read_fault(entry, "fault", check.fault);
    if (check.fault.empty()) entry.fail("fault", "'fault' is required");
    entry.read("low", check.low);
    entry.read("ratio", check.ratio);
    entry.read("floor", check.floor);
    entry.read("beyond_peers", check.beyond_peers);
    entry.read("peer_ratio", check.peer_ratio);
    if (!(check.ratio >= 1 && check.peer_ratio.value_or(1) >= 1)) {
      entry.fail("ratio", "a ratio must be 1 or more; say low = true where low values are bad");
    }
    entry.read("limit", check.limit);
    entry.read("plainly_wrong", check.plainly_wrong);
    read_strength(entry, check.strength);
    read_signal(entry, "needs", check.needs);
    entry.read("rare", check.rare);
    entry.read("under_load", check.under_load);
    entry.read("proportional", check.proportional);
    read_signal(entry, "unless_busier", check.unless_busier);
    if (const auto phase = read_choice<Phase>(entry, "phase", kPhaseNames)) check.phase = phase;
  }

  void parse_event(TomlEntry& entry) {
    EventRule rule{entry.required("kind")};
    entry.read("codes", rule.codes);
    rule.entity = read_entity_kind(entry);
    rule.title = entry.required("title");
    read_fault(entry, "fault", rule.fault);
    read_strength(entry, rule.strength);
    entry.read("follow_up", rule.follow_up);
    catalog_.events_.push_back(std::move(rule));
  }

  void parse_gpu_model(TomlEntry& entry) {
    GpuModel model{entry.required("model")};
    entry.read("peak_tflops", model.peak_tflops);
    if (!(model.peak_tflops > 0)) entry.fail("peak_tflops", "'peak_tflops' must be above 0");
    catalog_.gpu_models_.push_back(std::move(model));
  }

  Catalog& catalog_;
};

void Catalog::extend(std::span<const CatalogFile> files) {
  Catalog extended = *this;
  CatalogParser(extended).parse(files);
  *this = std::move(extended);
}

}  // namespace yg
