#include "formats/facility/redfish.h"
#include "formats/format_table.h"
#include "formats/gpu/gpu_tools.h"
#include "formats/host/agent_report.h"
#include "formats/host/capture_failures.h"
#include "formats/host/kernel_log.h"
#include "formats/host/lspci.h"
#include "formats/host/topo_matrix.h"
#include "formats/host/topology_xml.h"
#include "formats/metrics/prometheus_json.h"
#include "formats/metrics/prometheus_text.h"
#include "formats/storage/smart.h"

namespace yg {

std::vector<Format> device_formats() {
  return {
      {"yieldgraph-agent", sniff_agent_report, read_agent_report},
      {"capture-failures", sniff_capture_failures, read_capture_failures},
      {"prometheus", sniff_prometheus_text, read_prometheus_text},
      {"prometheus-json", sniff_prometheus_json, read_prometheus_json},
      {"victoriametrics", sniff_victoria_export, read_victoria_export},
      {"nvidia-smi-query", sniff_smi_query, read_smi_query},
      {"nvidia-smi-xml", sniff_smi_xml, read_smi_xml},
      {"nvidia-smi-csv", sniff_smi_csv, read_smi_csv},
      {"nvidia-smi-nvlink", sniff_smi_nvlink, read_smi_nvlink},
      {"nvidia-smi-topo", sniff_topo_matrix, read_topo_matrix},
      {"dmon", sniff_dmon, read_dmon},
      {"rocm-smi", sniff_rocm_smi, read_rocm_smi},
      {"nccl-topology", sniff_nccl_topology, read_nccl_topology},
      {"hwloc", sniff_hwloc, read_hwloc},
      {"lspci", sniff_lspci, read_lspci},
      {"smart", sniff_smart, read_smart},
      {"redfish", sniff_redfish, read_redfish},
      {"fabric-manager-log", sniff_fabric_manager_log, read_fabric_manager_log},
      {"kernel-log", sniff_kernel_log, read_kernel_log},
  };
}

}  // namespace yg
