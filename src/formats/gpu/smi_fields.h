#pragma once

// nvidia-smi names each field in three ways: in text, in XML and in CSV. All become the series that
// nvidia_gpu_exporter makes of the CSV.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "formats/metrics/readings.h"

namespace yg {

struct SmiField;

// Lower-case letters and digits, with '/' for a dot and without a unit in brackets.
std::string smi_key(std::string_view name);
// `path` is the keys of a field's parents and its own, joined by '/'. Null if it is of no use.
const SmiField* find_smi_field(std::string_view path);

// One look at one GPU.
struct SmiGpu {
  std::string index;
  std::string uuid;
  std::string pci;
  std::optional<Time> time;
  // By metric.
  std::map<std::string_view, double> values;
  // The words by which nvidia-smi says that it cannot reach the GPU.
  std::string lost;
  int unknown_errors = 0;

  // "N/A" and its like leave the value absent.
  void set(const SmiField& field, std::string_view text);
};

inline constexpr std::string_view kSmiLostGpu = "Unable to determine the device handle for ";
// Whether nvidia-smi says that it finds no GPU at all.
bool is_smi_failure(std::string_view line);

class SmiOutput {
 public:
  explicit SmiOutput(ReadContext& context) : context_(context), readings_(context) {}

  void add(std::string_view host, const SmiGpu& gpu);
  // True for the complaint that stands in the place of a lost GPU's output, or of all GPUs'.
  bool take_complaint(std::string_view host, std::string_view line);
  void finish();

 private:
  void check_for_other_hosts(std::string_view host, const SmiGpu& gpu);
  void add_event(std::string_view kind, std::string_view host, const SmiGpu& gpu);

  ReadContext& context_;
  Readings readings_;
  std::set<std::string> gpus_;
  // By host and place in it.
  std::map<std::string, std::string> uuids_;
  bool merged_ = false;
  std::set<std::string> lost_;
};

}  // namespace yg
