#include <algorithm>
#include <utility>
#include <vector>

#include "formats/gpu/gpu_tools.h"
#include "formats/gpu/smi_fields.h"
#include "formats/line_reader.h"
#include "formats/text/clock.h"
#include "formats/text/host_documents.h"
#include "formats/text/launcher_prefix.h"
#include "formats/text/numbers.h"
#include "formats/text/strings.h"
#include "formats/text/xml.h"
#include "model/pci_address.h"

namespace yg {
namespace {

// What one run printed.
struct SmiReport {
  std::optional<Time> time;
  std::optional<size_t> attached;
  std::vector<SmiGpu> gpus;

  void set_time(std::string_view text, const ReadContext& context) {
    time = text::take_month_time(text, context.zone(), context.written());
  }

  // A report prints no index, and the minor number is another. Where it lists every GPU, it lists
  // them in order.
  void write(std::string_view host, SmiOutput& output) {
    const bool whole = attached.value_or(gpus.size()) == gpus.size();
    for (size_t i = 0; i < gpus.size(); ++i) {
      if (whole && gpus[i].index.empty()) gpus[i].index = std::to_string(i);
      gpus[i].time = time;
      output.add(host, gpus[i]);
    }
  }
};

bool opens_gpu_section(std::string_view line) {
  return text::take(line, "GPU ") && text::contains(line, ".") && !text::contains(line, " ") &&
         PciAddress::parse(line);
}

class SmiTextReader {
 public:
  SmiTextReader(ByteStream& stream, ReadContext& context)
      : context_(context), lines_(stream, context), output_(context) {}

  void run() {
    for (std::string_view line; lines_.next_clean(line);) {
      const std::string host(text::take_launcher_prefix(line).host);
      if (text::trim(line).empty() || output_.take_complaint(host, line)) continue;
      if (lines_.cut_off() && !line.empty() && text::is_digit(line.back())) {
        lines_.warn("the file has no final line end; if it is truncated, this value is wrong");
      }
      read_line(host, line);
    }
    for (auto& [host, state] : hosts_) state.report.write(host, output_);
    output_.finish();
  }

 private:
  static constexpr size_t kMaxHeadings = 8;
  struct Heading {
    size_t indent;
    std::string key;
  };
  struct Host {
    SmiReport report;
    std::vector<Heading> headings;
  };

  void read_line(const std::string& host, std::string_view line) {
    auto& [report, headings] = hosts_[host];
    const size_t indent = line.size() - text::trim_left(line).size();
    line = text::trim(line);
    if (opens_gpu_section(line)) {
      report.gpus.push_back({.pci = std::string(text::after(line, " "))});
      headings.clear();
      return;
    }
    const bool is_heading = !text::contains(line, ":");
    // Pasted text may have lost its indents, and a value then belongs to the last heading.
    while (!headings.empty() && headings.back().indent >= indent && (is_heading || indent > 0)) {
      headings.pop_back();
    }
    const std::string key = smi_key(text::before(line, ":"));
    const std::string_view value = text::trim(text::after(line, ":"));
    if (is_heading) {
      if (headings.size() < kMaxHeadings) headings.push_back({indent, key});
    } else if (key == "timestamp") {
      std::exchange(report, {}).write(host, output_);
      report.set_time(value, context_);
    } else if (key == "attachedgpus") {
      report.attached = text::to_integer<size_t>(value);
    } else if (!report.gpus.empty() && key != "index") {
      std::string path;
      for (const Heading& heading : headings) path += heading.key + '/';
      if (const SmiField* field = find_smi_field(path + key)) report.gpus.back().set(*field, value);
    }
  }

  ReadContext& context_;
  LineReader lines_;
  SmiOutput output_;
  // By the host in the lines' prefix, since pdsh interleaves them.
  std::map<std::string, Host> hosts_;
};

void read_smi_elements(pugi::xml_node parent, const std::string& above, SmiGpu& gpu) {
  for (const pugi::xml_node node : parent.children()) {
    if (node.type() != pugi::node_element) continue;
    const std::string path = above + smi_key(node.name());
    if (const SmiField* field = find_smi_field(path)) gpu.set(*field, node.child_value());
    constexpr size_t kLongestPath = 200;
    if (path.size() < kLongestPath) read_smi_elements(node, path + '/', gpu);
  }
}

}  // namespace

int sniff_smi_query(const Head& head) {
  constexpr size_t kLinesToTry = 30;
  int fit = score::kNo;
  for (std::string_view line : head.lines.first(std::min(head.lines.size(), kLinesToTry))) {
    text::take_launcher_prefix(line);
    if (text::contains(line, "=NVSMI LOG=")) return score::kCertain;
    if (opens_gpu_section(line)) fit = score::kLikely;
    if (line.starts_with(kSmiLostGpu) || is_smi_failure(line)) fit = std::max(fit, score::kWeak);
  }
  return fit;
}

void read_smi_query(ByteStream& stream, ReadContext& context) {
  SmiTextReader(stream, context).run();
}

int sniff_smi_xml(const Head& head) {
  const bool fits =
      text::opens_document(head, "<") && text::contains(head.bytes, "<nvidia_smi_log");
  return fits ? score::kCertain : score::kNo;
}

void read_smi_xml(ByteStream& stream, ReadContext& context) {
  SmiOutput output(context);
  const auto read = [&](std::string_view host, const std::string& xml) {
    pugi::xml_document document;
    text::parse_xml(xml, document);
    for (const pugi::xml_node log : document.children("nvidia_smi_log")) {
      SmiReport report{.attached =
                           text::to_integer<size_t>(text::trim(log.child_value("attached_gpus")))};
      report.set_time(text::trim(log.child_value("timestamp")), context);
      for (const pugi::xml_node gpu : log.children("gpu")) {
        report.gpus.push_back({.pci = gpu.attribute("id").value()});
        read_smi_elements(gpu, "", report.gpus.back());
      }
      report.write(host, output);
    }
  };
  text::each_host_document(stream, context, text::kMaxXmlBytes, read);
  output.finish();
}

}  // namespace yg
